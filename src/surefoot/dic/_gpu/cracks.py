"""Jumps in a field of displacements."""

from pathlib import Path

import numpy as np

from surefoot.dic import rules
from surefoot.dic.rules import Probe
from surefoot.runtime import boxes
from surefoot.runtime.arrays import Array
from surefoot.runtime.boxes import Box
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.kernels import Kernel, structure, view

_FILE = Path(__file__).with_name("cracks.cu")
FIND_JUMPS = Kernel(_FILE, "find_jumps", constants=rules.FOR_CUDA)
MARK_CRACKS = Kernel(_FILE, "mark_cracks", constants=rules.FOR_CUDA)


def find_jumps(call: CudaCall, values: Array, status: Array, box: Box, probe: Probe) -> Array:
    seeds = call.empty(boxes.shape_of(box), np.uint8)
    place = np.int32(box[0].start), np.int32(box[1].start), structure("iiif", *probe)
    call.launch(FIND_JUMPS, seeds.size, view(values[0]), view(status), *place, view(seeds))
    return seeds


def mark_cracks(
    call: CudaCall, seeds: Array, box: Box, reach: int, values: Array, status: Array
) -> tuple[Array, Array]:
    kept, marked = call.empty(values.shape, np.float32), call.empty(status.shape, np.uint8)
    place = np.array([box[0].start, box[1].start, reach], np.int32)
    call.launch(MARK_CRACKS, status.size, view(seeds), *place, view(values[0]), status, kept, marked)
    return kept, marked
