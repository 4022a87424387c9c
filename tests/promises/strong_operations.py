"""The rows of `sf.haar` for strong features."""

import numpy as np

from surefoot import haar
from surefoot.runtime.arrays import to_numpy
from tests.promises.table import Operation, noise

THRESHOLD = 50  # which about a thousand boxes of noise pass


def windows():
    """In colour, so that even a GPU, which integrates them on the chip, needs memory for each."""
    return (noise((200, 7, 9, 3), np.uint8),)


def find(images):
    return haar.find_features(images, threshold=THRESHOLD)


def count(images):
    return haar.count_features(images, threshold=THRESHOLD)


def iterate(images):
    """Joined on the host, after an empty result that gives the type if there is no piece."""
    pieces = haar.iter_features(images, threshold=THRESHOLD, size=400)
    return np.concatenate([to_numpy(piece) for piece in (find(images[:0]), *pieces)])


OPERATIONS = [
    Operation("find_features", find, windows, "72KiB", cpu_budget="16KiB"),
    Operation("count_features", count, windows, "32KiB", cpu_budget="16KiB"),
    Operation("iter_features", iterate, windows, "64KiB", cpu_budget="16KiB", results_stay_on_gpu=False),
]
