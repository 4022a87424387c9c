"""Other libraries' arrays go in, and come out."""

import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime.arrays import to_numpy
from tests.dic.scenes import SHAPE, gentle_pair


def torch_on(place):
    torch = pytest.importorskip("torch")
    return lambda array: torch.tensor(array, device=place)


def jax_on(place):
    jax = pytest.importorskip("jax")
    return lambda array: jax.device_put(array, jax.devices(place)[0])


@pytest.mark.parametrize("library", [torch_on, jax_on])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
@pytest.mark.parametrize("points", [None, np.array([[40.5, 40], [60, 42], [50, 70], [90, 60], [70, 50]], np.float32)])
def test_from_images_to_files(device, library, points, tmp_path):
    convert, mask = library(device), np.indices(SHAPE)[1] < 100
    reference, deformed = map(convert, gentle_pair())
    options = {"mask": convert(mask), "points": None if points is None else convert(points)}
    field = sf.dic.correlate(reference, deformed, **options)
    strain = sf.dic.strain(field)
    for array in (field.x, field.u, field.status, field.valid, strain.exy):
        assert (type(array), array.device) == (type(reference), reference.device)

    expected = sf.dic.correlate(*gentle_pair(), mask=mask, points=points)
    field.save(tmp_path / "field.h5", strain=strain)
    stored = sf.dic.load(tmp_path / "field.h5")
    np.testing.assert_array_equal([stored.x, stored.y, stored.v], [expected.x, expected.y, expected.v])
    np.testing.assert_array_equal(stored.saved_strain.exy, sf.dic.strain(expected).exy)
    again = sf.dic.correlate(reference, deformed, start=field, **options)
    np.testing.assert_allclose(to_numpy(again.u), expected.u, atol=0.001)
    assert field.plot(strain=strain, image=reference, path=tmp_path / "field.png").axes
