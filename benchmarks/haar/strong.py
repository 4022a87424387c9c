"""The strong features of 60,000 digits: the 25,000 in SUREFOOT_DATA, repeated."""

from functools import partial

import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.haar.digits import digits
from benchmarks.table import Row, verdict
from benchmarks.trials import Trials, data_folder, library, require, timed
from surefoot.runtime.arrays import to_numpy

COUNT = 60_000
COMPARED = 500  # images whose records a GPU must share with the CPU
ORIGIN = "ImageRecognitionCUDA, as published for its own card", 7.162
TARGET_SECONDS = {"cuda": 0.1, "cpu": 30}


def trials(device: str) -> Trials:
    name = f"{COUNT:,} digits (25,000 repeated)"
    if device == "cuda":
        yield f"Strong features of {name}, resident", partial(_found, device, True)
        yield f"Strong features of {name}, NumPy to NumPy", partial(_found, device, False)
    else:
        yield f"Strong features of {name}, one core", partial(_found, device, False)
    place = "resident" if device == "cuda" else "one core"
    yield f"Strong features of {name}, counts alone, {place}", partial(_counted, device)
    yield f"Strong features of {name}, in pieces, {place}", partial(_iterated, device)


def _digits() -> tuple[np.ndarray, np.ndarray]:
    """The images, and how many features each should have."""
    counts = np.load(data_folder("haar") / "mnist-25k-strong-feature-counts.npy")
    return np.resize(digits()[0], (COUNT, 28, 28)), np.resize(counts, COUNT)


def _tally(features) -> np.ndarray:
    return np.bincount(to_numpy(features["image"]), minlength=COUNT)


def _found(device: str, resident: bool, name: str) -> Row:
    images, counts = _digits()
    work = partial(sf.haar.find_features, library(device).asarray(images) if resident else images)
    with sf.using(device=device):
        features = work()
    require((_tally(features) == counts).all(), "other counts")
    check, size = f"{len(features) / 1e6:.1f} M features; equal counts", features.nbytes
    if device != "cpu":
        with sf.using(device="cpu"):
            expected = sf.haar.find_features(images[:COMPARED])
        require(to_numpy(features[: len(expected)]).tobytes() == expected.tobytes(), "other records than the CPU's")
        check += f", and the CPU's records for {COMPARED} images"
    del features
    row = timed(device, work, name, check)
    row.floor = measure.copy_seconds(size, on_gpu=resident)
    if resident or device == "cpu":
        target = TARGET_SECONDS[device]
        row.target = verdict(f"≤ {1000 * target:.0f} ms" if target < 1 else f"≤ {target} s", row.seconds <= target)
    if resident:
        row.peer = ORIGIN
    return row


def _counted(device: str, name: str) -> Row:
    images, counts = _digits()
    work = partial(sf.haar.count_features, library(device).asarray(images))
    with sf.using(device=device):
        require((to_numpy(work()) == counts).all(), "other counts")
    return timed(device, work, name, "equal counts")


def _iterated(device: str, name: str) -> Row:
    images, counts = _digits()
    pieces = partial(sf.haar.iter_features, library(device).asarray(images))
    with sf.using(device=device):
        require((sum(map(_tally, pieces())) == counts).all(), "other counts")
    return timed(device, lambda: sum(map(len, pieces())), name, "equal counts")
