"""Random chains of operations, on a grid and on its dense twin, at any place and budget."""

import numpy as np
import pytest

import surefoot as sf
from surefoot import voxels
from tests.voxels import twins
from tests.voxels.models import around, assert_matches
from tests.voxels.scenes import CORNERS, FLOATS, on, scene

LENGTH = 6
REACH = 17 + LENGTH  # No step grows a grid by more than a voxel.
NAMES = ["fill", "erase", "dilate", "erode", "smooth", "prune", "voxelize", "combine", "union", "intersection"]


def draw(random, name, types, corner):
    """The name of a function, its arguments after the first, and its options."""
    box = np.sort(random.integers(-16, 9, (2, 3)), axis=0) + corner
    value, connectivity = {types[0]: random.integers(-9, 9)}, random.choice([6, 18, 26])
    other, op = scene(types, corner, seed=random.integers(99)), str(random.choice(["add", "minimum", "maximum"]))
    return {
        "fill": ("fill", [*box, value], {"active": random.random() < 0.7}),
        "erase": ("fill", [*box], {"active": False}),
        "dilate": ("dilate", [], {"connectivity": connectivity, "value": value if random.random() < 0.5 else None}),
        "erode": ("erode", [], {"connectivity": connectivity}),
        "smooth": ("smooth", [], {"size": random.choice([1, 3, 3, 3], 3).tolist()}),
        "combine": ("combine", [other, op], {}),
        "union": ("union", [other], {"overlap": op}),
        "intersection": ("intersection", [other], {"overlap": op}),
    }.get(name, (name, [], {}))


@pytest.mark.parametrize("seed", range(6))
def test_chain(xp, seed):
    random = np.random.default_rng(seed)
    types, corner = [FLOATS[seed % 3], "int32"][: 1 + seed % 2], CORNERS[seed % 4]
    grid = scene(types, corner, seed=seed)
    model = around(grid, corner, REACH)
    for step in random.permutation(NAMES)[:LENGTH]:
        name, given, options = draw(random, step, types, corner)
        grid = on(xp, grid) if random.random() < 0.5 else grid.to("numpy")
        with sf.using(memory=str(random.choice(["auto", "400KiB"]))):
            result = getattr(voxels, name)(grid, *given, **options)
        if name not in ("prune", "voxelize"):
            dense = [around(part, corner, REACH) if isinstance(part, voxels.Grid) else part for part in given]
            model = getattr(twins, name)(model, *dense, **options)
        assert_matches(result, model, close=1e-4 * (name == "smooth"))
        if name == "smooth":  # Rounding is not to excuse a later step.
            model = around(result, corner, REACH)
        grid = result
