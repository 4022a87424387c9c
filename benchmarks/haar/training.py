"""Boosting on digits, 0 against the rest; and the values of all features."""

import shutil
import struct
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.haar.digits import digits
from benchmarks.table import Peer, Row, speed_verdict, verdict
from benchmarks.trials import Trials, library, require, timed
from surefoot.runtime.arrays import to_numpy

TARGET_SECONDS = 1.5e-3
ROUNDS = 60
TRAINCASCADE = "opencv_traincascade"


def trials(device: str) -> Trials:
    place = "one core" if device == "cpu" else "GPU"
    round_name = f"One round, 162,336 features × 10,000 windows, {place}"
    yield round_name, partial(_round, device, None)
    yield f"{round_name}, in 64 MiB", partial(_round, device, "64MiB")
    yield f"3 stumps on 3,000 digits, {place}", partial(_three_stumps, device)
    yield f"Zeros of 20,000 digits, by default, {place}", partial(_zeros, device, {})
    if device == "cuda":
        yield "Zeros of 20,000 digits, 100 stumps, GPU", partial(_zeros, device, {"stages": 1, "min_stumps": 100})
    yield f"All 162,336 values of 1,000 windows, {place.replace('GPU', 'resident')}", partial(_values, device)


def _classes(count: int, rim: int = 0) -> tuple[np.ndarray, np.ndarray]:
    images, labels = (each[:count] for each in digits())
    images = images[:, rim : 28 - rim, rim : 28 - rim]
    return images[labels == 0], images[labels != 0]


def _round(device: str, memory: str | None, name: str) -> Row:
    """All of a round, the host's part too: from one report of progress to the next."""
    classes, times = _classes(10_000, rim=2), []

    def note(stage: str, done: int, total: int) -> None:
        if stage == "stage 1":
            times.append(time.perf_counter())

    with sf.using(device=device, memory=memory, threads=1 if device == "cpu" else None, progress=note) as run:
        cascade = sf.haar.train(*classes, stages=1, min_stumps=ROUNDS if device == "cuda" else 6)
    report = cascade.training.stages[0]
    require(cascade.classify(classes[1]).sum() == round(report.false_alarm_rate * report.negatives), "other alarms")
    row = Row(name, float(np.median(np.diff(times))), "the false alarms reported", peak_bytes=run.peak_bytes)
    if device == "cuda" and not memory:
        row.target = verdict("≤ 1.5 ms", row.seconds <= TARGET_SECONDS)
        row.floor = measure.copy_seconds(162_336 * 10_000 // 2, on_gpu=True)  # A copy also writes.
    return row


def _three_stumps(device: str, name: str) -> Row:
    classes = _classes(3000)
    work = partial(sf.haar.train, *classes, stages=1, min_stumps=3, max_stumps=3)
    with sf.using(device=device):
        report = work().training.stages[0]
    row = timed(device, work, name, f"{report.hit_rate:.1%} hits, {report.false_alarm_rate:.1%} false alarms")
    if device == "cpu":
        row.peer = _traincascade(*classes)
        row.target = speed_verdict(20, TRAINCASCADE, row.peer, row.seconds)
    return row


def _traincascade(positives: np.ndarray, negatives: np.ndarray) -> Peer:
    """OpenCV 3.4's, with the same five kinds of feature, and buffers that hold all their values and orders."""
    if not shutil.which(TRAINCASCADE):
        return TRAINCASCADE, "not on PATH"
    with tempfile.TemporaryDirectory() as folder:
        samples = b"".join(b"\0" + window.astype("<i2").tobytes() for window in positives)
        Path(folder, "zeros.vec").write_bytes(struct.pack("<iihh", len(positives), 28 * 28, 0, 0) + samples)
        for at, window in enumerate(negatives):
            sf.io.write_image(Path(folder, f"{at}.png"), window)
        Path(folder, "others.txt").write_text("".join(f"{at}.png\n" for at in range(len(negatives))))
        options = f"-data . -vec zeros.vec -bg others.txt -numPos {len(positives)} -numNeg {len(negatives)} -w 28 -h 28"
        options += " -numStages 1 -maxWeakCount 3 -maxFalseAlarmRate 1e-6 -numThreads 1"
        options += " -precalcValBufSize 4096 -precalcIdxBufSize 4096"
        begin = time.perf_counter()
        subprocess.run([TRAINCASCADE, *options.split()], cwd=folder, check=True, capture_output=True)
        seconds = time.perf_counter() - begin
        require(sf.haar.Cascade.load(Path(folder, "cascade.xml")).stages == (3,), "the peer trained other stumps")
    return TRAINCASCADE, seconds


def _zeros(device: str, options: dict[str, int], name: str) -> Row:
    (images, labels), work = digits(), partial(sf.haar.train, *_classes(20_000), **options)
    with sf.using(device=device):
        cascade = work()
    found, zeros = cascade.classify(images[20_000:]), labels[20_000:] == 0
    scores = f"{(found == zeros).mean():.2%} of 5,000 others right, {found[zeros].mean():.1%} of zeros found"
    return timed(device, work, name, f"{len(cascade.stages)} stages, {sum(cascade.stages)} stumps; {scores}")


def _values(device: str, name: str) -> Row:
    from skimage.feature import haar_like_feature
    from skimage.transform import integral_image

    windows = np.ascontiguousarray(digits()[0][:1000, 2:26, 2:26])
    work = partial(sf.haar.feature_values, library(device).asarray(windows))
    peer = partial(haar_like_feature, integral_image(windows[-1]), 0, 0, 24, 24)
    with sf.using(device=device):
        require((to_numpy(work()[-1]) == peer()).all(), "other values")
    row = timed(device, work, name, "equal on the last")
    row.peer = "scikit-image, one window × 1,000", 1000 * measure.median_seconds(peer)
    row.floor = measure.copy_seconds(4 * 162_336 * 1000, on_gpu=device == "cuda")
    return row
