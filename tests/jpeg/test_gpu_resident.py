"""Bytes that are on the GPU take a short way, to the same files."""

from unittest import mock

import numpy as np
import pytest

import surefoot as sf
from surefoot.jpeg._gpu import encoder, resident
from surefoot.jpeg._gpu.launches import Batch
from surefoot.runtime.cuda import CudaCall, CudaDevice
from tests import emulator
from tests.jpeg.oracles import scene
from tests.promises import injection
from tests.promises.table import Operation
from tests.promises.trials import Trials

STACK = np.stack([np.roll(scene(35, 531, 3), 17 * shift, axis=1) for shift in range(3)])
VIEWS = {
    "nyxc": lambda stack: stack,
    "ncyx": lambda stack: stack.transpose(0, 3, 1, 2),
    "yxcn": lambda stack: stack[::-1, 1:, 3:, ::-1].transpose(1, 2, 3, 0),
    "nyx": lambda stack: stack[..., 1],
}


def on_cpu(images, **options):
    with sf.using(device="cpu"):
        return sf.jpeg.encode_batch(images, **options)


@pytest.fixture(params=[3, 2, 1], ids=lambda size: f"groups of {size}")
def grouped(request):
    """As if the pictures were large. Gives the number of groups."""
    with mock.patch.object(resident, "GROUP_PIXELS", request.param * STACK[0, ..., 0].size):
        resident._prepare.cache_clear()
        yield -(-len(STACK) // request.param)
    resident._prepare.cache_clear()


@pytest.mark.parametrize("axes", VIEWS)
@pytest.mark.parametrize("options", [{}, {"optimize": True, "dpi": 72}, {"restart_interval": 5}], ids=str)
@pytest.mark.parametrize("to", ["bytes", "numpy", "cupy"])
def test_a_stack_is_one_piece(gpu, grouped, axes, options, to):
    counting = mock.patch.object(Batch, "encode", autospec=True, side_effect=Batch.encode)
    with mock.patch.object(encoder, "encode", side_effect=AssertionError), counting as launches, sf.using() as run:
        files = sf.jpeg.encode_batch(VIEWS[axes](gpu.asarray(STACK)), axes=axes, to=to, **options)
    found = [file.get().tobytes() if to == "cupy" else bytes(file) for file in files]
    assert found == on_cpu(VIEWS[axes](STACK), axes=axes, **options)
    assert (run.pieces, run.peak_bytes > 0) == (1, True)
    assert launches.call_count == (1 if to == "cupy" else grouped)


@pytest.mark.usefixtures("grouped")
@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("memory", ["auto", "64KiB"])
def test_one_picture_outgrows_its_room(gpu, optimize, memory):
    stack = STACK.copy()
    stack[1] = np.random.default_rng(0).integers(0, 2, stack.shape[1:]) * 255
    options = {"axes": "nyxc", "quality": 100, "optimize": optimize}
    with sf.using(memory=memory):
        files = sf.jpeg.encode_batch(gpu.asarray(stack), **options)
    assert files == on_cpu(stack, **options)


@pytest.mark.usefixtures("grouped")
@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (injection.device_memory, sf.OutOfMemoryError),
        (injection.pinned_memory, ()),
        (injection.ctrl_c, KeyboardInterrupt),
    ],
)
def test_a_stack_under_faults(gpu, fault, error, record_property):
    def encode(stack):
        return sf.jpeg.encode_batch(stack, axes="nyx", to="numpy")

    stack = STACK[..., 1]
    row, expected = Operation("stack", encode, tuple, "auto"), on_cpu(stack, axes="nyx", to="numpy")
    Trials(row, (gpu.asarray(stack),), expected, slice(None), record_property).run(fault, error, most=40)


@pytest.mark.emulator
@pytest.mark.parametrize("way", ["short", "together", "in strips"])
def test_no_unwritten_byte_is_downloaded(monkeypatch, way):
    from tests.emulator.memory import POISON

    downloads = []

    def record(owner, name):
        download = getattr(owner, name)

        def recorded(*arguments):
            data = download(*arguments)
            downloads.append(bytes(data))
            return data

        monkeypatch.setattr(owner, name, recorded)

    record(CudaCall, "fetch")
    record(CudaDevice, "download_bytes")
    grey, card = STACK[..., 1], emulator.device()
    images, axes = (grey, "nyx") if way == "short" else ([grey[0], STACK[1], grey[2]], None)
    with sf.using(device=card, memory="48KiB" if way == "in strips" else "auto"):
        files = sf.jpeg.encode_batch(card.cupy.asarray(grey) if way == "short" else images, axes=axes, optimize=True)
    assert files == on_cpu(images, axes=axes, optimize=True)
    assert downloads
    assert not any(bytes([POISON] * 8) in data for data in downloads)


def test_bad_input_is_still_named(gpu):
    with pytest.raises(sf.InputError, match="drop_alpha"):
        sf.jpeg.encode(gpu.zeros((8, 8, 4), np.uint8))
    with pytest.raises(sf.InputError, match="axes"):
        sf.jpeg.encode_batch(gpu.asarray(STACK))
    assert sf.jpeg.encode_batch(gpu.zeros((0, 8, 8), np.uint8), axes="nyx") == []


def test_no_launch_outlasts_a_watchdog(gpu, monkeypatch):
    monkeypatch.setattr(CudaDevice, "steps_per_piece", lambda device, threads: 50_000)
    with sf.using() as run:
        file = sf.jpeg.encode(gpu.asarray(STACK[0]), restart_interval=1)
    assert run.pieces > 20
    assert [file] == on_cpu([STACK[0]], restart_interval=1)


def test_only_the_picture_that_does_not_fit_goes_in_strips(gpu):
    images = [np.full((96, 96, 3), shade, np.uint8) for shade in range(7)]
    images[3] = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
    options = {"quality": 100, "subsampling": "444"}
    with mock.patch.object(encoder, "_in_strips", wraps=encoder._in_strips) as in_strips, sf.using(memory=50_000):
        files = sf.jpeg.encode_batch(map(gpu.asarray, images), **options)
    assert files == on_cpu(images, **options)
    assert in_strips.call_count == 1


def test_an_axis_of_length_one_has_any_stride(device, xp):
    column = xp.asarray(STACK[0, :, 0])[:, None]
    assert [sf.jpeg.encode(column)] == on_cpu([STACK[0, :, :1].copy()])
