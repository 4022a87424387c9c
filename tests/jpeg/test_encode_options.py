"""What `encode` and `encode_batch` accept, give and refuse."""

import io
import re

import numpy as np
import pytest
from PIL import Image

import surefoot as sf
from surefoot.runtime.arrays import on_host, to_numpy
from tests.jpeg.oracles import assert_same_file, libjpeg, noise, pillow, scene
from tests.runtime.test_interop import PLACES, torch_for

IMAGE = scene(21, 43, 3)
GREY = IMAGE[..., 0]
SEGMENT = 65533  # the most bytes in one
ICC_CHUNK = SEGMENT - len(b"ICC_PROFILE\0") - 2
XMP_NAME = b"http://ns.adobe.com/xap/1.0/\0"
ORIENTATION = 0x0112


def opened(file):
    image = Image.open(io.BytesIO(file))
    image.load()
    return image


@pytest.mark.parametrize("axes", ["cyx", "ycx", "xyc", "cxy"])
def test_axes(xp, axes):
    given = xp.asarray(IMAGE.transpose(["yxc".index(axis) for axis in axes]).copy())
    assert_same_file(sf.jpeg.encode(given, axes=axes), libjpeg(IMAGE))


@pytest.mark.parametrize("spelling", [422, "422", "4:2:2"])
def test_spellings_of_subsampling(spelling):
    assert_same_file(sf.jpeg.encode(IMAGE, subsampling=spelling), libjpeg(IMAGE, subsampling="422"))


@pytest.mark.parametrize(("opaque", "colors"), [(GREY, "rgb"), (IMAGE, "rgb"), (IMAGE, "bgr")])
def test_alpha_is_dropped_only_on_request(xp, opaque, colors):
    image = xp.asarray(np.dstack([opaque[..., ::-1] if colors == "bgr" else opaque, noise(*GREY.shape)]))
    with pytest.raises(sf.InputError, match="drop_alpha"):
        sf.jpeg.encode(image, colors=colors)
    assert_same_file(sf.jpeg.encode(image, colors=colors, drop_alpha=True), libjpeg(opaque))


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("u2", 0, 65535), (">u2", 100, 4095), ("i2", -1000, 1000), ("i8", 0, 2**40), ("f2", 0, 1), ("f4", -1, 1)],
)
def test_value_range(device, dtype, low, high):
    off_centre = (noise(*IMAGE.shape) / 255 - 0.5) / 2
    values = (low + (IMAGE + off_centre).clip(0, 255) * (high - low) / 255).astype(dtype)
    with pytest.raises(sf.InputError, match="value_range"):
        sf.jpeg.encode(values)
    assert_same_file(sf.jpeg.encode(values, value_range=(low, high), quality=100), libjpeg(IMAGE, quality=100))


@pytest.mark.parametrize(
    ("values", "value_range", "levels"),
    [
        (np.float32([np.nan, -np.inf, np.inf, -3, 1e30, 0.2]), (0, 1), [0, 0, 255, 0, 255, 51]),
        (np.float64([1e300, -1e300, 1e9 + 0.2]), (1e9, 1e9 + 1), [255, 0, 51]),
        (np.uint8([0, 10, 20, 61, 200]), (10, 61), [0, 0, 50, 255, 255]),
        (np.array([True, False]), (0, 1), [255, 0]),
    ],
    ids=lambda value: getattr(value, "dtype", np.dtype("O")).name,
)
def test_value_range_clips(xp, values, value_range, levels):
    file = sf.jpeg.encode(xp.asarray(np.tile(values, (9, 3))), value_range=value_range, quality=100)
    assert_same_file(file, libjpeg(np.tile(np.uint8(levels), (9, 3)), quality=100))


