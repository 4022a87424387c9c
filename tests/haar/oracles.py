"""OpenCV's detector and its stock cascades, pictures to search, and random cascades of every kind."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data

from surefoot.haar import Cascade
from surefoot.haar.models import Model

needs_opencv = pytest.mark.skipif(not hasattr(cv2, "CascadeClassifier"), reason="this OpenCV has no cascade detector")

STOCK = {file.stem.removeprefix("haarcascade_"): file for file in sorted(Path(cv2.__file__).parent.glob("data/*.xml"))}


@cache
def stock(name):
    return Cascade.load(STOCK[name])


def opencv_boxes(file, image, *, scale_factor=1.1, min_neighbors=3, min_size=(0, 0), max_size=(0, 0)):
    """Sorted, since its threads find them in any order."""
    detector = cv2.CascadeClassifier(str(file))
    return in_order(detector.detectMultiScale(image, scale_factor, min_neighbors, 0, min_size, max_size))


def in_order(boxes):
    return sorted(map(tuple, np.reshape(boxes, (-1, 4)).tolist()))


@cache
def astronaut():
    return cv2.cvtColor(skimage.data.astronaut(), cv2.COLOR_RGB2GRAY)


def blotches(shape, seed=0):
    """Smooth noise of all contrasts, from flat to saturated."""
    random = np.random.default_rng(seed)

    def noise(size):
        coarse = random.normal(size=(shape[0] // size + 2, shape[1] // size + 2))
        return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)

    return np.clip(128 + 60 * (noise(2) + noise(7)) * np.maximum(noise(30) + 0.8, 0), 0, 255).astype(np.uint8)


def random_model(seed, window=(11, 9), *, lbp=False, tilted=False, deepest=1, stages=(3, 6, 37), passing=0.5):
    """Each stage passes about the share `passing` of windows."""
    random, (width, height) = np.random.default_rng(seed), window
    node_counts = random.integers(1, deepest, sum(stages), endpoint=True)
    count = node_counts.sum()
    turned = random.random(count) < 0.5 * tilted
    rects, weights = np.zeros((count, 3, 4), int), np.zeros((count, 3))
    for feature in range(count):
        if lbp:
            w, h = random.integers(1, (width // 3, height // 3), endpoint=True)
            rects[feature, 0] = random.integers(width - 3 * w + 1), random.integers(height - 3 * h + 1), w, h
            continue
        used = random.integers(2, 4)
        rects[feature, :used] = [_random_rect(random, width, height, turned[feature]) for _ in range(used)]
        areas = rects[feature, :used, 2] * rects[feature, :used, 3]
        weights[feature, :used] = np.array([1 - used, 1, 1][:used]) * areas[0] / areas
    leaves = random.normal(size=count + len(node_counts))
    per_tree = np.split(leaves, np.cumsum(node_counts + 1)[:-1])
    sums = np.split(np.array([random.choice(tree, 500) for tree in per_tree]), np.cumsum(stages)[:-1])
    return Model(
        width,
        height,
        lbp,
        rects,
        weights,
        turned,
        [np.quantile(stage.sum(axis=0), 1 - passing) - 1e-3 for stage in sums],
        stages,
        node_counts,
        random.permutation(count),
        np.concatenate([_random_tree(random, nodes) for nodes in node_counts]),
        random.integers(-(2**31), 2**31, (count, 8)) if lbp else random.normal(0, 0.003, count),
        leaves,
    )


def _random_rect(random, width, height, tilted):
    if tilted:
        w = random.integers(1, min(width, height))
        h = random.integers(1, min(width, height) - w + 1)
        return random.integers(h, width - w + 1), random.integers(height - w - h + 1), w, h
    w, h = random.integers(1, (width, height), endpoint=True)
    return random.integers(width - w + 1), random.integers(height - h + 1), w, h


def _random_tree(random, nodes):
    children, free = np.zeros(2 * nodes, int), [0, 1]
    for node in range(1, nodes):
        children[free.pop(random.integers(len(free)))] = node
        free += [2 * node, 2 * node + 1]
    children[free] = -np.arange(nodes + 1)
    return children.reshape(-1, 2)
