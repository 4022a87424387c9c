"""What is particular to decoding from guesses: data that repeats, and restart markers out of place."""

import re
from unittest import mock

import numpy as np
import pytest

import surefoot as sf
from surefoot.jpeg._gpu import bands, indexing
from surefoot.runtime.cuda import CudaCall
from tests.jpeg.oracles import scene
from tests.jpeg.samples import EOI, first_scan


def on_cpu(function, *arguments, **options):
    with sf.using(device="cpu"):
        return function(*arguments, **options)


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"subsampling": "400"}], ids=str)
@pytest.mark.parametrize("busy", [16, 48, 80])
def test_a_flat_area_settles_at_once(gpu, options, busy, monkeypatch):
    monkeypatch.setenv("SUREFOOT_EMULATOR_ORDER", "reverse")  # As on a GPU, no thread block sees the last one's result.
    page = np.full((1024, 4096, 3), 255, np.uint8)
    page[:16, :busy] = scene(16, busy, 3)
    data = on_cpu(sf.jpeg.encode, page, **options)
    with mock.patch.object(CudaCall, "launch", autospec=True, side_effect=CudaCall.launch) as launch:
        np.testing.assert_array_equal(sf.jpeg.decode(data, mode="grey"), on_cpu(sf.jpeg.decode, data, mode="grey"))
    kernels = [call.args[1] for call in launch.call_args_list]
    assert bands.TO_PIXELS in kernels
    assert kernels.count(indexing.SETTLE) <= 2


@pytest.mark.parametrize("period", [2, 16, 48])
def test_data_that_repeats_without_being_flat(gpu, period):
    grid = np.full((256, 1024, 3), 255, np.uint8)
    grid[:, ::period] = 0
    data = on_cpu(sf.jpeg.encode, grid, optimize=True)
    np.testing.assert_array_equal(sf.jpeg.decode(data), on_cpu(sf.jpeg.decode, data))


@pytest.mark.parametrize("memory", ["auto", "120KiB"])
def test_markers_that_cut_the_last_blocks_short(gpu, memory):
    """Each begins another block, for which the index has no room."""
    flat = on_cpu(sf.jpeg.encode, np.zeros((512, 512), np.uint8))
    data = flat[: first_scan(flat) + 3069] + b"\x3f\xff\xd0" * 100 + EOI
    with sf.using(memory=memory), pytest.raises(sf.InputError, match="damaged"):
        sf.jpeg.decode(data)


def test_a_doubled_marker_does_not_make_up_for_a_lost_one(gpu):
    data = on_cpu(sf.jpeg.encode, scene(64, 64, 3), restart_interval=1)
    first, *others = (found.start() for found in re.compile(rb"\xff[\xd0-\xd7]").finditer(data, first_scan(data)))
    for lost in others:
        with pytest.raises(sf.InputError, match="damaged"):
            sf.jpeg.decode(data[: first + 2] + data[first:lost] + data[lost + 2 :])
