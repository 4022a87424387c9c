"""The rows of `sf.voxels` for meshes and measures of grids."""

from functools import partial

import numpy as np

from surefoot import voxels
from tests.promises.voxel_operations import row

ISO = 8  # Few voxels reach it.


def measure_row(measure):
    def run(grid):
        return np.array([measure(grid, iso=ISO)])

    flags = {"results_stay_on_gpu": False, "empty_gives_empty": False, "whole_on_cpu": True}
    return row(measure.__name__, run, "32KiB", cpu="2KiB", **flags)


OPERATIONS = [
    row("to_mesh", partial(voxels.to_mesh, iso=ISO), "48KiB", cpu="2KiB", whole_on_cpu=True),
    measure_row(voxels.volume),
    measure_row(voxels.area),
]
