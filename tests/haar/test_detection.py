"""The same boxes as OpenCV, on every device."""

import cv2
import numpy as np
import pytest
import skimage.data

import surefoot as sf
from surefoot.haar import Cascade
from surefoot.haar.detection.grouping import AT_ONCE, group
from tests.haar.oracles import STOCK, astronaut, blotches, in_order, needs_opencv, opencv_boxes, random_model, stock

pytestmark = needs_opencv

KINDS = {
    "stumps": {},
    "tilted": {"tilted": True},
    "trees": {"deepest": 7, "tilted": True},
    "lbp": {"lbp": True},
    "lbp trees": {"lbp": True, "deepest": 4},
}


def saved(model, folder):
    Cascade(model).save(folder / "cascade.xml")
    return Cascade(model), folder / "cascade.xml"


def assert_as_opencv(cascade, file, image, **options):
    """Gives how many windows passed."""
    for neighbours in (options.pop("min_neighbors", 3), 0):
        expected = opencv_boxes(file, image, min_neighbors=neighbours, **options)
        assert in_order(cascade.detect(image, min_neighbors=neighbours, **options)) == expected
    return len(expected)


def test_opencv_has_17_cascades():
    assert len(STOCK) == 17


@pytest.mark.parametrize("name", STOCK)
def test_stock_cascade(device, name):
    face = astronaut()[50:191, 150:301]
    if device == "emulator":
        assert_as_opencv(stock(name), STOCK[name], cv2.resize(face, (83, 77)), scale_factor=1.2, min_neighbors=1)
        return
    # Enough of everything that each cascade finds something.
    cat, page = (cv2.resize(picture, (512, 341)) for picture in (skimage.data.chelsea()[..., 1], skimage.data.page()))
    plate = np.full((60, 512), 70, np.uint8)
    cv2.putText(cv2.rectangle(plate, (40, 14), (196, 46), 235, -1), "A123BC 77", (44, 40), 0, 0.85, 20, 2)
    left = np.vstack([astronaut(), page, plate])
    right = np.vstack([skimage.data.camera(), cat, plate[:, ::-1]])
    assert assert_as_opencv(stock(name), STOCK[name], np.hstack([left, right])[:, :1001], min_neighbors=1)


def test_lbp_face_cascade(device, tmp_path):
    """scikit-image's copy has a misspelt element, which OpenCV insists on."""
    cascade = Cascade.load(skimage.data.lbp_frontal_face_cascade_filename())
    cascade.save(tmp_path / "lbp.xml")
    assert assert_as_opencv(cascade, tmp_path / "lbp.xml", astronaut()[50:191:2, 150:301:2].copy())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_random_cascade(device, kind, seed, tmp_path):
    random = np.random.default_rng(seed)
    window, shape = tuple(random.integers(3, 20, 2)), tuple(random.integers((40, 70), (90, 150)))
    cascade, file = saved(random_model(seed, window, **KINDS[kind]), tmp_path)
    assert assert_as_opencv(cascade, file, blotches(shape, seed), scale_factor=random.uniform(1.3, 1.6)) > 20


@pytest.mark.parametrize("kind", ["trees", "lbp"])
@pytest.mark.parametrize("window", [(60, 50), (130, 90), (256, 256), (700, 9)])
def test_large_windows(device, kind, window, tmp_path):
    cascade, file = saved(random_model(1, window, passing=0.7, **KINDS[kind]), tmp_path)
    assert assert_as_opencv(cascade, file, blotches((window[1] + 67, window[0] + 70)), scale_factor=1.2) > 20


def test_the_brightest_window_overflows_nothing(device, tmp_path):
    image = np.where(np.random.default_rng(0).random((270, 270)) < 0.01, 0, 255).astype(np.uint8)
    cascade, file = saved(random_model(2, (256, 256), stages=(3,), passing=0.7), tmp_path)
    assert assert_as_opencv(cascade, file, image)


@pytest.mark.parametrize("passing", [0.02, 0.1, 0.9])
def test_skips_carry_along_a_row(device, passing, tmp_path):
    """Runs of rejections that are longer than any tile."""
    cascade, file = saved(random_model(3, (8, 8), stages=(12,), passing=passing), tmp_path)
    image = np.repeat(blotches((20, 45), 1), np.random.default_rng(0).choice([1, 2, 3, 131], 45), axis=1)
    assert assert_as_opencv(cascade, file, image, scale_factor=2)


