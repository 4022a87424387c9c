"""Boosting, stages, mining and the reasons for ending."""

import numpy as np
import pytest

import surefoot as sf
from surefoot.haar.detection.programs import Program
from surefoot.haar.features import listing
from surefoot.haar.pixels import Images
from surefoot.haar.training import boosting, mining, samples
from surefoot.haar.training.stages import model_of
from surefoot.runtime.entry import open_call
from tests.haar.oracles import blotches, in_order, needs_opencv, opencv_boxes, random_model
from tests.haar.scenes import clutter, digits, rings, with_rings

BACKGROUNDS = [blotches((40 + 9 * seed, 70 - 5 * seed), seed) for seed in range(3)]
BYTES = Images(rings(1)[..., None], None)


def text_of(cascade, folder):
    cascade.save(folder / "cascade.xml")
    return (folder / "cascade.xml").read_text()


def small(**options):
    options = {"backgrounds": BACKGROUNDS, "stages": 3, "negatives_per_stage": 150, "min_stumps": 2} | options
    return sf.haar.train(rings(90, noise=70), clutter(60), **options)


def test_the_same_on_every_device_and_budget(device, tmp_path):
    with sf.using(device="cpu"):
        expected = text_of(small(), tmp_path)
    assert text_of(small(), tmp_path) == expected
    with sf.using(memory="400KiB") as run:  # too little for all bins
        assert text_of(small(), tmp_path) == expected
    assert run.peak_bytes <= 400 * 1024
    assert text_of(small(seed=1), tmp_path) != expected


def test_bins_choose_about_as_well_as_trying_every_threshold(device):
    positives, negatives = rings(150, noise=80), rings(250, seed=1, noise=250)
    windows, features = np.concatenate([positives, negatives]), sf.haar.window_features(10, 8)
    rects, factors = listing.rectangles(features)
    sums = np.array([[windows[:, y : y + h, x : x + w].sum((1, 2), int) for x, y, w, h in own] for own in rects])
    values = np.einsum("frn,fr->fn", sums, factors) / (48 * windows[:, 1:-1, 1:-1].std(axis=(1, 2)))
    signs, order = np.repeat([1, -1], [150, 250]), values.argsort(axis=1)
    with open_call() as call, samples.prepared(call, positives, negatives, listing.grids(features)) as prepared:
        for seed in range(5):
            weights = (np.random.default_rng(seed).random(400) ** 4 * 2**21).astype(np.int32) + 1
            leads, totals = (np.cumsum(each[order], axis=1, dtype=float) for each in (signs * weights, weights))
            rest = (leads[:, -1:] - leads[:, :-1]) ** 2 / (totals[:, -1:] - totals[:, :-1])
            gains = (leads[:, :-1] ** 2 / totals[:, :-1] + rest).max(axis=1)
            best = prepared.best_feature(weights)
            assert gains[best] >= 0.99 * gains.max()
            np.testing.assert_allclose(prepared.values(best), values[best], rtol=1e-6)


def test_a_stump_is_the_weighted_mean_of_each_side():
    values, weights = np.float32([3, 1, 1, 7, 5]), np.array([-1, 2, -6, 3, 1])
    assert boosting.best_split(values, weights) == (4, np.float32(-5 / 9), 1)
    assert boosting.best_split(np.float32([2, 2]), np.array([1, -1])) is None
    close = np.float32([1, np.nextafter(np.float32(1), 2)])
    assert boosting.best_split(close, np.array([1, -1]))[0] == close[1]


def test_reports_are_what_the_detector_does(device):
    positives, negatives, told = rings(200, noise=90), rings(400, seed=1, noise=300), []
    cascade = sf.haar.train(positives, negatives, stages=3, hit_rate=0.97, false_alarm_rate=0.4, on_stage=told.append)
    assert tuple(told) == cascade.training.stages
    assert [(each.number, each.stumps) for each in told] == list(enumerate(cascade.stages, 1))
    assert all(each.hit_rate >= 0.97 and each.false_alarm_rate <= 0.4 for each in told)
    left = [(each.positives, each.negatives) for each in told[1:]]
    left.append((cascade.classify(positives).sum(), cascade.classify(negatives).sum()))
    assert [(round(e.positives * e.hit_rate), round(e.negatives * e.false_alarm_rate)) for e in told] == left
    assert cascade.training.reason == "the 3 stages that were asked for are trained"


@needs_opencv
def test_a_mined_cascade_finds_objects_here_and_in_opencv(tmp_path):
    backgrounds = [blotches((150, 200), seed) for seed in range(12)]
    cascade = sf.haar.train(rings(600, noise=20), backgrounds=backgrounds, negatives_per_stage=1000)
    assert len(cascade.stages) > 3
    assert cascade.training.reason.startswith("the negatives ran out")
    truth = [(20, 30, 30, 24), (90, 60, 50, 40)]
    image = with_rings(truth)
    np.testing.assert_allclose(in_order(cascade.detect(image, min_size=(20, 16))), truth, atol=5)
    cascade.save(tmp_path / "rings.xml")
    for neighbours in (0, 3):
        expected = opencv_boxes(tmp_path / "rings.xml", image, min_neighbors=neighbours)
        assert in_order(cascade.detect(image, min_neighbors=neighbours)) == expected


@pytest.mark.parametrize("wanted", [7, 100_000])
def test_mined_windows_are_the_detectors_false_alarms(device, xp, wanted):
    cascade = sf.haar.Cascade(random_model(0, stages=(3, 4)))
    colour = [xp.asarray(np.dstack([image, image[::-1], image])) for image in BACKGROUNDS]
    alarms = sum(len(boxes) for boxes in cascade.detect(colour, min_neighbors=0))
    with open_call(*colour) as call:
        backgrounds = mining.Backgrounds(call, colour, None, BYTES)
        windows = mining.mine(call, cascade._program, backgrounds, wanted, np.random.default_rng(0))
    assert len(windows) == min(wanted, alarms)
    assert cascade.classify(windows).all()


