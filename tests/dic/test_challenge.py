"""Public cases from the DIC Challenge, against their known answers or OpenCorr's. The data folder credits them.

With ``pytest -rP``, these print the figures of docs/performance.md.
"""

import numpy as np
import pytest

import surefoot as sf
from surefoot.dic.synthetic import speckle_pair, to_bytes
from tests.dic.scenes import affine, errors, in_view, rms, rotation
from tests.promises.nested import assert_same_bits

HOLE_X, HOLE_Y, HOLE_RADIUS = 143.5, 472.45, 51.2  # the centroid and the equal-area radius of the dark disc


@pytest.fixture
def pair(data):
    return lambda case: [sf.io.read_image(data / "dic" / case / f"{name}.png") for name in ("ref", "def")]


def shown(name, value):
    print(f"{name}: {value:.6g}")
    return value


def depth_in_hole(x, y):
    return HOLE_RADIUS - np.hypot(x - HOLE_X, y - HOLE_Y)


@pytest.mark.parametrize(
    ("table", "options"),
    [("fftcc_icgn1", {"start": "fft"}), ("fftcc_icgn1", {}), ("sift_icgn2_gpu", {"order": 2, "start": "features"})],
)
def test_open_hole_agrees_with_opencorr(device, data, pair, table, options):
    theirs = np.genfromtxt(data / "dic/open_hole" / f"opencorr_{table}_r16.csv", delimiter=",", names=True)
    theirs = theirs.reshape(100, 34)
    field = sf.dic.correlate(*pair("open_hole"), radius=16, step=6, region=(30, 30, 228, 624), **options)
    np.testing.assert_array_equal([field.x, field.y], [theirs["x"], theirs["y"]])
    good = (theirs["ZNCC"] > 0.9) & (theirs["convergence"] < 0.001) & (depth_in_hole(field.x, field.y) < 0)
    assert shown("valid", field.valid[good].mean()) >= 0.99
    assert shown("RMS", rms(np.hypot(field.u - theirs["u"], field.v - theirs["v"])[good])) <= 0.005


@pytest.mark.parametrize("order", [1, 2])
def test_open_hole_is_empty(device, pair, order):
    images = pair("open_hole")
    options = {"radius": 16, "order": order, "step": 4 if device == "emulator" else 1, "region": (85, 415, 202, 530)}
    field = sf.dic.correlate(*images, **options)
    depth = depth_in_hole(field.x, field.y)
    assert shown("deepest", depth[field.valid].max()) <= 16
    masked = sf.dic.correlate(*images, mask=depth_in_hole(*np.indices(images[0].shape)[::-1]) < 0, **options)
    np.testing.assert_array_equal(masked.valid, depth < 0)


def test_shift_contrast(device, pair):
    field = sf.dic.correlate(*pair("shift_contrast"), step=15)
    assert field.valid.mean() > 0.99
    np.testing.assert_allclose(
        [shown("u", np.nanmean(field.u)), shown("v", np.nanmean(field.v))], 0.1, rtol=0, atol=0.005
    )


def test_rotation_170(device, pair):
    motion = affine(rotation(-170), centre=(256, 256))
    field = sf.dic.correlate(*pair("rotation_170"), **({"step": 15} if device == "emulator" else {}))
    assert shown("valid", field.valid[in_view(field, motion)].mean()) >= 0.99
    assert shown("RMS", rms(errors(field, motion))) <= 0.005


def test_star5_spatial_resolution(device, pair):
    field = sf.dic.correlate(
        *pair("star5"), order=2, step=3 if device == "emulator" else 1, region=(15, 250, 3984, 250)
    )
    assert field.valid.mean() > 0.99
    x = field.x[field.valid]
    fitted = np.polynomial.Polynomial.fit(x, field.v[field.valid], 12)(x)
    assert shown("resolution", 10 + 290 * x[fitted < 0.45].max() / 4000) <= 40


@pytest.mark.parametrize("case", ["open_hole", "shift_contrast", "rotation_170", "star5"])
@pytest.mark.parametrize("gpu", [pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
def test_devices_agree(gpu, pair, case):
    on_gpu = sf.dic.correlate(*pair(case), order=2)
    with sf.using(device="cpu"):
        on_cpu = sf.dic.correlate(*pair(case), order=2)
    assert shown("other validity", (on_gpu.valid != on_cpu.valid).mean()) < 0.001
    assert shown("largest difference", np.nanmax(np.abs([on_gpu.u - on_cpu.u, on_gpu.v - on_cpu.v]))) <= 0.001


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
def test_the_case_that_crashed_opencorr_in_64_mib(device):
    def motion(x, y):
        return 5 * np.sin(x / 120) * np.cos(y / 160), 5 * np.cos(x / 150) * np.sin(y / 130)

    images = list(map(to_bytes, speckle_pair((801, 1001), motion, noise=2)))
    options = {"step": 1, "region": (16, 16, 984, 784), "order": 2, "start": "fft", "max_iterations": 10}
    with sf.using(memory="64MiB") as run:
        field = sf.dic.correlate(*images, **options)
    assert field.u.shape == (769, 969)
    assert run.peak_bytes < 64 * 2**20
    assert shown("valid", field.valid[in_view(field, motion)].mean()) >= 0.99
    assert shown("RMS", rms(errors(field, motion))) <= 0.02
    assert_same_bits(field, sf.dic.correlate(*images, **options))