@pytest.mark.parametrize("progressive", [False, True])
def test_pillow_reads_the_metadata(device, progressive):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    icc, xmp = noise(2 * ICC_CHUNK + 1).tobytes(), b"<x:xmpmeta xmlns:x='adobe:ns:meta/'/>"
    image = opened(sf.jpeg.encode(IMAGE, exif=exif.tobytes(), icc=icc, xmp=xmp, dpi=(300, 72), progressive=progressive))
    assert image.getexif()[ORIENTATION] == 6
    assert (image.info["icc_profile"], image.info["xmp"], image.info["dpi"]) == (icc, xmp, (300, 72))
    np.testing.assert_array_equal(image, opened(libjpeg(IMAGE)))


def test_exif_with_or_without_its_prefix():
    exif = Image.Exif()
    exif[ORIENTATION] = 3
    prefixed = exif.tobytes()
    for given in prefixed, prefixed.removeprefix(b"Exif\0\0"):
        assert_same_file(sf.jpeg.encode(IMAGE, exif=given), pillow(IMAGE, exif=prefixed))


@pytest.mark.parametrize("size", [1, ICC_CHUNK, ICC_CHUNK + 1, 255 * ICC_CHUNK])
def test_icc_of_any_size(size):
    icc = noise(size).tobytes()
    assert_same_file(sf.jpeg.encode(IMAGE, icc=icc), pillow(IMAGE, icc_profile=icc))


def test_one_dpi_serves_both_axes():
    assert_same_file(sf.jpeg.encode(IMAGE, dpi=254), pillow(IMAGE, dpi=(254, 254)))


@pytest.mark.parametrize(("name", "start", "most"), [("exif", b"II*\0\x08\0\0\0", 6), ("xmp", b"<", len(XMP_NAME))])
def test_one_segment_is_the_limit(name, start, most):
    data = start.ljust(SEGMENT - most, b"\0")
    assert opened(sf.jpeg.encode(IMAGE, **{name: data})).info[name].endswith(data)
    with pytest.raises(sf.InputError, match=name):
        sf.jpeg.encode(IMAGE, **{name: data + b"\0"})


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"dpi": (96, 96), "optimize": True}], ids=str)
@pytest.mark.parametrize("to", ["numpy", "cupy"])
def test_file_as_an_array(xp, to, options):
    if to == "cupy" and xp is np:
        with pytest.raises(sf.InputError, match="use a GPU"):
            sf.jpeg.encode(IMAGE, to=to, **options)
        return
    for given in IMAGE, xp.asarray(IMAGE):
        file = sf.jpeg.encode(given, to=to, **options)
        assert (file.dtype, file.ndim, on_host(file)) == (np.uint8, 1, to == "numpy")
        assert_same_file(to_numpy(file), pillow(IMAGE, **options))


@pytest.mark.parametrize("place", PLACES)
def test_torch(place):
    torch = torch_for(place)
    tensor = torch.tensor(IMAGE.transpose(2, 0, 1).copy(), device=place)
    with sf.using(device=place):
        assert_same_file(sf.jpeg.encode(tensor, axes="cyx"), libjpeg(IMAGE))
        file = sf.jpeg.encode(tensor / 255, axes="cyx", value_range=(0, 1), to="torch")
    assert (file.dtype, file.device) == (torch.uint8, tensor.device)
    assert_same_file(file.cpu().numpy(), libjpeg(IMAGE))


@pytest.mark.parametrize("place", PLACES)
def test_jax(place):
    jax = pytest.importorskip("jax")
    try:
        array = jax.device_put(IMAGE, jax.devices(place)[0])
    except RuntimeError:
        pytest.skip(f"this JAX has no {place} backend")
    with sf.using(device=place):
        file = sf.jpeg.encode(array, to="jax")
    assert isinstance(file, jax.Array)
    assert_same_file(np.asarray(file), libjpeg(IMAGE))


@pytest.mark.cuda
def test_auto_keeps_only_small_images_on_the_cpu():
    for shape, expected in ((32, 32), "cpu"), ((4000, 4000), "cuda:0"):
        with sf.using(device="auto") as run:
            sf.jpeg.encode(np.zeros(shape, np.uint8))
        assert run.device == expected


