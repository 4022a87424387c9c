"""The sizes and the threads that other GPU encoders have crashed on."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime.sizes import MiB
from tests.jpeg.oracles import assert_same_file, libjpeg, scene
from tests.runtime.test_interop import SLEEP_CYCLES, torch_for

on_cuda = pytest.mark.parametrize("device", [pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)


def tiled(height, width):
    """The sides of the tile are prime, so that hardly two blocks are alike."""
    tile = scene(min(height, 401), min(width, 601), 3)
    return np.pad(tile, ((0, height - len(tile)), (0, width - tile.shape[1]), (0, 0)), "wrap")


@on_cuda
def test_48_megapixels_of_odd_width(xp):
    image = tiled(5668, 8501)
    expected = libjpeg(image, quality=100)
    for given in image, xp.asarray(image):
        assert_same_file(sf.jpeg.encode(given, quality=100), expected)
        with sf.using(memory="32MiB") as run:
            assert_same_file(sf.jpeg.encode(given, quality=100), expected)
        assert run.peak_bytes <= 32 * MiB


@on_cuda
def test_361_megapixels(device):
    image = tiled(13272, 27200)
    assert_same_file(sf.jpeg.encode(image), libjpeg(image))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
@pytest.mark.parametrize("shape", [(8, 65500), (65500, 8)])
@pytest.mark.parametrize(
    "options",
    [{}, {"optimize": True, "restart_interval": 1000}, {"subsampling": "400", "restart_interval": 1}],
    ids=str,
)
def test_longest_side(xp, shape, options):
    image = tiled(*shape)
    assert_same_file(sf.jpeg.encode(xp.asarray(image), **options), libjpeg(image, **options))


@pytest.mark.cuda
def test_threads_encode_tensors_just_written_on_their_streams():
    torch = torch_for("cuda")
    images = [scene(301, 403, 3, seed=seed) for seed in range(4)]
    sources = [torch.tensor(image, device="cuda") for image in images]
    tensors = [torch.zeros_like(source) for source in sources]
    together = threading.Barrier(len(images))

    def encode(tensor):
        with sf.using(device="cuda"):
            return sf.jpeg.encode(tensor)

    def write_and_encode(tensor, source):
        together.wait()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(SLEEP_CYCLES)
            return encode(tensor.copy_(source))

    encode(tensors[0])  # Compiling would outlast the sleep.
    torch.cuda.synchronize()
    with ThreadPoolExecutor(len(images)) as pool:
        for file, image in zip(pool.map(write_and_encode, tensors, sources), images, strict=True):
            assert_same_file(file, libjpeg(image))
