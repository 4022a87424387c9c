"""Public .vdb files, against the figures that OpenVDB 13 gives for them."""

import numpy as np
import pytest

import surefoot as sf
from surefoot.voxels import cells
from surefoot.voxels.topology import unpacked
from tests.voxels import openvdb_oracle as oracle
from tests.voxels.vdb_samples import assert_same

CLOUD = "wdas_cloud_sixteenth"
# File and place; name and kind; active voxels and leaves; box; range; sum; background; voxel size.
FIGURES = [
    (CLOUD, 0, "density", "fog", 415642, 1241, ((-66, -21, -90), (59, 64, 63)), (0, 1), 188542.103902, 0, 3.3333333),
    ("sphere", 0, "ls_sphere", "level_set", 270638, 1451, 62, (-0.14953613, 0.1496582), 1216.834694, 0.15002441, 0.05),
    ("grids", 0, "density", "fog", 491, 8, 5, (2.2352e-6, 10), 2057.876220, 0, 0.1),
    ("grids", 1, "density", "fog", 2222, 28, ((-9, -13, -9), (9, 5, 12)), (4.1475e-4, 10), 9430.390897, 0, 0.1),
    ("grids", 2, "density", "fog", 803, 8, 5, (2.7319e-6, 10), 2959.641949, 0, 0.1),
    ("sphereCd", 0, "Cd", "unknown", 9047, 56, 12, None, (-1.3, -1.8, -1.3), (1, 1, 1), 0.1),
]


def read(data, name):
    return sf.voxels.read(data / "voxels" / f"{name}.vdb")


def active_values(grid):
    topology, channel = grid.topology, grid.channel()
    sizes = cells.EDGES[topology.tile_levels] ** 3 * topology.tile_active
    active = unpacked(topology.masks).reshape(-1, 8, 8, 8)
    return np.concatenate([channel.leaves[active], np.repeat(channel.tiles, sizes, axis=0)])


@pytest.mark.parametrize("figures", FIGURES, ids=lambda figures: f"{figures[0]}-{figures[1]}")
def test_figures(data, figures):
    file, place, name, kind, count, leaves, box, extremes, total, background, size = figures
    grids = read(data, file)
    assert len(grids) == sum(row[0] == file for row in FIGURES)
    grid = grids[place]
    assert (grid.name, list(grid.channels), grid.kind, grid.channel().dtype) == (name, [name], kind, np.float32)
    assert (grid.active_count, grid.leaf_count) == (count, leaves)
    assert grid.bounds == (((-box,) * 3, (box,) * 3) if isinstance(box, int) else box)
    values = active_values(grid)
    if extremes:
        least, greatest = extremes
        assert values.min() == pytest.approx(least, rel=3e-5 if file == "grids" else 1e-7)  # five digits, or eight
        assert values.max() == pytest.approx(greatest, rel=1e-7)
    assert values.sum(axis=0, dtype=np.float64) == pytest.approx(total, abs=5e-7 if extremes else 0.05)
    assert grid.background == pytest.approx(background, rel=1e-7)
    assert grid.transform.voxel_size == pytest.approx([size] * 3, rel=1e-7)


def test_the_cloud_has_active_tiles_and_active_zeros(data):
    (grid,) = read(data, CLOUD)
    assert grid.topology.tile_levels[grid.topology.tile_active].tolist() == [0] * 130
    assert grid.active_count - unpacked(grid.topology.masks).sum() == 66560
    assert (active_values(grid) == 0).any()


def test_the_sphere_is_negative_inside(data):
    values, active = oracle.probed(read(data, "sphere")[0], np.array([[0, 0, 0], [60, 0, 0]]))
    assert (values.tolist(), active.tolist()) == ([np.float32(-0.15002441), 0], [False, True])


def test_grids_of_one_name_keep_their_order(data):
    assert [grid.transform.origin.tolist() for grid in read(data, "grids")] == [[4, 0, 0], [2, 0, 0], [0, 0, 0]]


def test_point_data_is_refused_by_name(data):
    with pytest.raises(sf.InputError, match=r"holds only 'points' \(point data, 'Tree_ptdataidx32_5_4_3'\)"):
        read(data, "points")


@pytest.mark.parametrize(("file", "compression"), [(CLOUD, "blosc"), ("sphere", "zip"), ("sphereCd", None)])
def test_openvdb_agrees_on_the_file_and_on_our_copy(data, tmp_path, file, compression):
    grids = read(data, file)
    sf.voxels.write(tmp_path / "copy.vdb", grids, compression=compression)
    assert_same(sf.voxels.read(tmp_path / "copy.vdb")[0], grids[0])
    oracle.assert_agrees(data / "voxels" / f"{file}.vdb", grids)
    oracle.assert_agrees(tmp_path / "copy.vdb", grids)