@pytest.mark.parametrize(
    "options", [{}, {"optimize": True, "restart_interval": 3, "subsampling": "422"}, {"progressive": True}], ids=str
)
def test_batch_of_any_sizes(xp, options):
    shapes = [(21, 43, 3), (1, 1, 3), (9, 600), (21, 43, 3), (40, 530, 3), (8, 8)]
    images = [scene(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    files = sf.jpeg.encode_batch([xp.asarray(image) if at % 3 else image for at, image in enumerate(images)], **options)
    assert type(files) is list
    assert files == [libjpeg(image, **options) for image in images]


@pytest.mark.parametrize("axes", ["nyxc", "ncyx", "nyx"])
def test_batch_in_one_array(xp, axes):
    images = noise(*(5, 19, 35, 3)[: len(axes)])
    given = xp.asarray(images.transpose(["nyxc".index(axis) for axis in axes]).copy())
    assert sf.jpeg.encode_batch(given, axes=axes, optimize=True) == [libjpeg(image, optimize=True) for image in images]


def test_batch_takes_the_options_of_one_image(xp):
    images = [noise(3, 9, 20, seed=seed) for seed in range(3)]
    given = [xp.asarray(image / 255) for image in images]
    files = sf.jpeg.encode_batch(given, axes="cyx", colors="bgr", value_range=(0, 1), dpi=72, to="numpy")
    assert [file.tobytes() for file in files] == [pillow(np.dstack(image[::-1]), dpi=(72, 72)) for image in images]


def test_empty_batch(device):
    assert sf.jpeg.encode_batch([]) == sf.jpeg.encode_batch(np.zeros((0, 8, 8), np.uint8), axes="nyx") == []


def test_error_in_a_batch_names_the_image(device):
    with pytest.raises(sf.InputError, match=r"(?s)\b2\b.*value_range"):
        sf.jpeg.encode_batch([IMAGE, IMAGE, IMAGE.astype(np.float32), IMAGE])


def test_batch_in_one_array_needs_axes():
    with pytest.raises(sf.InputError, match="axes"):
        sf.jpeg.encode_batch(np.zeros((5, 8, 3), np.uint8))


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "quality": [0, 101, 0.9, "90", None],
        "subsampling": ["421", "4:2", 0, None],
        "restart_interval": [-1, 65536, 1.5],
        "optimize": ["no", 2, None],
        "progressive": ["no", 0.5],
        "drop_alpha": ["no", np.ones(2)],
        "colors": ["cmyk", None],
        "axes": ["yx", "nyx", "zyx", "yyc"],
        "value_range": [(0, 0), (0, np.inf), (np.nan, 1), (0, 1, 2), 255],
        "exif": ["text"],
        "icc": ["sRGB", bytes(255 * ICC_CHUNK + 1)],
        "xmp": [7],
        "dpi": [0, -72, 65536, np.nan, (1, 2, 3), "300"],
        "to": ["file"],
    }.items(),
)
def test_bad_option_is_named(name, values):
    for value in values:
        with pytest.raises(sf.InputError, match=name):
            sf.jpeg.encode(IMAGE, **{name: value})


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((0, 8), "0 rows"),
        ((8, 0, 3), "0 columns"),
        ((1, 65501), "65,500"),
        ((65501, 1, 3), "65,500"),
        ((3, 8, 9), "axes"),
        ((2, 8, 9, 3), "encode_batch"),
        ((8,), "shape"),
    ],
)
def test_bad_shape(device, shape, message):
    with pytest.raises(sf.InputError, match=message):
        sf.jpeg.encode(np.zeros(shape, np.uint8))


@pytest.mark.parametrize(
    ("planes", "colors", "message"),
    [
        ((GREY, GREY, GREY), "rgb", "ycbcr"),
        ((GREY, GREY), "ycbcr", "three|3"),
        ((GREY, GREY[:10, :21], GREY[:10, :21]), "ycbcr", r"11\b.*\b22"),
        ((GREY, GREY, GREY.astype(np.uint16)), "ycbcr", "uint16"),
    ],
)
def test_bad_planes(planes, colors, message):
    with pytest.raises(sf.InputError, match=message):
        sf.jpeg.encode(planes, colors=colors)


