"""PyTorch and JAX arrays, and the caller's streams."""

import numpy as np
import pytest

import surefoot as sf
from tests.promises.operations import noise
from tests.runtime.toys import find_bright, window_sum

IMAGE = noise((67, 101), np.float32)
PLACES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
SLEEP_CYCLES = 200_000_000  # about a tenth of a second: a call that did not wait would read too early

LATE_COPY = """
extern "C" __global__ void late_copy(float* to, const float* from, int count, long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {}
  for (int i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i];
}
"""


@pytest.fixture(scope="module")
def expected():
    """The kernel adds in the CPU's order, so the bits are the same everywhere."""
    with sf.using(device="cpu"):
        return window_sum(IMAGE)


@pytest.fixture(autouse=True)
def automatic_device():
    with sf.using(device="auto"):
        yield


def torch_for(place):
    torch = pytest.importorskip("torch")
    if place == "cuda" and not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return torch


@pytest.mark.parametrize("place", PLACES)
def test_torch_in_and_out(place, expected):
    torch = torch_for(place)
    tensor = torch.tensor(IMAGE.T.copy(), device=place).T
    result = window_sum(tensor)
    assert isinstance(result, torch.Tensor)
    assert result.device == tensor.device
    np.testing.assert_array_equal(result.cpu().numpy(), expected, strict=True)


@pytest.mark.parametrize("place", PLACES)
def test_torch_in_place(place, expected):
    tensor = torch_for(place).tensor(IMAGE, device=place)
    with sf.using(memory="40KiB"):
        assert window_sum(tensor, out=tensor) is tensor
    np.testing.assert_array_equal(tensor.cpu().numpy(), expected)


@pytest.mark.parametrize("place", PLACES)
def test_torch_empty_result(place):
    torch = torch_for(place)
    dark = torch.zeros((9, 9), dtype=torch.uint8, device=place)
    points = find_bright(dark)
    assert (tuple(points.shape), points.device) == ((0, 2), dark.device)


@pytest.mark.parametrize("place", PLACES)
def test_torch_gradients_are_refused(place):
    with pytest.raises(sf.InputError, match="detach"):
        window_sum(torch_for(place).tensor(IMAGE, device=place, requires_grad=True))


@pytest.mark.cuda
def test_torch_side_stream(expected):
    torch = torch_for("cuda")
    source = torch.tensor(IMAGE, device="cuda")
    tensor = torch.zeros_like(source)
    window_sum(tensor)  # Compiling would outlast the sleep.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(SLEEP_CYCLES)
        tensor.copy_(source)
        result = window_sum(tensor).cpu()
    np.testing.assert_array_equal(result.numpy(), expected)


@pytest.mark.cuda
def test_cupy_side_stream(expected):
    import cupy

    source, image = cupy.asarray(IMAGE), cupy.asarray(np.zeros_like(IMAGE))
    window_sum(image)  # Compiling would outlast the sleep.
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True):
        arguments = image, source, np.int32(IMAGE.size), np.int64(SLEEP_CYCLES)
        cupy.RawKernel(LATE_COPY, "late_copy")((1,), (256,), arguments)
        result = window_sum(image).get()
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("place", PLACES)
def test_jax_in_and_out(place, expected):
    jax = pytest.importorskip("jax")
    try:
        array = jax.device_put(IMAGE, jax.devices(place)[0])
    except RuntimeError:
        pytest.skip(f"this JAX has no {place} backend")
    result = window_sum(array)
    assert isinstance(result, jax.Array)
    assert result.devices() == array.devices()
    np.testing.assert_array_equal(np.asarray(result), expected, strict=True)
    with pytest.raises(sf.InputError, match="read-only"):
        window_sum(array, out=array)


@pytest.mark.parametrize("place", PLACES)
def test_jax_never_cuts_an_integer(place):
    jax = pytest.importorskip("jax")
    try:
        array = jax.device_put(np.full(3, 2**30, np.int32), jax.devices(place)[0])
    except RuntimeError:
        pytest.skip(f"this JAX has no {place} backend")
    assert sf.primitives.scan(array[:1]).tolist() == [2**30]
    with pytest.raises(sf.InputError, match="JAX_ENABLE_X64"):
        sf.primitives.scan(array)
