"""Strong features, against the rule written out plainly and against the published counts."""

import doctest
import gzip
import itertools
from unittest import mock

import cv2
import numpy as np
import pytest

import surefoot as sf
from surefoot.haar import pixels
from surefoot.haar.strong import finding, strips
from surefoot.haar.strong.passes import Search
from surefoot.runtime import host
from surefoot.runtime.arrays import on_host, to_numpy
from surefoot.runtime.entry import open_call

RECORD = [("image", "i4"), ("kind", "i4"), ("x1", "i2"), ("y1", "i2"), ("x2", "i2"), ("y2", "i2"), ("value", "f4")]


def splits(x1, y1, x2, y2):
    """For each kind: the box's black pixels, the pixels that make one unit of a divisor, and the limit's factor."""
    y, x = np.mgrid[y1 : y2 + 1, x1 : x2 + 1]
    lower, right = y > (y1 + y2) // 2, x > (x1 + x2) // 2
    yield lower, x2 - x1 + 1, x2 - x1
    yield right, y2 - y1 + 1, y2 - y1
    yield (y > (3 * y1 + y2) // 4) & (y <= (y1 + 3 * y2) // 4), x2 - x1 + 1, x2 - x1
    yield (x > (3 * x1 + x2) // 4) & (x <= (x1 + 3 * x2) // 4), y2 - y1 + 1, y2 - y1
    yield lower ^ right, 1, 1


def judged(images, box, threshold):
    """The strong features of one box, from sums of its pixels."""
    x1, y1, x2, y2 = box
    inside = images[:, y1 : y2 + 1, x1 : x2 + 1].astype(np.int64)
    for kind, (is_black, unit, factor) in enumerate(splits(*box)):
        white, black = inside[:, ~is_black].sum(1), inside[:, is_black].sum(1)
        white_divisor, black_divisor = np.float32((~is_black).sum() // unit), np.float32(is_black.sum() // unit)
        value = white.astype(np.float32) / white_divisor - black.astype(np.float32) / black_divisor
        for image in np.flatnonzero((white != black) & (abs(value) > np.float32(threshold) * np.float32(factor))):
            yield image, kind, *box, value[image]


def rank(feature):
    image, kind, x1, y1, x2, y2, _ = feature
    return (image, kind, x2 - x1, x1, y1, y2) if kind % 2 else (image, kind, y2 - y1, y1, x1, x2)


def oracle(images, threshold):
    ys, xs = ([(a, b) for a in range(side) for b in range(a + 4, side)] for side in images.shape[1:])
    boxes = [(x1, y1, x2, y2) for (y1, y2), (x1, x2) in itertools.product(ys, xs)]
    return np.array(sorted((found for box in boxes for found in judged(images, box, threshold)), key=rank), RECORD)


def patches(shape, seed=0):
    """Black and white squares, a little noisy: every kind has features, and many boxes lie near the limit."""
    random, (count, rows, columns) = np.random.default_rng(seed), shape
    squares = random.integers(0, 2, (count, rows // 3 + 1, columns // 3 + 1)).repeat(3, 1).repeat(3, 2)
    return abs(255 * squares[:, :rows, :columns] - random.integers(0, 30, shape)).astype(np.uint8)


def assert_same(found, expected):
    found = to_numpy(found)
    np.testing.assert_array_equal(found, expected, strict=True)
    assert found.tobytes() == expected.tobytes()


@pytest.fixture(scope="module")
def digits(data):
    with gzip.open(data / "haar" / "mnist-25k-images-idx3-ubyte.gz") as file:
        images = np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 28, 28)
    return images, np.load(data / "haar" / "mnist-25k-strong-feature-counts.npy")


CASES = [((9, 5, 5), 100), ((6, 11, 13), 200), ((3, 13, 9), 0), ((5, 10, 10), 66.7), ((6, 9, 9), 255)]
CASES += [((2, 6, 37), 150), ((2, 5, 66), 120), ((2, 66, 5), 120)]  # longer than a warp, and than shared memory allows


@pytest.fixture(scope="module", params=CASES, ids=str)
def case(request):
    shape, threshold = request.param
    images = patches(shape)
    return images, threshold, oracle(images, threshold)


def test_the_rule(device, case):
    images, threshold, expected = case
    assert len(expected)
    assert_same(sf.haar.find_features(images, threshold=threshold), expected)
    counts = sf.haar.count_features(images, threshold=threshold)
    np.testing.assert_array_equal(counts, np.bincount(expected["image"], minlength=len(images)), strict=True)


def test_cases_have_every_kind():
    assert set(oracle(patches(CASES[1][0]), CASES[1][1])["kind"].tolist()) == set(range(5))


def test_limits_that_one_bit_decides(device):
    """A feature is strong up to the last float32 below its own value, so no screen may round against it."""
    images = patches((1, 9, 12), seed=3)
    everything = oracle(images, 0)
    spans = np.where(everything["kind"] % 2, everything["y2"] - everything["y1"], everything["x2"] - everything["x1"])
    factors = np.where(everything["kind"] == 4, 1, spans).astype(np.float32)
    sizes = abs(everything["value"])
    for kind in range(len(sf.haar.STRONG_KINDS)):
        own = (sizes / factors)[everything["kind"] == kind].max()
        for threshold in (np.nextafter(own, np.float32(0)), own, np.nextafter(own, np.float32(999))):
            assert_same(sf.haar.find_features(images, threshold=threshold), everything[sizes > threshold * factors])


def test_equal_sums_are_no_feature(device):
    images = np.zeros((1, 5, 5), np.uint8)
    images[0, :3], images[0, 3:] = 160, 240  # The rows' means differ, but the sums do not.
    assert 0 not in sf.haar.find_features(images, threshold=1)["kind"]
    images[0, 0, 0] += 1
    assert 0 in sf.haar.find_features(images, threshold=1)["kind"]


@pytest.mark.parametrize("shape", [(40, 32, 32), (9, 33, 50), (3, 64, 64), (2, 65, 90), (1, 110, 97)])
@pytest.mark.parametrize("gpu", [pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
def test_devices_agree(gpu, shape):
    small = patches((shape[0], 24, 24))
    images = np.stack([cv2.resize(image, shape[:0:-1], interpolation=cv2.INTER_NEAREST) for image in small])
    with sf.using(device="cpu"):
        expected = sf.haar.find_features(images, threshold=170)
    assert set(expected["kind"].tolist()) == set(range(5))
    assert to_numpy(sf.haar.find_features(gpu.asarray(images), threshold=170)).tobytes() == expected.tobytes()


def test_counts_of_digits(device, digits):
    images, counts = (array[:: 4000 if device == "emulator" else 1] for array in digits)
    np.testing.assert_array_equal(sf.haar.count_features(images), counts.astype(np.int64), strict=True)
    found = sf.haar.find_features(images[:3000])
    np.testing.assert_array_equal(np.bincount(found["image"], minlength=len(images[:3000])), counts[:3000])
    with sf.using(device="cpu"):
        assert found.tobytes() == sf.haar.find_features(images[:3000]).tobytes()


def test_sums_that_float32_rounds(device):
    """Only each kind's thickest strip is searched: the whole image would give gigabytes."""
    image = np.random.default_rng(1).integers(230, 256, (1, 420, 400), np.uint8)
    layout = strips.lay_out(420, 400, most_boxes=1)
    with open_call() as call, Search(call, pixels.stack(call, "image", image, None), layout, 0) as search:
        for stop in itertools.accumulate(layout.bundles):
            found = np.empty(2000, RECORD)
            search.fill(slice(stop - 1, stop), lambda part: None, found)
            for feature in found[385:393].tolist():  # These reach nearly across, so that their sums pass 2**24.
                assert feature in list(judged(image, feature[2:6], 0))


@pytest.mark.parametrize("shape", [(1, 70, 12), (2, 64, 7), (1, 7, 300)])
def test_large_images_in_many_pieces(gpu, shape):
    images = patches(shape)
    with sf.using(device="cpu"):
        expected = sf.haar.find_features(images, threshold=190)
    with sf.using(memory="88KiB") as run, mock.patch("surefoot.haar.strong._gpu.BUNDLE_BOXES", 50_000):
        assert_same(sf.haar.find_features(images, threshold=190), expected)
    assert run.pieces > 2


def test_progress_and_ctrl_c_within_one_image(device):
    images, seen = patches((1, 14, 14)), []
    expected = sf.haar.find_features(images)
    with (
        mock.patch("surefoot.runtime.cpu.STEPS_PER_THREAD", 2000),
        mock.patch("surefoot.runtime.cuda.CudaDevice.steps_per_piece", return_value=4000),
    ):
        with sf.using(threads=1, progress=lambda *report: seen.append(report)):
            assert_same(sf.haar.find_features(images), expected)
        with sf.using(progress=mock.Mock(side_effect=KeyboardInterrupt)), pytest.raises(KeyboardInterrupt):
            sf.haar.count_features(images)
    for stage in ("counting features", "listing features"):
        shares = [done / total for name, done, total in seen if name == stage]
        assert len(shares) > 2
        assert shares == sorted(shares)
        assert shares[-1] == 1


def test_features_are_staged_once_on_their_way_to_the_host(gpu):
    for count in range(3, 8):  # Staging lands at various addresses, and is too small to be rounded to pages.
        with sf.using() as run:
            found = sf.haar.find_features(patches((count, 12, 12)), threshold=0)
        assert found.nbytes < run.peak_bytes < 1.2 * found.nbytes


def test_ends_that_find_no_room_are_counted_again(device):
    images = patches((700, 5, 5))
    expected = sf.haar.find_features(images)
    with sf.using(memory="100KiB"):
        assert_same(sf.haar.find_features(images), expected)


def test_counts_beyond_32_bits(device):
    """Counting so many boxes would take minutes, so each bundle claims them."""
    backend = "_cpu" if device == "cpu" else "_gpu"
    with mock.patch(f"surefoot.haar.strong.{backend}.count", lambda *given: given[-1].fill(2**30)):
        assert sf.haar.count_features(patches((2, 5, 5))).tolist() == [5 * 2**30] * 2


@pytest.mark.parametrize("size", [7, 300, 10**6])
def test_pieces_join_to_the_whole(xp, size):
    images = patches((4, 7, 8))
    images[1] = 0
    expected = sf.haar.find_features(images, threshold=90)
    with mock.patch.object(finding, "BUNDLES_AHEAD", 7):
        pieces = list(sf.haar.iter_features(xp.asarray(images), threshold=90, size=size))
    assert all(0 < len(piece) <= size and on_host(piece) == (xp is np) for piece in pieces)
    assert_same(np.concatenate([to_numpy(piece) for piece in pieces]), expected)


def test_iterator_keeps_its_settings_and_leaves_the_device_alone(gpu):
    allocator = gpu.cuda.get_allocator()
    with sf.using(memory="1MiB") as run:
        pieces = sf.haar.iter_features(patches((2, 8, 8)), size=5)
    with sf.using(device="cpu", memory=8):
        assert len(next(pieces)) == 5
        assert gpu.cuda.get_allocator() == allocator
        assert len(next(pieces)) == 5
    assert run.device == "cuda:0"


def test_fields_of_a_resident_result(gpu):
    images = patches((3, 8, 9))
    found, expected = sf.haar.find_features(gpu.asarray(images)), sf.haar.find_features(images)
    assert isinstance(found, gpu.ndarray)
    assert_same(found[2:9], expected[2:9])
    if hasattr(gpu, "RawKernel"):  # The emulator has no access to fields.
        for name in expected.dtype.names:
            assert_same(found[name], expected[name].copy())
            assert sf.haar.find_features(gpu.asarray(0 * images))[name].shape == (0,)
        assert_same(found[found["kind"] == 1], expected[expected["kind"] == 1])


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
def test_tensors(device):
    torch = pytest.importorskip("torch")
    images = patches((3, 8, 9))
    tensor, expected = torch.from_numpy(images).to(device), sf.haar.find_features(images)
    found = sf.haar.find_features(tensor)
    assert_same(found, expected)
    assert torch.from_dlpack(found["value"]).tolist() == expected["value"].tolist()
    assert sf.haar.count_features(tensor).device == tensor.device
    assert_same(next(sf.haar.iter_features(tensor)), expected)


def test_colour_and_other_types(device):
    colour = np.stack([patches((3, 8, 9), seed) for seed in range(3)], axis=-1)
    grey = np.stack([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in colour])
    expected = oracle(grey, 120)
    assert_same(sf.haar.find_features(colour, threshold=120), expected)
    assert_same(sf.haar.find_features(grey / 255, threshold=120, value_range=(0, 1)), expected)


@pytest.mark.parametrize("shape", [(3, 4, 30), (3, 30, 4), (9, 4, 4), (9, 30, 4, 1), (2, 0, 0), (0, 28, 28)])
def test_no_room_for_a_box(device, shape):
    images = np.full(shape, 255, np.uint8)
    assert_same(sf.haar.find_features(images, threshold=0), np.empty(0, RECORD))
    assert sf.haar.count_features(images, threshold=0).tolist() == [0] * len(images)
    assert list(sf.haar.iter_features(images, threshold=0)) == []


@pytest.mark.parametrize("function", ["find_features", "count_features", "iter_features"])
@pytest.mark.parametrize(
    ("shape", "dtype", "options", "message"),
    [
        ((28, 28, 3), np.uint8, {}, r"one image with channels: pass images\[None\]"),
        ((28, 28), np.uint8, {}, r"one image is images\[None\]"),
        ((1, 28, 28), np.uint16, {}, "value_range"),
        ((1, 28, 28), np.uint8, {"threshold": -1}, "threshold is -1"),
        ((1, 28, 28), np.uint8, {"threshold": np.nan}, "threshold is nan"),
        ((1, 3000, 4000), np.uint8, {}, "4,000 × 3,000.*shrink them"),
        ((1, 5, 9000), np.uint8, {}, "8,192 on a side"),
        ((2**31, 5, 5), np.uint8, {}, "at a time"),
    ],
)
def test_refusals_come_at_the_call(function, shape, dtype, options, message):
    with pytest.raises(sf.InputError, match=message):
        getattr(sf.haar, function)(np.broadcast_to(dtype(0), shape), **options)


def test_size_is_checked():
    with pytest.raises(sf.InputError, match="size is 0"):
        sf.haar.iter_features(patches((1, 5, 5)), size=0)


def test_result_that_cannot_fit():
    images = patches((20, 28, 28))
    with sf.using(device="cpu"), mock.patch.object(host, "free_bytes", return_value=2**20):
        total = sf.haar.count_features(images, threshold=0).sum()
        with pytest.raises(sf.OutOfMemoryError, match=rf"takes [\d.]+ MiB.* {total:,} features .* iter_features"):
            sf.haar.find_features(images, threshold=0)
        assert len(next(sf.haar.iter_features(images, threshold=0, size=1000))) == 1000


def test_docstrings():
    outcome = doctest.testmod(finding)
    assert outcome.attempted
    assert not outcome.failed
