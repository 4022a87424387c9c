"""Whole files equal libjpeg-turbo's, on every device."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import surefoot as sf
from tests.jpeg import oracles
from tests.jpeg.oracles import FACTORS, assert_same_file, checkerboard, libjpeg, noise, scene, to_ycbcr
from tests.promises import layouts

TILE = 32  # MCUs that a block of GPU threads codes
each_subsampling = pytest.mark.parametrize("subsampling", FACTORS)


def check(pixels, **options):
    assert_same_file(sf.jpeg.encode(pixels, **options), libjpeg(pixels, **options), f"{pixels.shape} {options}")


def mcu(subsampling):
    across, down = FACTORS[subsampling]
    return 8 * down, 8 * across


def test_defaults(device):
    image = scene(50, 70, 3)
    file = sf.jpeg.encode(image)
    assert type(file) is bytes
    assert_same_file(file, oracles.pillow(image, quality=90, subsampling="420"))


@each_subsampling
def test_sizes_around_a_block_and_an_mcu(device, subsampling):
    sides = [1, 2, 3, 7, 8, 9, 15, 16, 17, 24, 25, 31, 32, 33]
    for height, width in [(1, 1), (16, 4), (4, 16), *zip(sides, np.roll(sides, 5), strict=True)]:
        check(noise(height, width, 3), subsampling=subsampling)


@each_subsampling
def test_sizes_around_a_tile(device, subsampling):
    rows, columns = mcu(subsampling)
    for down, across in [(1, TILE - 1), (1, TILE), (1, TILE + 1), (TILE + 1, 1), (3, 11), (2, TILE + 1)]:
        check(scene(down * rows - 1, across * columns - 3, 3), subsampling=subsampling)
    check(scene(2 * rows, TILE * columns, 3), subsampling=subsampling)


@pytest.mark.parametrize("optimize", [False, True])
def test_grey(device, optimize):
    for shape in [(1, 1), (16, 4), (4, 16), (16, 2586), (2586, 16), (9, 257)]:
        check(scene(*shape), optimize=optimize)


@each_subsampling
def test_one_channel_is_grey_whatever_the_subsampling(device, subsampling):
    image = scene(19, 35)
    assert_same_file(sf.jpeg.encode(image[..., None], subsampling=subsampling), libjpeg(image))


def test_every_quality(device):
    image = noise(9, 17, 3)
    for quality in range(1, 101):
        assert_same_file(sf.jpeg.encode(image, quality=quality), oracles.pillow(image, quality=quality), quality)


@pytest.mark.parametrize("optimize", [False, True])
def test_longest_codes(device, optimize):
    """Such files are larger than the pixels, which overflows a guessed buffer."""
    for image in noise(40, 300, 3), 255 * (noise(40, 300, 3) & 1):
        file = sf.jpeg.encode(image, quality=100, subsampling="444", optimize=optimize)
        assert_same_file(file, libjpeg(image, quality=100, subsampling="444", optimize=optimize))
        assert optimize or len(file) > image.nbytes


@pytest.mark.parametrize("subsampling", ["444", "420", "410", "400"])
@pytest.mark.parametrize("square", [1, 4, 8])
def test_largest_coefficients(device, subsampling, square):
    board = checkerboard(32, 70, 3, square=square)
    for image in board, board ^ np.uint8([0, 0, 255]), board ^ np.uint8([255, 0, 0]):
        check(image, quality=100, subsampling=subsampling)


@pytest.mark.parametrize("subsampling", ["420", "400"])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_shortest_codes(device, subsampling, level):
    """With optimal tables a flat block takes two bits, so many share a byte."""
    for optimize in False, True:
        check(np.full((24, 1100, 3), level, np.uint8), subsampling=subsampling, optimize=optimize)


@each_subsampling
def test_optimal_tables(device, subsampling):
    for shape, quality in [((1, 1, 3), 90), ((43, 301, 3), 20), ((43, 301, 3), 97)]:
        check(scene(*shape), subsampling=subsampling, quality=quality, optimize=True)


@pytest.mark.parametrize("interval", [1, 7, TILE, TILE + 1, 37, 111, 112, 65535])
@pytest.mark.parametrize(("subsampling", "optimize"), [("420", False), ("444", True), ("410", True), ("400", False)])
def test_restarts(device, interval, subsampling, optimize):
    rows, columns = mcu(subsampling)
    image = scene(3 * rows - 2, 37 * columns - 5, 3)
    check(image, subsampling=subsampling, optimize=optimize, restart_interval=interval)


@each_subsampling
def test_progressive(device, subsampling):
    check(scene(45, 83, 3), subsampling=subsampling, progressive=True)
    check(noise(17, 33, 3), subsampling=subsampling, progressive=True, quality=100, restart_interval=2)


@each_subsampling
@pytest.mark.parametrize("colors", ["bgr", "ycbcr"])
def test_colors(device, colors, subsampling):
    rgb = noise(21, 43, 3)
    image = rgb[..., ::-1] if colors == "bgr" else to_ycbcr(rgb)
    for options in {}, {"restart_interval": 2, "optimize": True}, {"progressive": True}:
        file = sf.jpeg.encode(image, colors=colors, subsampling=subsampling, **options)
        assert_same_file(file, libjpeg(rgb, subsampling=subsampling, **options), options)


@pytest.mark.parametrize("subsampling", ["444", "422", "420"])
def test_ycbcr_that_is_no_rgb_colour(device, subsampling):
    image = noise(21, 43, 3)
    for options in {"subsampling": subsampling}, {"subsampling": subsampling, "restart_interval": 3}:
        assert_same_file(sf.jpeg.encode(image, colors="ycbcr", **options), oracles.pillow(image, "YCbCr", **options))


@each_subsampling
def test_full_planes(xp, subsampling):
    rgb = noise(21, 43, 3)
    planes = tuple(xp.asarray(plane.copy()) for plane in to_ycbcr(rgb).transpose(2, 0, 1))
    file = sf.jpeg.encode(planes, colors="ycbcr", subsampling=subsampling)
    assert_same_file(file, libjpeg(rgb, subsampling=subsampling))


@pytest.mark.parametrize("subsampling", ["422", "420", "440", "411", "410"])
@pytest.mark.parametrize("shape", [(1, 1), (21, 43), (32, 64)])
def test_subsampled_planes(xp, subsampling, shape):
    """Adding to R, G and B alike changes only the luma, so this picture's chroma is constant in each cell."""
    across, down = FACTORS[subsampling]
    cells = noise(-(-shape[0] // down), -(-shape[1] // across), 3) // 2
    rgb = cells.repeat(down, 0).repeat(across, 1)[: shape[0], : shape[1]] + noise(*shape, 1, seed=1) // 2
    full = to_ycbcr(rgb)
    planes = tuple(map(xp.asarray, (full[..., 0], full[::down, ::across, 1], full[::down, ::across, 2])))
    for options in {}, {"progressive": True}:
        file = sf.jpeg.encode(planes, colors="ycbcr", subsampling=subsampling, **options)
        assert_same_file(file, libjpeg(rgb, subsampling=subsampling, **options), options)


@pytest.mark.parametrize("resident", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"optimize": True, "restart_interval": 7}, {"subsampling": "411", "restart_interval": 100}],
    ids=["plain", "optimised", "411"],
)
def test_budget_that_cuts_within_a_row_of_mcus(gpu, resident, options):
    image = noise(19, 4001, 3)
    budget = 96 * 1024
    with sf.using(memory=budget) as run:
        file = sf.jpeg.encode(gpu.asarray(image) if resident else image, quality=98, **options)
    assert_same_file(file, libjpeg(image, quality=98, **options))
    assert run.peak_bytes <= budget
    assert run.pieces > 3


