"""Scans as ImageJ saves them, and what becomes of their threshold."""

import numpy as np
import pytest
import tifffile

import surefoot as sf
from surefoot import voxels
from surefoot.runtime.arrays import to_numpy

HOUNSFIELD = np.random.default_rng(0).integers(-1000, 1000, (9, 10, 11)).astype(np.int16)


def save(path, values, intercept, slope=1, function=0, **told):
    stored = ((values.astype(int) - intercept) / slope).astype(np.uint16)
    told |= {"axes": "ZYX"[-values.ndim :], "cf": function, "c0": intercept, "c1": slope}
    tifffile.imwrite(path, stored, imagej=True, resolution=(2, 4), metadata=told)


@pytest.mark.parametrize(("intercept", "slope"), [(-32768, 1), (-1024, 0.5)])
def test_a_stack_gives_its_calibrated_values_and_its_spacing(device, tmp_path, intercept, slope):
    save(tmp_path / "ct.tif", HOUNSFIELD, intercept, slope, spacing=1.25, unit="mm")
    volume = sf.io.open_volume(tmp_path / "ct.tif")
    grid = voxels.from_dense(volume.calibrated() if slope == 1 else volume, threshold=-300)
    assert (volume.dtype, grid.active_count) == (np.uint16, (HOUNSFIELD >= -300).sum())
    np.testing.assert_array_equal(grid.to_dense(), HOUNSFIELD)
    assert (grid.transform.voxel_size.tolist(), grid.metadata) == ([0.5, 0.25, 1.25], {"unit": "mm"})


def test_each_slice_has_its_own_calibration(tmp_path):
    for index, plane in enumerate(HOUNSFIELD):
        save(tmp_path / f"{index}.tif", plane, -2000 - index, unit="mm")
    with pytest.raises(sf.InputError, match=r"only part of its spacing.*spacing=\(z, y, x\)"):
        voxels.from_dense(sf.io.open_volume(tmp_path))
    np.testing.assert_array_equal(voxels.from_dense(sf.io.open_volume(tmp_path), spacing=1).to_dense(), HOUNSFIELD)


def test_a_curved_calibration_is_refused(tmp_path):
    save(tmp_path / "ct.tif", HOUNSFIELD, -1024, function=1)
    with pytest.raises(sf.InputError, match=r"no straight line; convert it to 32-bit"):
        voxels.from_dense(sf.io.open_volume(tmp_path / "ct.tif"), spacing=1)


def test_a_resampled_scan_is_active_where_it_reaches_its_threshold(xp):
    plate = np.full((40, 34, 35), -1000, np.float32)
    plate[3:36, 2:32, 3:33] = 1000
    scan = voxels.from_dense(xp.asarray(plate), spacing=(1.25, 0.5, 0.5), threshold=0).with_channel("label", 3)
    cubic = voxels.resample(scan, voxel_size=0.5)
    assert (cubic.extent, cubic.threshold, cubic.tile_count > 0) == (((0, 0, 0), (34, 33, 97)), 0, True)
    values = to_numpy(cubic["density"].to_dense())
    np.testing.assert_array_equal(to_numpy(voxels.active_mask(cubic)), values >= 0)
    assert (values.shape, cubic.active_count) == ((98, 34, 35), 82 * 30 * 30)


def test_a_level_set_is_not_joined_to_plain_values_by_a_guess():
    plain = voxels.from_dense(np.ones((2, 2, 2)))
    distances = voxels.Grid(plain.topology, plain.channels, plain.transform, kind="level_set")
    with pytest.raises(sf.InputError, match="only one of the two grids is a level set"):
        voxels.union(plain, distances)
