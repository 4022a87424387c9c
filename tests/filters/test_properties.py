"""Random shapes, windows, borders, layouts and budgets, against each filter's definition."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import surefoot as sf
from surefoot.runtime.arrays import to_numpy
from tests.filters import oracles
from tests.filters.oracles import BORDERS, assert_near, noise
from tests.promises import layouts
from tests.promises.nested import assert_same_bits

seeded = settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


class Case(NamedTuple):
    image: np.ndarray  # [(z,) y, x, channel]
    size: tuple
    border: dict
    layout: object
    seed: int


@st.composite
def cases(draw, *, volumes=True, longest=80):
    volume = volumes and draw(st.booleans())
    sides = [st.integers(1, 9), st.integers(1, 12), st.integers(1, 40)] if volume else [st.integers(1, 45)] * 2
    shape = [*map(draw, sides), draw(st.sampled_from([1, 1, 2, 3]))]
    size = [draw(st.integers(1, 6)) for _ in sides]
    size[draw(st.integers(0, len(size) - 1))] = draw(st.sampled_from([2, 3, 9, longest // 3, longest]))
    border = {
        "anchor": tuple(draw(st.integers(0, side - 1)) for side in size),
        "border": draw(st.sampled_from([*BORDERS])),
    }
    if border["border"] == "constant":
        border["value"] = draw(st.sampled_from([0, 77]))
    seed = draw(st.integers(0, 999))
    image = noise(shape, draw(st.sampled_from(["uint8", "uint16", "int16", "float32", "float64"])), seed)
    return Case(image, tuple(size), border, draw(st.sampled_from(layouts.ON_GPU)), seed)


def run(function, case, xp, *arguments, **options):
    """The result, which is also had bit for bit from the host, in as small pieces as are quick to test."""
    options |= {"axes": "zyxc"[-case.image.ndim :], **case.border}
    result = function(case.layout(case.image, xp), *arguments, **options)
    with sf.using() as whole:
        assert_same_bits(function(case.image, *arguments, **options), result)
    for share in (0.4, 0.7, 0.9):
        try:
            with sf.using(memory=max(int(share * whole.peak_bytes), 1), progress=at_most_some_pieces()):
                assert_same_bits(function(case.image, *arguments, **options), result)
                break
        except (sf.OutOfMemoryError, TimeoutError):
            continue
    return to_numpy(result)


def at_most_some_pieces():
    def count(stage, done, total):
        seen.append(done)
        if len(seen) == 2 and done < total / 20:
            raise TimeoutError

    seen = []
    return count


def assert_rounded(actual, truth, scale):
    """Within 1 of a rounded value; or 1e-5 of the data's range, and far closer in float64."""
    if actual.dtype.kind == "f":
        np.testing.assert_allclose(actual, truth, rtol=0, atol=scale * (1e-5 if actual.itemsize == 4 else 1e-13))
    else:
        assert_near(actual, np.clip(truth, np.iinfo(actual.dtype).min, np.iinfo(actual.dtype).max), 1)


def span(image):
    return 200 if image.dtype.kind == "f" else 2 ** (8 * image.itemsize)


@seeded
@given(cases(longest=450))
def test_box(xp, case):
    truth = oracles.weighted(case.image, [np.ones(side) / side for side in case.size], **case.border)
    assert_rounded(run(sf.filters.box, case, xp, case.size), truth.round(9 if span(case.image) > 200 else 15), 200)


@seeded
@given(cases(longest=250), st.booleans())
def test_separable(xp, case, signed):
    random = np.random.default_rng(case.seed)
    kernels = [random.uniform(-signed, 2, side) / side for side in case.size]
    result = run(sf.filters.separable, case, xp, kernels)
    assert_rounded(result, oracles.weighted(case.image, kernels, **case.border), span(case.image))


@seeded
@given(cases(volumes=False))
def test_general_kernel(xp, case):
    kernel = np.random.default_rng(case.seed).integers(-2, 3, case.size)
    truth = oracles.windows(case.image, case.size, **case.border).astype(float) @ kernel.ravel()
    result = run(sf.filters.correlate, case, xp, kernel, dtype=None if case.image.dtype.kind == "f" else np.float64)
    assert_rounded(result, truth, np.abs(kernel).sum() * 200 * (case.image.dtype.kind == "f"))


@seeded
@given(cases())
def test_median(xp, case):
    ranked = np.sort(oracles.windows(case.image, case.size, **case.border))
    assert_same_bits(run(sf.filters.median, case, xp, case.size), ranked[..., ranked.shape[-1] // 2])


@seeded
@given(cases(), st.sampled_from(["erode", "dilate"]), st.sampled_from([0, 0, 0.5]), st.integers(1, 3))
def test_morphology(xp, case, name, holes, iterations):
    footprint = np.random.default_rng(case.seed).random(case.size) >= holes
    footprint.flat[0] = True
    iterations = 1 if footprint.all() else iterations
    truth = case.image
    for _ in range(iterations):
        under = oracles.windows(truth, case.size, **case.border)[..., footprint.ravel()]
        truth = under.min(axis=-1) if name == "erode" else under.max(axis=-1)
    assert_same_bits(run(getattr(sf.filters, name), case, xp, footprint, iterations=iterations), truth)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("size", [3, 9])
def test_every_alignment_of_source_and_target(xp, dtype, size):
    """Rows longer than a tile, at an odd pitch, which start at every byte of a wide load."""
    image = noise((35, 1100 // np.dtype(dtype).itemsize), dtype)
    for function in (sf.filters.box, sf.filters.dilate):
        expected = function(image, size)
        parent = xp.asarray(np.full((37, image.shape[1] + 5), 7, dtype))
        function(layouts.sub_matrix(image, xp), size, out=parent[1:-1, 2:-3])
        assert_same_bits(parent, np.pad(expected, [(1, 1), (2, 3)], constant_values=7))
    assert_same_bits(expected, oracles.windows(image, (size, size), border="replicate").max(axis=-1))
