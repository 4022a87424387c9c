"""Image correlation: the headline case, and one CPU core against pyvale."""

import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row, verdict
from surefoot.dic.matches import MATCH_BYTES
from surefoot.dic.synthetic import speckle_pair, to_bytes
from surefoot.runtime.arrays import to_numpy

SHAPE, RADIUS = (801, 1001), 15
HEADLINE = {"radius": RADIUS, "step": 1, "region": (16, 16, 984, 784), "order": 2, "max_iterations": 10}
TARGET_SECONDS = {"fft": 0.040, "auto": 0.025}
MIN_VALID, MAX_ERROR = 0.99, 0.02
MAX_FIRST_ORDER_ERROR = 0.03  # An affine subset cannot follow this warp's curvature.
CORE_STEP, CORE_TARGET = 6, 10
PYVALE_METHODS = ("MULTIWINDOW_RG", "SINGLEWINDOW_RG", "MULTIWINDOW", "RASTER")
PYVALE_INTERPOLANTS = ("BSPLINE", "HERMITE")


def warp(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Up to 5 pixels either way, with strains of up to 4%."""
    return 5 * np.sin(x / 120) * np.cos(y / 160), 5 * np.cos(x / 150) * np.sin(y / 130)


@cache
def images() -> tuple[np.ndarray, ...]:
    return tuple(map(to_bytes, speckle_pair(SHAPE, warp, size=4, noise=2)))


def accuracy(
    x: np.ndarray, y: np.ndarray, u: np.ndarray, v: np.ndarray, valid: np.ndarray, shape: tuple[int, int] = SHAPE
) -> tuple[float, float]:
    """The share of the points in view that are valid, and the RMS length of the error of all valid ones."""
    in_view = np.ones(x.shape, bool)
    for dx in (-RADIUS, 0, RADIUS):
        for dy in (-RADIUS, 0, RADIUS):
            for at, moved, size in zip((x + dx, y + dy), warp(x + dx, y + dy), shape[::-1], strict=True):
                in_view &= (at + moved >= 0) & (at + moved <= size - 1)
    true_u, true_v = warp(x, y)
    error = np.hypot(u - true_u, v - true_v)[valid]
    return valid[in_view].mean(), np.sqrt(np.mean(error**2)) if error.size else np.inf


def check(field: sf.dic.Field, max_error: float = MAX_ERROR, shape: tuple[int, int] = SHAPE) -> str:
    share, error = accuracy(*map(to_numpy, (field.x, field.y, field.u, field.v, field.valid)), shape)
    text = f"{share:.2%} valid, {error:.4f} px"
    if share < MIN_VALID or error > max_error:
        raise SystemExit(f"wrong result: {text}")
    return text


def rows(options: Namespace) -> Iterator[Row]:
    for device in options.devices:
        yield from headline_rows(device)
    if "cpu" in options.devices:
        for order in (1, 2):
            yield core_row(order, options.pyvale)


def headline_rows(device: str) -> Iterator[Row]:
    on_gpu = device == "cuda"
    cases = [("fft", "auto", False), ("auto", "auto", False), ("fft", "64MiB", False)]
    unlimited = {}
    for start, memory, resident in cases + [("auto", "auto", True)] * on_gpu:
        pair = images()
        if resident:
            import cupy

            pair = tuple(map(cupy.asarray, pair))
        correlate = partial(sf.dic.correlate, *pair, start=start, **HEADLINE)
        with sf.using(device=device, memory=memory) as run:
            field = correlate()
            seconds = measure.median_seconds(correlate)
        name = f"Headline, {device}, start={start}" + ", GPU arrays" * resident + f", {memory}" * (memory != "auto")
        row = Row(name, seconds, check(field), peak_bytes=run.peak_bytes)
        row.floor = measure.copy_seconds(2 * pair[0].nbytes + field.u.size * MATCH_BYTES, on_gpu=resident)
        bits = to_numpy(field.u).tobytes() + to_numpy(field.v).tobytes()
        if unlimited.setdefault(start, bits) != bits:
            raise SystemExit(f"{name}: other bits than with NumPy arrays and no limit")
        if not resident:
            row.real_bytes = measure.real_peak(partial(_headline_call, pair, device, start, memory), device)
        if on_gpu and memory == "auto" and not resident:
            row.target = verdict(f"≤ {1000 * TARGET_SECONDS[start]:.0f} ms", seconds <= TARGET_SECONDS[start])
        yield row
    with sf.using(device=device):
        field = sf.dic.correlate(*images(), **HEADLINE)
    with sf.using(device=device) as run:
        true_slope = (warp(field.x + 0.5, field.y)[0] - warp(field.x - 0.5, field.y)[0]).astype(np.float32)
        error = np.sqrt(np.nanmean((sf.dic.strain(field, window=15, measure="engineering").exx - true_slope) ** 2))
        if not error < 0.002:
            raise SystemExit(f"wrong strain: {error}")
        seconds = measure.median_seconds(partial(sf.dic.strain, field, window=15))
    yield Row(f"Its strain, {device}, window 15", seconds, f"{1e6 * error:.0f} µε", peak_bytes=run.peak_bytes)


def _headline_call(pair: tuple[np.ndarray, ...], device: str, start: str, memory: str) -> Callable[[], int]:
    sf.configure(device=device, memory=memory)
    sf.dic.correlate(pair[0][:99, :99], pair[1][:99, :99], order=2)

    def call() -> int:
        return sf.dic.correlate(*pair, start=start, **HEADLINE).u.size * MATCH_BYTES * (device == "cpu")

    return call


def core_row(order: int, pyvale: str | None) -> Row:
    max_error = MAX_ERROR if order == 2 else MAX_FIRST_ORDER_ERROR
    correlate = partial(sf.dic.correlate, *images(), radius=RADIUS, step=CORE_STEP, order=order)
    with sf.using(device="cpu", threads=1):
        field = correlate()
        row = Row(f"One core, order {order}, {field.u.size:,} points", measure.median_seconds(correlate))
    row.check = check(field, max_error)
    if pyvale:
        row.peer = _fastest_pyvale(pyvale, order, field.u.size, max_error)
        row.target = verdict(f"≥ {CORE_TARGET}×", row.peer[1] >= CORE_TARGET * row.seconds)
    return row


def _fastest_pyvale(python: str, order: int, count: int, max_error: float) -> tuple[str, float]:
    """Of the settings that pass our own check. Its grid differs a little, so its time is scaled to `count` points."""
    passed = []
    with tempfile.TemporaryDirectory() as name:
        folder, script = Path(name), Path(__file__).absolute().with_name("pyvale_peer.py")
        for role, image in zip(("reference", "deformed"), images(), strict=True):
            sf.io.write_image(folder / f"{role}.tiff", image)
        for setting in product(PYVALE_METHODS, PYVALE_INTERPOLANTS):
            label, best = " ".join(setting), min((seconds for _, seconds in passed), default=np.inf)
            words = map(str, (script, folder, RADIUS, CORE_STEP, order, *setting, best))
            command = [Path(python).absolute(), "-P", *words]  # It leaves a log where it runs.
            if code := subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=False).returncode:
                print(f"pyvale, order {order}, {label}: ended with code {code}")
                continue
            with np.load(folder / "found.npz") as peer:
                share, error = accuracy(peer["x"], peer["y"], peer["u"], peer["v"], peer["valid"] == 1)
                seconds = float(peer["seconds"]) * count / peer["x"].size
                print(f"pyvale, order {order}, {label}: {seconds:.2f} s, {share:.2%} valid, {error:.4f} px")
                if share >= MIN_VALID and error <= max_error:
                    passed.append((f"pyvale {peer['version']} {label}", seconds))
    return min(passed, key=lambda entry: entry[1])
