"""What a fresh process costs, the interpreter's own start included."""

import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from benchmarks import measure
from benchmarks.table import Row, verdict

TARGET_SECONDS = 0.3
FIRST_CALL = """
import numpy as np, surefoot as sf
image = np.random.default_rng(0).integers(0, 256, (99, 99), np.uint8)
assert sf.dic.correlate(image, image).valid.all()
"""


def python(*words: str, **variables: str) -> None:
    subprocess.run([sys.executable, *words], check=True, stdout=subprocess.DEVNULL, env=os.environ | variables)


def rows(options: Namespace) -> Iterator[Row]:
    commands = {"import surefoot": ("-c", "import surefoot"), "surefoot --help": ("-m", "surefoot", "--help")}
    for name, words in commands.items():
        seconds = measure.median_seconds(partial(python, *words))
        yield Row(name, seconds, target=verdict(f"≤ {1000 * TARGET_SECONDS:.0f} ms", seconds <= TARGET_SECONDS))
    for device in options.devices:
        with tempfile.TemporaryDirectory() as cache:
            for state in ("compiling", "cached"):
                begin = time.perf_counter()
                python("-c", FIRST_CALL, SUREFOOT_DEVICE=device, NUMBA_CACHE_DIR=cache, CUPY_CACHE_DIR=cache)
                yield Row(f"First correlation, {device}, {state}", time.perf_counter() - begin)