@pytest.mark.parametrize("subsampling", ["420", "400"])
def test_more_tiles_than_a_warp_looks_back_over(device, subsampling):
    rows, columns = mcu(subsampling)
    check(scene(35 * rows, 65 * columns, 3), subsampling=subsampling, quality=98)


@pytest.mark.parametrize("to", ["bytes", "cupy"])
def test_batch_of_which_only_some_fit_whole(gpu, to):
    images = [noise(9, 9, 3), noise(40, 1500, 3), noise(8, 20), noise(17, 9, 3), noise(700, 90)]
    with sf.using(memory="128KiB"):
        files = sf.jpeg.encode_batch(images, quality=100, optimize=True, to=to)
    for file, image in zip(files, images, strict=True):
        assert_same_file(file if to == "bytes" else file.get(), libjpeg(image, quality=100, optimize=True))


@pytest.mark.parametrize("layout", layouts.ON_GPU)
@pytest.mark.parametrize("shape", [(19, 531), (19, 531, 3)], ids=["grey", "colour"])
def test_views(xp, layout, shape):
    image = noise(*shape)
    assert_same_file(sf.jpeg.encode(layout(image, xp)), libjpeg(image))


@pytest.mark.parametrize("shape", [(17, 528), (17, 528, 3)], ids=["grey", "colour"])
def test_rows_at_every_alignment(xp, shape):
    parent = noise(*shape)
    resident = xp.asarray(parent)
    for left in 1, 2, 3, 4, 8, 15:
        assert_same_file(sf.jpeg.encode(resident[:, left:-1]), libjpeg(parent[:, left:-1]), left)


def test_any_recipe(device):
    @settings(max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
    @given(
        picture=st.sampled_from([noise, scene, checkerboard]),
        shape=st.tuples(st.integers(1, 50), st.integers(1, 300)),
        colors=st.sampled_from(["grey", "rgb", "bgr", "ycbcr"]),
        quality=st.integers(1, 100),
        subsampling=st.sampled_from([name for name in FACTORS if oracles.CJPEG or name != "410"]),
        optimize=st.booleans(),
        progressive=st.sampled_from([False, False, False, True]),
        restart_interval=st.just(0) | st.integers(0, 70),
    )
    def holds(picture, shape, colors, **options):
        rgb = picture(*shape, 3)
        image = {"grey": rgb[..., 1], "rgb": rgb, "bgr": rgb[..., ::-1], "ycbcr": to_ycbcr(rgb)}[colors]
        file = sf.jpeg.encode(image, colors="rgb" if colors == "grey" else colors, **options)
        assert_same_file(file, libjpeg(image if colors == "grey" else rgb, **options))

    holds()


def test_410_is_the_same_on_both_devices(gpu):
    """This holds even where there is no cjpeg to ask."""
    image = scene(35, 1099, 3)
    for optimize, interval in itertools.product([False, True], [0, 5]):
        options = {"subsampling": "410", "optimize": optimize, "restart_interval": interval}
        with sf.using(device="cpu"):
            expected = sf.jpeg.encode(image, **options)
        assert_same_file(sf.jpeg.encode(image, **options), expected, options)


FIRST_CALL = """
import sys
import numpy as np
import surefoot as sf
device = sys.argv[1]
if device == "emulator":
    from tests import emulator
    device = emulator.device()
with sf.using(device=device):
    print(sf.jpeg.encode(np.uint8([[[200, 30, 90]]]), optimize=True).hex())
"""


def test_one_optimised_pixel_as_the_first_call(device):
    command = [sys.executable, "-c", FIRST_CALL, device]
    printed = subprocess.run(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True, check=True)
    assert_same_file(bytes.fromhex(printed.stdout), libjpeg(np.uint8([[[200, 30, 90]]]), optimize=True))
