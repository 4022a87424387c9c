"""Launches the kernels of samples.cu. ``python -m tests.emulator.samples MISTAKE`` makes one mistake."""

import sys
from functools import cache
from pathlib import Path

import numpy as np

from tests.emulator import cupy

MISTAKES = ("barriers", "shuffles", "absent lane", "own lane", "overrun", "shared overrun", "wide load", "wrap")


@cache
def kernel(expression, xp=cupy):
    code = Path(__file__).with_suffix(".cu").read_text()
    return xp.RawModule(code=code, options=("--std=c++17",), name_expressions=[expression]).get_function(expression)


def make_mistake(name):
    values = cupy.zeros(64, np.int32)
    kernel("make_mistake<int>")((1,), (64,), (values, np.int32(MISTAKES.index(name) if name else -1)))
    return values.get()


if __name__ == "__main__":
    make_mistake(sys.argv[1])
