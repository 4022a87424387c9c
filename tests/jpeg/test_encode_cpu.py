"""The CPU's three encoders: that together they take every recipe, and that each keeps to what it says it needs."""

import itertools
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy.fft import idctn

import surefoot as sf
from surefoot.jpeg._cpu import encoder
from surefoot.jpeg.recipes import Recipe
from surefoot.runtime.sizes import MiB
from tests.jpeg.oracles import FACTORS, assert_same_file, libjpeg, noise, scene, to_ycbcr


def expected(pixels, recipe):
    return libjpeg(pixels, **{name: value for name, value in recipe._asdict().items() if name != "colors"})


@pytest.mark.parametrize("subsampling", FACTORS)
def test_every_kind_of_recipe(subsampling):
    rgb = scene(37, 75, 3)
    given = {"rgb": rgb, "bgr": rgb[..., ::-1].copy(), "ycbcr": to_ycbcr(rgb)}
    if subsampling == "400":
        given["grey"] = given["ycbcr"][..., 0].copy()
    for quality, *rest in itertools.product([3, 96], [False, True], [False, True], [0, 4]):
        file = expected(rgb, Recipe("rgb", quality, subsampling, *rest))
        for colors, pixels in given.items():
            pixels.flags.writeable = False
            recipe = Recipe(colors, quality, subsampling, *rest)
            assert_same_file(encoder.encode(pixels, recipe), file, recipe)


@pytest.mark.parametrize("subsampling", FACTORS)
def test_our_own_encoder_takes_what_is_too_large_for_the_libraries(subsampling, monkeypatch):
    monkeypatch.setattr(encoder, "_MANY_SAMPLES", 0)
    for height, width, progressive in itertools.product([1, 9, 18], [1, 7, 41], [False, True]):
        recipe = Recipe("rgb", 100, subsampling, True, progressive, height // 9)
        pixels = noise(height, width, 3)
        assert_same_file(encoder.encode(pixels, recipe), expected(pixels, recipe), recipe)


@pytest.mark.parametrize(("size", "blocks"), [(0, 182), (24, 12)], ids=["32767 blocks", "1000 corrections"])
def test_longest_runs_of_a_progressive_scan(size, blocks):
    """With all coefficients 0, or all large, no block has a new one in the last scans."""
    block = np.rint(128 + idctn(np.where(noise(8, 8) & 1, size, -size), norm="ortho")).astype(np.uint8)
    pixels, recipe = np.tile(block[..., None], (blocks, blocks, 3)), Recipe("rgb", 98, "400", False, True, 0)
    assert_same_file(encoder.encode(pixels, recipe), expected(pixels, recipe))


def test_file_that_is_larger_than_was_thought(monkeypatch):
    monkeypatch.setattr(encoder, "_file_bytes", lambda frame, recipe: 1000)
    pixels, recipe = noise(64, 64, 3), Recipe("rgb", 100, "444", False, False, 0)
    assert_same_file(encoder.encode(pixels, recipe), expected(pixels, recipe))


@pytest.mark.parametrize("options", [{}, {"icc": b"profile"}, {"to": "numpy"}], ids=str)
def test_the_file_is_held_once(options):
    pixels = noise(500, 500, 3)
    with sf.using(device="cpu"):
        sf.jpeg.encode(pixels[:8], **options)
        tracemalloc.start()
        file = sf.jpeg.encode(pixels, quality=100, subsampling="444", **options)
        held, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert held < 1.1 * len(file)
    assert peak < 1.7 * len(file)  # The room for it, of which the rest is never touched, is half as large again.
    assert isinstance(file, bytes) or file.flags.writeable


PEAKS = """
import ast, ctypes, re, sys
from pathlib import Path
import numpy as np
from surefoot.jpeg._cpu import encoder
from surefoot.jpeg.recipes import Recipe

def status(name):
    return 1024 * int(re.search(name + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

libc = ctypes.CDLL(None)
libc.prctl(41, 1, 0, 0, 0)  # PR_SET_THP_DISABLE, as huge pages would blur the measure
libc.mallopt(-3, 2**16)  # M_MMAP_THRESHOLD, so that what is freed leaves the process
pixels = np.random.default_rng(0).integers(0, 256, (1000, 1500, 3), np.uint8)
for recipe in map(Recipe._make, ast.literal_eval(sys.argv[1])):
    encoder.encode(pixels[:64], recipe)
    libc.malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    size = len(encoder.encode(pixels, recipe))
    print(status("VmHWM") - before - size, encoder.needs(pixels.shape, recipe))
"""


@pytest.mark.skipif(not os.access("/proc/self/clear_refs", os.W_OK), reason="only Linux lets a process reset its peak")
def test_needs_bounds_the_real_peak():
    recipes = [
        ("rgb", 100, "444", False, False, 0),
        ("ycbcr", 90, "420", True, False, 0),
        ("rgb", 90, "420", False, False, 1),
        ("bgr", 100, "422", False, True, 0),
        ("rgb", 100, "410", False, False, 0),
        ("ycbcr", 75, "440", False, True, 2),
    ]
    printed = subprocess.run(
        [sys.executable, "-c", PEAKS, repr(recipes)], stdout=subprocess.PIPE, text=True, check=True
    )
    for recipe, line in zip(recipes, printed.stdout.splitlines(), strict=True):
        peak, needs = map(int, line.split())
        assert peak - MiB <= needs <= 2 * peak + MiB, recipe
