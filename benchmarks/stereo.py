"""Stereo: the first frame, which is matched between the cameras, and each frame after it."""

import os
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row, verdict
from surefoot.dic.synthetic import pattern_at, to_bytes
from surefoot.runtime import host, threads

SIZE, STEP, FOCAL, DISTANCE, ANGLE = (1920, 1200), 3, 6600.0, 400.0, np.radians(20)
FRAMES = {"cuda": 61, "cpu": 3}
STRETCH, LIFT = 0.03, 2.0  # in the last frame: along x; and millimetres towards the cameras
TARGET = 0.025  # seconds a frame
MIN_VALID, MAX_ERROR = 0.8, 0.005  # of the grid, some of which leaves a camera's view; millimetres


def make_rig() -> sf.dic.Calibration:
    matrix, lens = [[FOCAL, 0, SIZE[0] / 2], [0, FOCAL, SIZE[1] / 2], [0, 0, 1]], [0.05, -1.0, 1e-4, -1e-4]
    shift = DISTANCE * np.array([-np.sin(ANGLE), 0, 1 - np.cos(ANGLE)])
    return sf.dic.Calibration((sf.dic.Camera(matrix, lens), sf.dic.Camera(matrix, lens, [0, ANGLE, 0], shift)))


def frames_of(camera: sf.dic.Camera, count: int) -> list[np.ndarray]:
    """A plate that faces camera 0."""
    rays = camera.rays(np.dstack(np.meshgrid(*map(np.arange, SIZE))))
    slopes, frames = np.moveaxis(rays[..., :2] / rays[..., 2:], -1, 0), np.empty((count, *SIZE[::-1]), np.uint8)

    def draw(index: int) -> None:
        share, random = index / (count - 1), np.random.default_rng([index, int(camera.centre[0])])
        x, y = (
            (camera.centre[:2, None, None] + (DISTANCE - share * LIFT - camera.centre[2]) * slopes) * FOCAL / DISTANCE
        )
        frames[index] = to_bytes(pattern_at(x / (1 + share * STRETCH), y, 5.0, 0) + random.normal(0, 2, x.shape))

    threads.each(draw, range(count), host.cores())
    return list(frames)


def check(last: sf.dic.StereoField) -> str:
    misses = last.z - DISTANCE, last.u - STRETCH * last.x, last.v, last.w + LIFT
    error, share = np.sqrt(np.nanmean(np.square(misses).sum(axis=0))), last.saved_strain.valid.mean()
    text = f"{share:.1%} of {last.x.size:,} points valid, {error:.4f} mm"
    if share < MIN_VALID or not error < MAX_ERROR:
        raise SystemExit(f"wrong result: {text}")
    return text


def rows(options: Namespace) -> Iterator[Row]:
    rig = make_rig()
    for device in options.devices:
        frames = [frames_of(camera, FRAMES[device]) for camera in rig.cameras]
        for order in (1, 2):
            solve = partial(sf.dic.stereo, calibration=rig, step=STEP, order=order)
            calls = [partial(solve, *frames), partial(solve, frames[0][:1], frames[1][:1])]
            with sf.using(device=device) as run:
                checked = check(calls[0]()[-1])
                whole, first = measure.interleaved(calls, fewest=3, most=5)
            each = (whole - first) / (FRAMES[device] - 1)
            target = _verdict(device, each)
            yield Row(f"A later frame, order {order}, {device}", each, checked, target, peak_bytes=run.peak_bytes)
        yield Row(f"The first frame, {device}", first, "", "")
        if (folder := Path(os.environ.get("SUREFOOT_DATA", "."), "dic", "stereo_d_specimen")).is_dir():
            yield from photograph_rows(device, folder)


def photograph_rows(device: str, folder: Path) -> Iterator[Row]:
    """A real specimen before a background, with no mask. Its one loaded pair is repeated."""
    count = FRAMES[device] // 2
    pairs = ([sf.io.read_image(folder / f"{name}_cam{camera}.png") for name in ("ref", "def")] for camera in (0, 1))
    frames = [[first, *[loaded] * count] for first, loaded in pairs]
    solve = partial(sf.dic.stereo, calibration=folder / "calibration.json", step=STEP)
    calls = [partial(solve, *frames), partial(solve, frames[0][:1], frames[1][:1])]
    with sf.using(device=device):
        if (share := calls[0]()[-1].valid.mean()) < MIN_VALID / 2:
            raise SystemExit(f"wrong result: {share:.1%} valid")
        whole, first = measure.interleaved(calls, fewest=3, most=3)
    each = (whole - first) / count
    yield Row(f"A later frame of the D specimen, {device}", each, f"{share:.1%} valid", _verdict(device, each))
    yield Row(f"Its first frame, {device}", first)


def _verdict(device: str, seconds: float) -> str:
    return verdict(f"≤ {1000 * TARGET:g} ms", seconds <= TARGET) if device == "cuda" else ""
