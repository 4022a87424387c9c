"""The rows of `sf.voxels` for operations on solids."""

from dataclasses import replace

import numpy as np

from surefoot import voxels
from tests.promises.voxel_operations import row


def marked(function, **marks):
    return lambda *grids: function(*(replace(grid, **marks) for grid in grids))


def layers(grid):
    found = voxels.layers(grid, iso=5, height=4, antialias=True)
    return np.array(list(found), np.uint8)


OPERATIONS = [
    row("difference", voxels.difference, "64KiB", grids=2),
    row("level_set_difference", marked(voxels.difference, kind="level_set"), "96KiB", grids=2),
    row("scan_difference", marked(voxels.difference, threshold=5.0), "96KiB", grids=2),
    row("to_fog", marked(voxels.to_fog, kind="level_set"), "48KiB"),
    row("layers", layers, "128KiB", cpu="1KiB", whole_on_cpu=True, results_stay_on_gpu=False),
]