def test_numpy_bools_are_flags():
    assert_same_file(sf.jpeg.encode(IMAGE, optimize=np.True_, progressive=np.False_), libjpeg(IMAGE, optimize=True))


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (IMAGE[None], {}, "encode_batch"),
        ([IMAGE, IMAGE], {}, "list of 2.*encode_batch"),
        ([IMAGE, GREY], {}, "list of 2.*encode_batch"),
        ([Image.fromarray(IMAGE)] * 2, {}, "list of 2.*encode_batch"),
        ((IMAGE, IMAGE), {}, "tuple of 2.*encode_batch"),
        ([GREY, GREY, GREY], {"colors": "ycbcr"}, "a tuple of three planes"),
        (None, {}, "type NoneType"),
        (b"\xff\xd8", {}, "type bytes.*decode"),
        (IMAGE, {"axes": "cyx"}, "21 channels.*leave it out"),
    ],
    ids=range(9),
)
def test_what_is_not_one_image_is_told_the_way(device, image, options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.jpeg.encode(image, **options)


@pytest.mark.parametrize(("dtype", "white"), {"?": 1, "f4": 1, "u2": 65535, "i2": 32767, "u4": 255, "i8": 255}.items())
def test_the_range_that_is_advised_suits_the_type(dtype, white):
    with pytest.raises(sf.InputError, match=re.escape(f"value_range=(0, {white})")):
        sf.jpeg.encode(IMAGE.astype(dtype))


@pytest.mark.parametrize("mode", ["P", "PA", "YCbCr", "HSV", "LAB", "CMYK", "RGBa", "La"])
def test_pillow_modes_that_are_not_grey_or_rgb(device, mode, tmp_path):
    image = Image.new(mode, (64, 64))
    for use in (
        lambda: sf.jpeg.encode(image, drop_alpha=True),
        lambda: sf.filters.median(image, 3),
        lambda: sf.dic.correlate(image, image),
        lambda: sf.io.write_image(tmp_path / "image.png", image),
    ):
        with pytest.raises(sf.InputError, match=rf'{mode}.*\.convert\("RGB"\)'):
            use()


@pytest.mark.parametrize("mode", ["1", "L", "LA", "I", "I;16", "F", "RGB", "RGBA"])
def test_pillow_modes_that_are(mode):
    image = Image.fromarray(IMAGE if "RGB" in mode else GREY).convert(mode)
    options = {"drop_alpha": True, "value_range": (0, 1 if mode == "1" else 255)}
    pixels = np.asarray(image.convert("RGB" if "RGB" in mode else "L"))
    assert_same_file(sf.jpeg.encode(image, **options), libjpeg(pixels))


def test_truncated_pillow_image():
    with pytest.raises(sf.InputError, match="truncated"):
        sf.jpeg.encode(Image.open(io.BytesIO(libjpeg(IMAGE)[:-100])))


def test_views_leave_a_gpu_in_pieces_for_a_progressive_file(gpu):
    image = scene(300, 400, 3)
    for given, axes, pixels in (
        (gpu.asarray(image), None, image),
        (gpu.asarray(image)[:, 1:], None, image[:, 1:]),
        (gpu.asarray(image.transpose(2, 0, 1).copy()), "cyx", image),
    ):
        with sf.using(memory="128KiB"):
            file = sf.jpeg.encode(given, axes=axes, progressive=True)
        assert_same_file(file, libjpeg(pixels, progressive=True))


def test_on_the_cpu_only_a_view_is_copied():
    image = np.zeros((1024, 1025, 3), np.uint8)
    with sf.using(device="cpu", memory="1MiB"):
        assert_same_file(sf.jpeg.encode(image), libjpeg(image))
        with pytest.raises(sf.OutOfMemoryError, match=r"needs 3\.\d+ MiB.*Of that, 3(\.0+)? MiB is for a copy"):
            sf.jpeg.encode(image[:, 1:])
