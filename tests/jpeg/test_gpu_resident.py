"""Bytes that are on the GPU take a short way, to the same files."""

from unittest import mock

import numpy as np
import pytest

import surefoot as sf
from surefoot.jpeg._gpu import encoder
from tests.jpeg.oracles import scene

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


@pytest.mark.parametrize("axes", VIEWS)
@pytest.mark.parametrize("options", [{}, {"optimize": True, "dpi": 72}, {"restart_interval": 5}], ids=str)
@pytest.mark.parametrize("to", ["bytes", "numpy", "cupy"])
def test_a_stack_is_one_piece(gpu, axes, options, to):
    with mock.patch.object(encoder, "encode", side_effect=AssertionError), sf.using() as run:
        files = sf.jpeg.encode_batch(VIEWS[axes](gpu.asarray(STACK)), axes=axes, to=to, **options)
    found = [file.get().tobytes() if to == "cupy" else bytes(file) for file in files]
    assert found == on_cpu(VIEWS[axes](STACK), axes=axes, **options)
    assert (run.pieces, run.peak_bytes > 0) == (1, True)


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("memory", ["auto", "64KiB"])
def test_one_picture_outgrows_its_room(gpu, optimize, memory):
    stack = STACK.copy()
    stack[1] = np.random.default_rng(0).integers(0, 2, stack.shape[1:]) * 255
    options = {"axes": "nyxc", "quality": 100, "optimize": optimize}
    with sf.using(memory=memory):
        files = sf.jpeg.encode_batch(gpu.asarray(stack), **options)
    assert files == on_cpu(stack, **options)


def test_bad_input_is_still_named(gpu):
    with pytest.raises(sf.InputError, match="drop_alpha"):
        sf.jpeg.encode(gpu.zeros((8, 8, 4), np.uint8))
    with pytest.raises(sf.InputError, match="axes"):
        sf.jpeg.encode_batch(gpu.asarray(STACK))
    assert sf.jpeg.encode_batch(gpu.zeros((0, 8, 8), np.uint8), axes="nyx") == []
