"""The rows of `sf.voxels` for rays and pictures."""

from functools import partial

import numpy as np

from surefoot import voxels
from surefoot.voxels.rays.casting import transmittance
from tests.promises.voxel_operations import points, row

CAMERA = voxels.Camera((60, -50, 30), (70, -4, 4))


def directions():
    return np.random.default_rng(1).normal(size=(60, 3)).astype(np.float32)


def picture(grid, **options):
    return voxels.render(grid, size=(16, 12), samples=2, camera=CAMERA, return_depth=True, **options)


PICTURE = {"cpu": "4KiB", "results_stay_on_gpu": False, "empty_gives_empty": False}

OPERATIONS = [
    row("cast_rays", partial(voxels.cast_rays, iso=5), "36KiB", points, directions),
    row("transmittance", partial(transmittance, density=0.1), "36KiB", points, directions),
    row("render_surface", partial(picture, iso=5, color="v"), "44KiB", **PICTURE),
    row("render_fog", picture, "44KiB", **PICTURE),
]
