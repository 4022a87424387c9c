import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import xarray

from surefoot.dic import Status
from surefoot.io import read_points
from tests.dic.results import FIELD_ARRAYS, MEASURED, SETTINGS, SHAPES, STRAINS, make


@pytest.mark.parametrize("shape", SHAPES)
def test_csv_has_a_row_for_each_point(tmp_path, shape):
    field, strain = make(shape)
    field.save(tmp_path / "a.CSV", strain=strain)
    header, *rows = csv.reader((tmp_path / "a.CSV").read_text().splitlines())
    assert header == [*FIELD_ARRAYS, *(f"{name}_green" for name in STRAINS)]
    for index, name in enumerate(header):
        array = getattr(strain if "_" in name else field, name.removesuffix("_green")).ravel()
        cells = [Status[row[index].upper()] if name == "status" else float(row[index]) for row in rows]
        np.testing.assert_array_equal(np.array(cells).astype(array.dtype), array)


def test_csv_keeps_every_float32_and_serves_as_a_table_of_points(tmp_path):
    tens = (10.0 ** np.arange(-45, 39)).astype(np.float32)
    anything = np.random.default_rng(0).integers(0, 2**32, 20_000, np.uint32).view(np.float32)
    edges = np.array([0, -0.0, np.inf, -np.inf, np.finfo(np.float32).max], np.float32)
    u = np.concatenate([tens, np.nextafter(tens, 0), np.nextafter(tens, np.inf), edges, anything[~np.isnan(anything)]])
    field = replace(make(u.shape)[0], u=u)
    field.save(path := tmp_path / "a.csv")
    assert np.loadtxt(path, np.float32, delimiter=",", skiprows=1, usecols=2).tobytes() == u.tobytes()
    np.testing.assert_array_equal(read_points(path), np.column_stack([field.x, field.y]))


@pytest.mark.parametrize("shape", SHAPES)
def test_vtk_sections(tmp_path, shape):
    field, strain = make(shape)
    field.save(tmp_path / "a.vtk", strain=strain)
    data, count = (tmp_path / "a.vtk").read_bytes(), field.x.size

    def section(heading, dtype, width=1):
        start = data.index(f"\n{heading}\n".encode()) + len(heading) + 2
        return np.frombuffer(data, dtype, count * width, start).reshape(count, width).T

    np.testing.assert_array_equal(section(f"POINTS {count} double", ">f8", 3)[:2], [field.x.ravel(), field.y.ravel()])
    np.testing.assert_array_equal(section("VECTORS displacement float", ">f4", 3)[1], field.v.ravel())
    np.testing.assert_array_equal(section(f"status 1 {count} int", ">i4")[0], field.status.ravel())
    np.testing.assert_array_equal(section(f"exy_green 1 {count} float", ">f4")[0], strain.exy.ravel())
    if shape == (4, 6):
        assert b"DATASET STRUCTURED_GRID\nDIMENSIONS 6 4 1\n" in data
    else:
        assert section(f"CELLS {count} {2 * count}", ">i4", 2).tolist() == [[1] * count, list(range(count))]


def test_xarray_selects_by_pixel():
    field, strain = make(failed=0)
    dataset = field.to_xarray()
    assert dataset.u.sel(x=15, y=30) == field.u[2, 1]
    assert (dataset.u.units, dataset.x.units, dataset.ux.units) == ("pixel", "pixel", "1")
    assert json.loads(dataset.settings) == SETTINGS
    assert strain.to_xarray().attrs == {"measure": "green", "window": 5}
    assert xarray.merge([dataset, strain.to_xarray()]).exx.measure == "green"


@pytest.mark.parametrize("shape", [*SHAPES[:-2], "warped"])
def test_xarray_survives_netcdf(tmp_path, shape):
    field, strain = make((4, 6) if shape == "warped" else shape)
    field = replace(field, x=field.x + field.y * (shape == "warped"))
    for result, names in (field, MEASURED), (strain, STRAINS):
        dataset = result.to_xarray()
        dataset.to_netcdf(tmp_path / "a.nc", engine="scipy")
        back = xarray.load_dataset(tmp_path / "a.nc", engine="scipy")
        xarray.testing.assert_identical(back, dataset)
        np.testing.assert_array_equal(back.x.broadcast_like(back[names[0]]), result.x)
        np.testing.assert_array_equal(back[names[0]], getattr(result, names[0]))


@pytest.mark.parametrize("shape", SHAPES[-2:])
def test_xarray_of_no_points(shape):
    assert make(shape)[0].to_xarray().u.shape == shape
