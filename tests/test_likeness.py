"""The five jobs take their options alike, and refuse them in the same words."""

from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import surefoot as sf

IMAGE = (255 * gaussian_filter(np.random.default_rng(0).random((48, 60)), 1)).astype(np.uint8)
GRID = sf.voxels.from_dense(np.arange(1, 25, dtype=np.float32).reshape(2, 3, 4))
CASCADE = sf.haar.Cascade.load(Path(__file__).parent / "haar" / "stored" / "two_stages.xml")

NUMBERS = [
    ("radius", 8, lambda value: sf.dic.correlate(IMAGE, IMAGE, radius=value, start="fft").x),
    ("min_zncc", 0.5, lambda value: sf.dic.correlate(IMAGE, IMAGE, min_zncc=value, start="fft").status),
    ("sigma", 1.5, lambda value: sf.filters.gaussian(IMAGE, value)),
    ("footprint", 3, lambda value: sf.filters.dilate(IMAGE, value)),
    ("dx", 1, lambda value: sf.filters.scharr(IMAGE, dx=value, dy=0)),
    ("quality", 70, lambda value: sf.jpeg.encode(IMAGE, quality=value)),
    ("dpi", 300, lambda value: sf.jpeg.encode(IMAGE, dpi=value)),
    ("value_range", 200, lambda value: sf.jpeg.encode(IMAGE, value_range=(0, value))),
    ("iterations", 2, lambda value: sf.voxels.smooth(GRID, iterations=value).to_dense()),
    ("scale_factor", 1.5, lambda value: CASCADE.detect(IMAGE, scale_factor=value, min_neighbors=0)),
]
numbers = pytest.mark.parametrize(("name", "value", "run"), NUMBERS, ids=[row[0] for row in NUMBERS])


@pytest.fixture(autouse=True)
def on_the_cpu():
    with sf.using(device="cpu"):
        yield


@numbers
def test_an_array_without_axes_is_a_number(name, value, run):
    np.testing.assert_array_equal(run(np.array(value)), run(value))


@numbers
def test_a_number_too_large_for_a_float_is_refused(name, value, run):
    with pytest.raises(sf.InputError, match=rf"{name} is (\(0, )?10+\)?: give"):
        run(10**400)


@pytest.mark.parametrize("value", [np.array(True), np.array("5"), np.array([5]), np.array(5.5), np.ma.masked])
def test_other_arrays_are_no_whole_numbers(value):
    with pytest.raises(sf.InputError, match="give a whole number from 0 to"):
        CASCADE.detect(IMAGE, min_neighbors=value)


def test_a_tensor_that_has_changed_is_read_again():
    class Tensor:
        """As PyTorch's, it can be a key."""

        ndim, value, __dlpack__ = 0, 1.0, None

        def tolist(self):
            return self.value

    sigma = Tensor()
    for sigma.value in 1.0, 3.0:
        for given in sigma, (sigma, sigma):
            np.testing.assert_array_equal(sf.filters.gaussian(IMAGE, given), sf.filters.gaussian(IMAGE, sigma.value))


@pytest.mark.parametrize("value", [1, False, "print"])
@pytest.mark.parametrize(
    ("name", "run"),
    [
        ("on_start", lambda value: sf.dic.track([IMAGE], on_start=value)),
        ("on_start", lambda value: sf.dic.stereo([IMAGE], [IMAGE], "rig.json", on_start=value)),
        ("on_stage", lambda value: sf.haar.train(IMAGE[None], IMAGE[None], on_stage=value)),
    ],
    ids=["track", "stereo", "train"],
)
def test_a_callback_must_be_a_function(name, run, value):
    with pytest.raises(sf.InputError, match=f"{name} is {value!r}: give a function"):
        run(value)


IMAGE_JOBS = {
    "correlate": lambda image, axes: sf.dic.correlate(image, image, start="fft", axes=axes).uncertainty,
    "track": lambda image, axes: sf.dic.track(image[None], axes="N" + axes)[0].status,
    "filters": lambda image, axes: sf.filters.box(image, 3, axes=axes).sum(),
    "jpeg": lambda image, axes: sf.jpeg.encode(image, axes=axes),
    "haar": lambda image, axes: CASCADE.detect(image, min_neighbors=0, axes=axes),
}


@pytest.mark.parametrize("job", IMAGE_JOBS)
def test_axes_are_spelled_alike(job):
    run, colour = IMAGE_JOBS[job], np.dstack([IMAGE, IMAGE[::-1], IMAGE[:, ::-1]])
    np.testing.assert_array_equal(run(IMAGE, "YX"), run(IMAGE, "yx"))
    for place, axes in enumerate(["CYX", "ycx"]):
        np.testing.assert_array_equal(run(np.moveaxis(colour, 2, place), axes), run(colour, "yxc"))
    with pytest.raises(sf.InputError, match="give y and x, and each letter at most once"):
        run(IMAGE, "hw")


@pytest.mark.parametrize("job", ["correlate", "track"])
def test_correlation_does_not_guess_which_way_round_a_mask_is(job):
    with pytest.raises(sf.InputError, match=r"rows before columns.*transpose the array to 'yx'"):
        IMAGE_JOBS[job](IMAGE.T, "xy")


@pytest.mark.parametrize("kind", [str, Path])
def test_the_cure_for_a_path_as_out_works(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(sf.InputError, match=r"out is the path 'dense\.npy'") as refusal:
        GRID.to_dense(out=kind("dense.npy"))
    GRID.to_dense(out=eval(str(refusal.value).partition(" pass ")[2])).flush()
    np.testing.assert_array_equal(np.load("name.npy"), GRID.to_dense())


@pytest.mark.parametrize("run", [lambda path: sf.haar.train(path, IMAGE[None]), CASCADE.classify])
def test_a_path_for_windows_names_the_readers_of_stacks(run):
    with pytest.raises(sf.InputError, match=r"'some/folder', not an array: .*read_vec or read_idx, or np\.stack"):
        run("some/folder")


@pytest.mark.parametrize("image", [IMAGE, IMAGE[0], np.dstack([IMAGE] * 3)], ids=["grey", "row", "colour"])
def test_the_rows_of_a_nested_list_are_not_taken_for_a_batch(image):
    with pytest.raises(sf.InputError, match="a list is a batch of arrays: make each image an array"):
        CASCADE.detect(image.tolist(), value_range=(0, 255))


@pytest.mark.parametrize(
    "run",
    [
        lambda size: sf.voxels.render(GRID, size=size),
        lambda size: sf.voxels.Camera.framing(GRID, size=size).position,
        lambda size: CASCADE.detect(IMAGE, min_size=size, min_neighbors=0),
        lambda size: sf.filters.box(IMAGE, size),
    ],
    ids=["render", "framing", "detect", "box"],
)
def test_one_number_is_a_square(run):
    np.testing.assert_array_equal(run(20), run((20, 20)))