def test_mining_samples_all_backgrounds_evenly():
    stripes = [np.tile(np.uint8([0, 0, 0, 100 + 50 * at, 100 + 50 * at, 100 + 50 * at]), (40, 9)) for at in range(4)]
    with open_call() as call:
        backgrounds = mining.Backgrounds(call, stripes, None, BYTES)
        windows = mining.mine(call, Program(model_of((10, 8), [])), backgrounds, 400, np.random.default_rng(0))
    assert np.bincount((windows.max(axis=(1, 2)) - 51) // 50).min() > 60


def test_larger_windows_take_a_sample_of_the_features(device):
    cascade = sf.haar.train(rings(40, (70, 50)), clutter(40, (70, 50)), stages=1, max_features=200)
    assert cascade.classify(rings(40, (70, 50), seed=5)).mean() > 0.8


def test_other_types_colour_and_lazy_backgrounds(tmp_path):
    class Lazy:
        def __len__(self):
            return len(BACKGROUNDS)

        def __getitem__(self, at):
            return wide(BACKGROUNDS[at])

    def wide(grey):
        return np.stack([grey.astype(np.uint16) * 16] * 3, axis=-1)

    options = {"stages": 3, "negatives_per_stage": 150, "min_stumps": 2, "value_range": (0, 4080)}
    cascade = sf.haar.train(wide(rings(90, noise=70)), wide(clutter(60)), backgrounds=Lazy(), **options)
    assert text_of(cascade, tmp_path) == text_of(small(), tmp_path)


def test_it_ends_when_the_negatives_run_out():
    cascade = sf.haar.train(rings(50), clutter(40))
    assert cascade.training.reason.startswith("the negatives ran out")
    assert cascade.classify(clutter(40)).sum() < 10


def test_it_ends_when_the_negatives_left_are_positives():
    positives = rings(50)
    cascade = sf.haar.train(positives, np.concatenate([clutter(200), positives]), hit_rate=1, max_stumps=5)
    assert "rejects no negative" in cascade.training.reason
    assert cascade.classify(positives).all()


def test_flat_positives_are_left_out_aloud():
    with pytest.warns(UserWarning, match="3 of 53 positives are left out, as too flat") as caught:
        cascade = sf.haar.train(np.concatenate([rings(50), rings(3) // 32]), clutter(40))
    assert caught[0].filename == __file__
    assert cascade.training.stages[0].positives == 50


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backgrounds": [np.full((50, 50), 200, np.uint8)]}, "no stage can be trained: the backgrounds are blank"),
        ({"negatives": np.zeros((9, 8, 10), np.uint8)}, "the negatives are blank"),
        ({"backgrounds": [blotches((7, 50))]}, "smaller than the window, 10 × 8"),
        ({"backgrounds": [*BACKGROUNDS, np.zeros((50, 50))]}, "background 3 is float64"),
        ({"backgrounds": BACKGROUNDS[0]}, r"as in \[image\]"),
        ({"backgrounds": "folder"}, "list of images"),
        ({"backgrounds": ["a.png"]}, "read_image"),
        ({"backgrounds": iter(BACKGROUNDS)}, "list of images"),
        ({"positives": rings(9) / 255, "backgrounds": BACKGROUNDS, "value_range": (0, 1)}, "background 0 is uint8 and"),
        ({"negatives": clutter(9) / 255, "value_range": (0, 1)}, "negatives is float64 and positives uint8"),
        ({"negatives": clutter(9), "checkpoint": 3}, "path"),
        ({}, "give negatives, backgrounds or both"),
        ({"negatives": clutter(5, (8, 10))}, "negatives are 8 × 10, and the positives 10 × 8"),
        ({"negatives": clutter(50), "positives": rings(9) // 32}, "positives are all too flat"),
        ({"negatives": clutter(5), "positives": rings(0)}, "there are 0 positives"),
        ({"negatives": clutter(5), "positives": rings(1)[0]}, r"positives\[None\]"),
        ({"negatives": clutter(5), "hit_rate": 99.5}, "hit_rate is 99.5"),
        ({"negatives": clutter(5), "min_stumps": 5, "max_stumps": 4}, "max_stumps is 4"),
        ({"negatives": rings(20), "hit_rate": 1, "max_stumps": 3}, "rejects no negative"),
    ],
)
def test_what_cannot_be_trained_says_why(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.haar.train(**{"positives": rings(20)} | options)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
@pytest.mark.parametrize(
    ("options", "right", "found"), [({}, 0.99, 0.93), ({"stages": 1, "min_stumps": 100}, 0.995, 0.97)]
)
def test_zeros_among_digits(device, data, options, right, found, tmp_path):
    images, zeros = digits(data)
    known, known_zeros = images[:20_000], zeros[:20_000]
    cascade = sf.haar.train(known[known_zeros], known[~known_zeros], **options)
    verdicts = cascade.classify(images[20_000:])
    assert (verdicts == zeros[20_000:]).mean() >= right
    assert verdicts[zeros[20_000:]].mean() >= found
    assert not options or cascade.stages == (100,)
    if not needs_opencv.args[0]:
        sheet = np.block([[*row] for row in images[20_000:20_100].reshape(10, 10, 28, 28)])
        cascade.save(tmp_path / "zero.xml")
        for neighbours in (0, 3):
            expected = opencv_boxes(tmp_path / "zero.xml", sheet, min_neighbors=neighbours)
            assert in_order(cascade.detect(sheet, min_neighbors=neighbours)) == expected != []
