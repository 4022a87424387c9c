"""Files with our own metadata, as each version of it was first written. They are never written again."""

from pathlib import Path

import numpy as np
import pytest

import surefoot as sf
from surefoot.voxels import Channel, Grid, Transform, parts
from tests.voxels.vdb_samples import assert_same, topology

STORED = Path(__file__).with_name("stored")


def expected():
    def constant(value, dtype):
        background = np.array(value, dtype)
        leaves = np.full((1, 8, 8, 8, *background.shape), 2 * background)
        return Channel(leaves, leaves[:0, 0, 0, 0], background[()])

    on, where = topology([(0, 0, 0)], []), Transform.scaling(0.5)
    on.masks[:] = 0x0F
    channels = {"état": constant(-7, "i4"), "heat": constant(0.25, "f2"), "colour": constant((1, 2, 3), "f4")}
    return [
        Grid(on, {"distance": constant(3, "f4")}, where, "skin", "level_set"),
        Grid(on, channels, where, "scan", "fog", -0.5, ((0, -1, 0), (7, 8, 9)), {"unit": "µm", "at": (1, 2, 3)}),
    ]


@pytest.mark.parametrize("name", ["version_1.vdb", "version_1.nvdb"])
def test_stored_files_still_read_the_same(name):
    for got, grid in zip(sf.voxels.read(STORED / name), expected(), strict=True):
        assert_same(got, grid)


def test_what_is_written_changes_only_with_the_version():
    assert parts.split(expected()[1], 1)[0].metadata == {
        "unit": "µm",
        "at": (1, 2, 3),
        "surefoot_version": 1,
        "surefoot_channel": "état",
        "surefoot_type": "int32",
        "surefoot_kind": "fog",
        "surefoot_threshold": -0.5,
        "surefoot_extent_min": (0, -1, 0),
        "surefoot_extent_max": (7, 8, 9),
        "surefoot_grid_name": "scan",
        "surefoot_grid_number": 1,
        "surefoot_channel_number": 0,
        "surefoot_channel_count": 3,
    }