@pytest.mark.parametrize("height", range(9, 31, 3))
@pytest.mark.parametrize("width", [10, 11, 43, 76])
def test_small_images_and_dropped_rows(device, width, height, tmp_path):
    cascade, file = saved(random_model(4, stages=(4,), passing=0.9), tmp_path)
    assert_as_opencv(cascade, file, blotches((height, width), height), scale_factor=1.25)


@pytest.mark.parametrize(
    "sizes",
    [
        {"min_size": (20, 20)},
        {"max_size": (15, 30)},
        {"min_size": (14, 12), "max_size": (30, 25)},
        {"min_size": (17, 17), "max_size": (17, 17)},
        {"min_size": (500, 500)},
    ],
)
def test_sizes(device, sizes, tmp_path):
    cascade, file = saved(random_model(5, stages=(4,), passing=0.9), tmp_path)
    assert assert_as_opencv(cascade, file, blotches((50, 81)), scale_factor=1.3, **sizes)


@pytest.mark.parametrize("kind", KINDS)
def test_scores_are_opencvs_and_change_no_box(device, kind, tmp_path):
    (cascade, file), image = saved(random_model(6, **KINDS[kind]), tmp_path), blotches((60, 70))
    for neighbours in (0, 2):
        boxes, scores = cascade.detect(image, scale_factor=1.3, min_neighbors=neighbours, scores=True)
        np.testing.assert_array_equal(boxes, cascade.detect(image, scale_factor=1.3, min_neighbors=neighbours))
        assert len(scores) == len(boxes) > 0
    boxes, scores = cascade.detect(image, scale_factor=1.3, min_neighbors=0, scores=True)
    theirs, _, weights = cv2.CascadeClassifier(str(file)).detectMultiScale3(image, 1.3, 0, outputRejectLevels=True)
    assert sorted(np.column_stack([boxes, scores]).tolist()) == sorted(np.column_stack([theirs, weights]).tolist())


@pytest.mark.parametrize("channels", [3, 4])
def test_colour(device, channels, tmp_path):
    cascade, file = saved(random_model(7), tmp_path)
    image = np.dstack([blotches((50, 61), seed) for seed in range(channels)])
    expected = opencv_boxes(file, np.ascontiguousarray(image[..., 2::-1]), min_neighbors=0, scale_factor=1.4)
    assert in_order(cascade.detect(image, min_neighbors=0, scale_factor=1.4)) == expected != []


@pytest.mark.parametrize("budget", ["150KiB", "400KiB"])
def test_large_scales_read_only_the_rows_that_they_need(device, xp, budget, tmp_path):
    cascade, file = saved(random_model(8, stages=(4,), passing=0.9), tmp_path)
    image, options = np.kron(blotches((90, 40)), np.ones((20, 20), np.uint8)), {"min_size": (150, 150)}
    expected = opencv_boxes(file, image, min_neighbors=0, scale_factor=1.5, **options)
    for given in (np.asfortranarray(image), xp.asarray(image.T.copy()).T):
        with sf.using(memory=budget) as run:
            boxes = cascade.detect(given, min_neighbors=0, scale_factor=1.5, **options)
        assert in_order(boxes.tolist()) == expected != []
        assert run.pieces > 1


@pytest.mark.parametrize("seed", range(20))
def test_grouping(seed):
    random = np.random.default_rng(seed)
    levels = random.integers(0, 12, 300)
    corners = random.integers(0, 40 + 20 * seed, (300, 2))
    boxes = np.column_stack([corners, np.rint(1.15 ** levels[:, None] * (14, 9))]).astype(np.int32)
    order = np.lexsort((boxes[:, 0], boxes[:, 1], levels))
    boxes, fewest = boxes[order], 2 + seed % 3
    expected, _ = cv2.groupRectangles(boxes.tolist(), fewest - 1, 0.2)
    assert group(boxes, levels[order], np.zeros(300), fewest)[0].tolist() == np.reshape(expected, (-1, 4)).tolist()


def test_grouping_more_boxes_than_go_at_once(tmp_path):
    (cascade, file), image = saved(random_model(4, stages=(2, 3), passing=0.6), tmp_path), blotches((300, 400))
    assert assert_as_opencv(cascade, file, image) > AT_ONCE


def test_classify_agrees_with_opencv(device, tmp_path):
    cascade, file = saved(random_model(9, passing=0.8, **KINDS["trees"]), tmp_path)
    windows = blotches((9 * 80, 11)).reshape(80, 9, 11)
    detector = cv2.CascadeClassifier(str(file))
    expected = [len(detector.detectMultiScale(window, 2, 0)) == 1 for window in windows]
    assert cascade.classify(windows).tolist() == expected
    assert 10 < sum(expected) < 70
