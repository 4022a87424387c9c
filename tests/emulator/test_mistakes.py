"""The emulator catches what it is there to catch."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import surefoot as sf

if sys.platform != "linux":
    pytest.skip("the emulator needs Linux", allow_module_level=True)

from tests.emulator import build, cupy, errors, sanitized
from tests.emulator.samples import kernel, make_mistake

pytestmark = pytest.mark.emulator
unsanitized = pytest.mark.skipif(build.SANITIZED, reason="ASan's guard zones hide the size of shared memory")


def run_sanitized(mistake):
    path = f"{Path(sf.__file__).parents[1]}:{Path(__file__).parents[2]}"
    command = [sys.executable, "-m", "tests.emulator.samples", mistake]
    environment = {**sanitized.environment(), "PYTHONPATH": path}
    environment["ASAN_OPTIONS"] += ":abort_on_error=0:symbolize=0"
    environment["UBSAN_OPTIONS"] = ""
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("mistake", "report"),
    [
        ("overrun", "heap-buffer-overflow"),
        ("shared overrun", "out of bounds"),
        ("wide load", "misaligned address"),
        ("wrap", "signed integer overflow"),
    ],
)
def test_sanitizers_catch(mistake, report):
    done = run_sanitized(mistake)
    assert done.returncode != 0
    assert report in done.stderr


def test_sanitizers_pass_a_sound_kernel():
    done = run_sanitized("")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("mistake", "report"),
    [
        ("barriers", "divergent __syncthreads"),
        ("shuffles", "divergent warp collective"),
        ("absent lane", "some lanes never reach"),
        ("own lane", "leaves out the caller"),
    ],
)
def test_the_scheduler_catches(mistake, report):
    with pytest.raises(errors.CUDARuntimeError, match=rf"{report}, at line \d+"):
        make_mistake(mistake)
    np.testing.assert_array_equal(make_mistake(""), np.arange(64)[::-1])


@unsanitized
@pytest.mark.parametrize("order", ["forward", "reverse", "shuffled"])
def test_a_missing_barrier_shows(monkeypatch, order):
    monkeypatch.setenv("SUREFOOT_EMULATOR_ORDER", order)
    values = cupy.empty(64, np.int32)
    kernel("mirror<256>")((1,), (64,), (values, np.int32(1)))
    np.testing.assert_array_equal(values.get(), np.arange(64)[::-1])
    kernel("mirror<256>")((1,), (64,), (values, np.int32(0)))
    assert (values.get() == -1).sum() == 32


def test_orders(monkeypatch):
    def tickets(order):
        monkeypatch.setenv("SUREFOOT_EMULATOR_ORDER", order)
        taken = cupy.empty(140, np.int32)
        kernel("take_tickets")((2,), (70,), (cupy.zeros(1, np.int32), taken))
        return taken.tolist()

    forward, reverse, shuffled = map(tickets, ["forward", "reverse", "shuffled"])
    assert forward == reverse[::-1] == sorted(shuffled) == list(range(140))
    assert shuffled not in (forward, reverse)


@unsanitized
def test_too_much_shared_memory():
    with pytest.raises(errors.CompileException, match="too much shared data: 49156 bytes"):
        kernel("mirror<49156>")


@pytest.mark.parametrize(
    ("flags", "report"),
    [
        ((), "takes 2 arguments, but got 1"),
        ((1,), "argument 1 .* an integer of 4 bytes, but got an integer of 8"),
        ((np.float32(1),), "but got a float of 4"),
        ((np.zeros(2, np.int16),), "numpy.ndarray"),
    ],
)
def test_wrong_arguments(flags, report):
    with pytest.raises(TypeError, match=report):
        kernel("mirror<256>")((1,), (64,), (cupy.empty(64, np.int32), *flags))


@pytest.mark.parametrize(("grid", "block"), [((0,), (64,)), ((1, 65536), (64,)), ((1,), (64, 17))])
def test_impossible_launch(grid, block):
    with pytest.raises(errors.CUDADriverError, match="INVALID_VALUE"):
        kernel("mirror<256>")(grid, block, (cupy.empty(64, np.int32), np.int32(1)))


def test_a_copy_that_does_not_wait_for_a_kernel_gets_poison():
    values, host = cupy.empty(64, np.int32), np.zeros(64, np.int32)
    kernel("mirror<256>")((1,), (64,), (values, np.int32(1)))
    stream, runtime = cupy.cuda.Stream(non_blocking=True), cupy.cuda.runtime
    runtime.memcpyAsync(host.ctypes.data, values.data.ptr, host.nbytes, runtime.memcpyDeviceToHost, stream.ptr)
    stream.synchronize()
    assert (host == -1).all()
    assert values.get().min() == 0


@pytest.mark.parametrize("misuse", [np.asarray, np.sqrt, lambda array: array + np.ones(3), np.ones(3).__iadd__])
def test_device_arrays_are_not_host_arrays(misuse):
    with pytest.raises(TypeError):
        misuse(cupy.ones(3))
