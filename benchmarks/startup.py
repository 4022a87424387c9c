"""What a fresh process costs, the interpreter's own start included."""

import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import product

from benchmarks import measure
from benchmarks.table import Row, verdict

TARGET_SECONDS = 0.3
SETUP = "import numpy as np, surefoot as sf; image = np.random.default_rng(0).integers(0, 256, (99, 99), np.uint8)"
FIRST_CALLS = {
    "correlation": "sf.dic.correlate(image, image).valid.all()",
    "Gaussian": "sf.filters.gaussian(image, 2).std() < image.std() / 4",
    "JPEG, both ways": "abs(sf.jpeg.decode(sf.jpeg.encode(image, quality=100)) - image.astype(int)).max() <= 2",
    "grid of points": "sf.voxels.from_points(np.float32(image).reshape(-1, 3), voxel_size=64).to_dense().sum() == 3267",
    "strong features": "len(sf.haar.find_features(image[None, :28, :28], threshold=50))",
}


def python(*words: str, **variables: str) -> None:
    subprocess.run([sys.executable, *words], check=True, stdout=subprocess.DEVNULL, env=os.environ | variables)


def rows(options: Namespace) -> Iterator[Row]:
    commands = {"import surefoot": ("-c", "import surefoot"), "surefoot --help": ("-m", "surefoot", "--help")}
    for name, words in commands.items():
        seconds = measure.median_seconds(partial(python, *words))
        yield Row(name, seconds, target=verdict(f"≤ {1000 * TARGET_SECONDS:.0f} ms", seconds <= TARGET_SECONDS))
    for device, (name, call) in product(options.devices, FIRST_CALLS.items()):
        with tempfile.TemporaryDirectory() as cache:
            variables = {"SUREFOOT_DEVICE": device, "NUMBA_CACHE_DIR": cache, "CUPY_CACHE_DIR": cache}
            for state in ("compiling", "cached"):
                begin = time.perf_counter()
                python("-c", f"{SETUP}; assert {call}", **variables)
                yield Row(f"First {name}, {device}, {state}", time.perf_counter() - begin)
