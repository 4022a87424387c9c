"""The rows of `sf.haar`, but for strong features."""

from functools import partial

import numpy as np

import surefoot as sf
from tests.haar.oracles import blotches, random_model
from tests.haar.scenes import clutter, rings
from tests.promises.table import Operation, noise

CASCADE = sf.haar.Cascade(random_model(0, tilted=True, deepest=2, stages=(3, 4, 9)))


def train(positives, negatives, background):
    model = sf.haar.train(
        positives, negatives, backgrounds=[background], stages=2, negatives_per_stage=60, max_features=250
    )._program.model
    return model.rects, model.splits, model.leaves, model.stage_thresholds


def detect_batch(images):
    """The shared tests expect as many arrays from an empty batch."""
    found = CASCADE.detect(images, scale_factor=1.7, min_neighbors=0, axes="nyx", value_range=(0, 255))
    return found or [np.zeros((0, 4), np.int32)] * 5


def colours():
    return (np.dstack([blotches((53, 75), seed) for seed in range(3)]),)


OPERATIONS = [
    Operation("feature_values", sf.haar.feature_values, lambda: (noise((43, 6, 7), np.uint8),), "28KiB", "10KiB"),
    Operation("detect", partial(CASCADE.detect, scale_factor=1.5, scores=True), colours, "80KiB", "200KiB"),
    Operation(
        "detect_batch",
        detect_batch,
        lambda: (clutter(5, (37, 21)).astype(np.float32),),
        "36KiB",
        "120KiB",
    ),
    Operation("classify", CASCADE.classify, lambda: (np.stack([clutter(60, (11, 9))] * 3, -1),), "36KiB", "64KiB"),
    Operation(
        "train",
        train,
        lambda: (rings(40, (7, 6), noise=90), clutter(30, (7, 6)), blotches((19, 23))),
        "64KiB",
        "100KiB",
        refuses_empty=True,
        results_stay_on_gpu=False,
    ),
]
