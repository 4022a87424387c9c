"""A volume of ten times the budget, from one TIFF stack to another. The system's file cache is warm."""

import shutil
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage

import surefoot as sf
from benchmarks import measure
from benchmarks.filters import cases
from benchmarks.table import Row
from surefoot.runtime.sizes import format_bytes

SHAPE, MEMORY = (640, 512, 512), "32MiB"  # 320 MiB of uint16
SIGMA, REACH = 1.5, 6  # Both SciPy and OpenCV's rule for 16 bits cut at four sigmas.
BLOCK, WARM_UP = 64, 32  # voxels a side


def rows(options: Namespace) -> Iterator[Row]:
    for device in options.devices:
        name = f"320 MiB TIFF stack, 3D Gaussian, disk to disk in {MEMORY}, {device}"
        if options.match.search(name):
            with tempfile.TemporaryDirectory() as folder:
                row = _row(name, Path(folder), device)
            yield row


def _row(name: str, folder: Path, device: str) -> Row:
    volume = cases.pixels(cases.Image("slices", (SHAPE[0] * SHAPE[1], SHAPE[2]), "uint16")).reshape(SHAPE)
    tifffile.imwrite(folder / "scan.tif", volume, photometric="minisblack")
    tifffile.imwrite(folder / "small.tif", volume[:WARM_UP, :WARM_UP, :WARM_UP], photometric="minisblack")
    watched = measure.watch(partial(_setup, folder, device), device)

    found = tifffile.imread(folder / "scan-blurred.tif")
    error = max(
        cases.distance(found[crop], cases.on_crop(_scipy, volume, crop, REACH)) for crop in cases.crops(SHAPE, BLOCK)
    )
    row = Row(name, watched.seconds, f"SciPy: {cases.check(name, error, 1)}")
    row.peak_bytes, row.real_bytes = watched.result, watched.growth[device]
    if device != "cpu":
        row.check += f"; the host grew by {format_bytes(watched.growth['cpu'])}"
    begin = time.perf_counter()
    shutil.copyfile(folder / "scan.tif", folder / "copy.tif")
    row.floor = time.perf_counter() - begin
    return row


def _setup(folder: Path, device: str) -> Callable[[], int]:
    def blur(stem: str) -> int:
        with sf.using(device=device, memory=MEMORY) as run:
            volume = sf.io.open_volume(folder / f"{stem}.tif")
            sf.filters.gaussian(volume, SIGMA, axes="zyx", out=folder / f"{stem}-blurred.tif")
        return run.peak_bytes

    blur("small")
    return partial(blur, "scan")


def _scipy(block: np.ndarray) -> np.ndarray:
    return np.rint(ndimage.gaussian_filter(block.astype(np.float64), SIGMA, mode="mirror")).astype(block.dtype)
