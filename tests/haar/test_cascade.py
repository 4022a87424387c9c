"""`Cascade` as users call it."""

import contextvars
import dataclasses
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import surefoot as sf
from surefoot.haar import Cascade
from surefoot.haar.detection.sweeps import Sweep
from surefoot.runtime.arrays import on_host
from tests.haar.oracles import blotches, random_model

CASCADE = Cascade(random_model(0, stages=(3, 5)))
IMAGES = np.stack([blotches((30, 41), 1), np.zeros((30, 41), np.uint8), blotches((30, 41), 2)])


def listed(results):
    return [result.tolist() for result in results]


@pytest.mark.parametrize("neighbours", [0, 2])
def test_a_batch_gives_what_each_image_does(device, xp, neighbours):
    options = {"min_neighbors": neighbours, "scale_factor": 1.3, "scores": True}
    expected = [listed(part) for part in zip(*(CASCADE.detect(image, **options) for image in IMAGES), strict=True)]
    assert [bool(boxes) for boxes in expected[0]] == [True, False, True]
    stack = xp.asarray(IMAGES)
    for batch, axes in (
        (list(stack), None),
        (stack, "nyx"),
        (stack[:, None], "ncyx"),
        (stack.transpose(2, 0, 1), "xny"),
    ):
        boxes, scores = CASCADE.detect(batch, axes=axes, **options)
        assert [listed(boxes), listed(scores)] == expected
        assert {on_host(each) for each in boxes + scores} == {device == "cpu"}


def test_a_groups_score_is_its_best_windows():
    _, every = CASCADE.detect(IMAGES[0], min_neighbors=0, scores=True)
    _, grouped = CASCADE.detect(IMAGES[0], min_neighbors=1, scores=True)
    assert set(grouped) < set(every)
    assert grouped.max() == every.max()


@pytest.mark.parametrize("shape", [(0, 0), (8, 500), (500, 10), (50, 50)])
def test_nothing_found_is_an_empty_array(device, shape):
    boxes = CASCADE.detect(np.zeros(shape, np.uint8))
    assert (boxes.shape, boxes.dtype) == ((0, 4), np.int32)
    assert CASCADE.detect([]) == []


def test_other_types_and_alpha(device):
    image, expected = IMAGES[0], CASCADE.detect(IMAGES[0]).tolist()
    assert CASCADE.detect(image.astype(np.uint16) * 16, value_range=(0, 4080)).tolist() == expected
    assert CASCADE.detect(np.dstack([image / 255] * 3), value_range=(0, 1)).tolist() == expected
    assert CASCADE.detect(np.dstack([image, IMAGES[2]])).tolist() == expected


def test_a_plan_that_another_thread_replaces_is_still_held(device, monkeypatch):
    """From Python 3.12 on, two threads may both fill a cached property, and the first one's value is then dropped."""
    expected, cached = CASCADE.detect(IMAGES[0], min_neighbors=0).tolist(), Sweep.taps.fget

    def fleeting(sweep):
        memory = cached(sweep).copy()
        weakref.finalize(taps := memory[:], memory.fill, 0)
        return taps

    monkeypatch.setattr(Sweep, "taps", property(fleeting))
    assert CASCADE.detect(IMAGES[0], min_neighbors=0).tolist() == expected


def test_threads_share_a_new_cascade_and_a_new_size(device):
    together = threading.Barrier(4)

    def detect(cascade, image):
        together.wait()
        return cascade.detect(image, scale_factor=1.4).tolist()

    with ThreadPoolExecutor(4) as pool:
        for rows in range(23, 29):
            given = Cascade(random_model(0, stages=(3, 5))), IMAGES[0, :rows]
            futures = [pool.submit(contextvars.copy_context().run, detect, *given) for _ in range(4)]
            assert [each.result() for each in futures] == 4 * [CASCADE.detect(given[1], scale_factor=1.4).tolist()]


def test_it_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(CASCADE)).detect(IMAGES[0]).tolist() == CASCADE.detect(IMAGES[0]).tolist()
    assert repr(CASCADE) == "<Haar cascade of 11 × 9: 2 stages, 8 classifiers>"


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (IMAGES[0].astype(np.uint16), {}, r"uint16.*value_range=\(0, 65535\)"),
        (IMAGES, {}, '"nyx" for a batch'),
        (IMAGES, {"axes": "zyx"}, "flat images"),
        (IMAGES, {"axes": "yxc"}, "41 channels"),
        ("face.png", {}, "read_image"),
        ([IMAGES[0] / 255, IMAGES[0]], {"value_range": (0, 1)}, "image 1 is uint8 and image 0 float64"),
        ([IMAGES, IMAGES], {"axes": "nyx"}, "a batch already"),
        ([IMAGES[0], None], {}, "image 1"),
        (IMAGES[0], {"scale_factor": 1}, "scale_factor is 1"),
        (IMAGES[0], {"min_neighbors": -1}, "min_neighbors is -1"),
        (IMAGES[0], {"min_size": (1, 2, 3)}, r"\(width, height\)"),
        (IMAGES[0], {"min_size": 20, "max_size": 19}, "max_size is 19"),
        (IMAGES[0], {"max_size": 10}, "the cascade's window, 11 × 9"),
        (np.broadcast_to(np.uint8(0), (20, 2**22 + 1)), {}, "a side may be"),
    ],
)
def test_bad_input(image, options, message):
    with pytest.raises(sf.InputError, match=message):
        CASCADE.detect(image, **options)


def test_other_mistakes():
    with pytest.raises(sf.InputError, match="windows are 41 × 30, and the cascade's is 11 × 9"):
        CASCADE.classify(IMAGES)
    with pytest.raises(sf.InputError, match=r"use Cascade.load\(path\)"):
        Cascade("face.xml")


@pytest.mark.parametrize("kind", [{"tilted": True, "deepest": 4}, {"lbp": True, "deepest": 3}])
def test_a_changed_model_is_refused_or_runs_in_bounds(device, kind):
    """The sanitized emulator watches the reads."""
    model, random, outcomes = random_model(1, stages=(2, 3), **kind), np.random.default_rng(0), set()
    for _ in range(80):
        name = random.choice(["rects", "children", "features", "node_counts", "tree_counts"])
        changed = getattr(model, name).astype(np.int64)
        changed.flat[random.integers(changed.size)] += random.choice([-2, -1, 1, 2, 7, 2**31 - 20, -(2**31)])
        try:
            cascade = Cascade(dataclasses.replace(model, **{name: changed}))
        except sf.InputError:
            outcomes.add("refused")
            continue
        with sf.using(device="cpu"):
            expected = cascade.detect(IMAGES[0], scale_factor=2, min_neighbors=0).tolist()
        assert cascade.detect(IMAGES[0], scale_factor=2, min_neighbors=0).tolist() == expected
        outcomes.add("ran")
    assert outcomes == {"refused", "ran"}
