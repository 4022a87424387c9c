"""What libjpeg-turbo writes, by ways that share no code with surefoot; and pictures to give it."""

import io
import shutil
import subprocess
from unittest import mock

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFile

CJPEG = shutil.which("cjpeg")
# Pixels across and down that share a sample of chroma.
FACTORS = {"444": (1, 1), "422": (2, 1), "420": (2, 2), "440": (1, 2), "411": (4, 1), "410": (4, 2), "400": (1, 1)}
DEFAULTS = {"quality": 90, "subsampling": "420", "optimize": False, "progressive": False, "restart_interval": 0}


def libjpeg(pixels, **options):
    """The file for grey or RGB pixels: cjpeg's where it is installed. Skips the test if nothing here can write it."""
    options = DEFAULTS | options
    if CJPEG:
        return _cjpeg(pixels, **options)
    if pixels.ndim == 3 and options["subsampling"] == "410":
        pytest.skip("only cjpeg writes 4:1:0: install libjpeg-turbo's programs")
    if pixels.ndim == 3 and options["subsampling"] == "400":
        pixels = to_ycbcr(pixels)[..., 0]
    return _opencv(pixels, **options)


def pillow(pixels, mode=None, **options):
    """The file at 444, 422 or 420. With ``mode="YCbCr"``, the pixels are not converted."""
    options = DEFAULTS | options
    subsampling = options.pop("subsampling")
    if pixels.ndim == 3:
        options["subsampling"] = ["444", "422", "420"].index(subsampling)
    options["restart_marker_blocks"] = options.pop("restart_interval")
    image = Image.frombytes(mode or ("RGB" if pixels.ndim == 3 else "L"), pixels.shape[1::-1], pixels.tobytes())
    file = io.BytesIO()
    with mock.patch.object(ImageFile, "MAXBLOCK", 2**16 + 4 * pixels.size):  # Its guess is too small for noise.
        image.save(file, "JPEG", **options)
    return file.getvalue()


def _cjpeg(pixels, quality, subsampling, optimize, progressive, restart_interval):
    command = [CJPEG, "-baseline", "-dct", "int", "-quality", str(quality), "-restart", f"{restart_interval}B"]
    grey = pixels.ndim == 2 or subsampling == "400"
    command += ["-grayscale"] if grey else ["-sample", "{}x{}".format(*FACTORS[subsampling])]
    command += ["-optimize"] * optimize + ["-progressive"] * progressive
    header = b"P%d %d %d 255\n" % (3 + pixels.ndim, *pixels.shape[1::-1])
    return subprocess.run(command, input=header + pixels.tobytes(), capture_output=True, check=True).stdout


def _opencv(pixels, quality, subsampling, optimize, progressive, restart_interval):
    options = {"QUALITY": quality, "OPTIMIZE": optimize, "PROGRESSIVE": progressive, "RST_INTERVAL": restart_interval}
    if pixels.ndim == 3:
        options["SAMPLING_FACTOR"] = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{subsampling}")
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    flat = [number for name, value in options.items() for number in (getattr(cv2, f"IMWRITE_JPEG_{name}"), int(value))]
    return cv2.imencode(".jpg", pixels, flat)[1].tobytes()


def to_ycbcr(rgb):
    """JFIF's equations, rounded as libjpeg rounds them. So `libjpeg(rgb)` is also the file for these pixels."""
    matrix = np.array([[0.299, 0.587, 0.114], [-0.16874, -0.33126, 0.5], [0.5, -0.41869, -0.08131]])
    offsets = [2**15, 2**23 + 2**15 - 1, 2**23 + 2**15 - 1]
    return ((rgb @ np.rint(2**16 * matrix.T).astype(np.int32) + offsets) >> 16).astype(np.uint8)


def assert_same_file(actual, expected, what=""):
    """Says where two files part, which is quicker and more use than a diff."""
    actual, expected = bytes(actual), bytes(expected)
    if actual != expected:
        common = min(len(actual), len(expected))
        differ = np.frombuffer(actual, np.uint8, common) != np.frombuffer(expected, np.uint8, common)
        at = int(differ.argmax()) if differ.any() else common
        found, wanted = (file[at : at + 8].hex(" ") for file in (actual, expected))
        pytest.fail(f"{what}: {len(actual)} bytes for {len(expected)}, and at byte {at} [{found}] for [{wanted}]")


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def scene(*shape, seed=0):
    """Waves, hard edges, flat parts and grainy parts: blocks of every length, as in a photograph."""
    rng = np.random.default_rng(seed)
    y, x, channel = np.indices((*shape, 1)[:3], sparse=True)
    waves = 128 + 90 * np.sin(x / 9 + 2 * channel + seed) * np.cos(y / 14 - channel) + 70 * ((x + 2 * y) % 37 < 5)
    grain = rng.normal(0, 25, waves.shape) * ((x // 11 + y // 13) % 3 == 0)
    flat = (x // 40 + y // 24) % 4 == 3
    return np.where(flat, 60 * channel + 20, waves + grain).clip(0, 255).astype(np.uint8).reshape(shape)


def checkerboard(*shape, square=1):
    """Black and white, which give the largest coefficients."""
    y, x = np.indices(shape, sparse=True)[:2]
    return np.broadcast_to(255 * ((y // square + x // square) % 2), shape).astype(np.uint8)
