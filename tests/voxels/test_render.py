"""Pictures, against what geometry says is in them."""

import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib import colormaps
from PIL import Image

import surefoot as sf
from surefoot import voxels
from surefoot.runtime.arrays import on_host
from surefoot.voxels import Camera, Transform, render
from surefoot.voxels.rays import drawing, outlines, rendering
from tests.promises.nested import assert_same_bits
from tests.voxels import scenes, sights

SIZE = (40, 30)
ABOVE = Camera((0, 0, 50), (0, 0, 0), up="y", span=30)  # A pixel is a voxel.
X, Y = np.meshgrid(np.arange(40) - 19.5, 14.5 - np.arange(30))  # of its pixels
MARCH = np.arange(0, 21, 5e-4)
PLAIN = {"size": SIZE, "samples": 1, "background": "transparent"}


def differences(first, second):
    return np.abs(first.astype(int) - second)


def test_depth_of_a_sphere(device):
    image, depth = render(sights.ball(12), camera=ABOVE, return_depth=True, **PLAIN)
    inside = X * X + Y * Y < 12**2
    assert (image.shape, image.dtype, depth.dtype) == ((30, 40, 4), np.uint8, np.float32)
    assert np.array_equal(image[..., 3], 255 * inside)
    assert np.isinf(depth[~inside]).all()
    assert np.abs(np.hypot(np.hypot(X, Y), 50 - depth)[inside] - 12).max() < 0.03


def test_perspective_depth_is_along_the_axis(device):
    camera, floor = replace(ABOVE, span=None, field_of_view=90), sights.box((-25, 0, -9), (24, 99, 0))
    image, depth = render(floor, mode="blocks", camera=camera, return_depth=True, **PLAIN)
    seen = (np.abs(X * 49.5 / 15 + 0.5) < 25) & (Y > 0)
    assert np.array_equal(image[..., 3], 255 * seen)
    assert np.allclose(depth[seen], 49.5)


@pytest.mark.parametrize("mode", ["surface", "blocks"])
def test_shadow_falls_away_from_the_light(device, mode):
    with sf.using(device="cpu"):
        table = voxels.fill(sights.box((-30, -30, -3), (30, 30, 0), threshold=0.5), (3, -5, 10), (12, 4, 11), 1)
    options = {"mode": mode, "camera": ABOVE, "light": (1, 0, 1), "color": "white", **PLAIN}
    shaded, plain = render(table, **options), render(table, shadows=False, **options)
    darker = differences(shaded, plain).max(axis=2) > 40
    assert darker[(np.abs(Y + 0.5) < 4) & (X > -7) & (X < 1)].all()
    assert not darker[(np.abs(Y + 0.5) > 5) | (X < -9) | (X > 4)].any()


def test_fog_has_no_seams(device):
    slab = sights.box((-30, -30, -5), (30, 30, 14), 2)
    camera = Camera((-20, 10, 50), (0, 0, 0), span=20)
    image, depth = render(slab, camera=camera, density=0.05, shadows=False, color="red", return_depth=True, **PLAIN)
    assert np.array_equal(np.unique(image.reshape(-1, 4), axis=0), [[255, 0, 0, round(255 * -np.expm1(-(1.2**0.5)))]])
    assert depth.mean() == pytest.approx(35.5 * 1.2**0.5 + np.log(2) / 0.05, abs=0.01)


def test_fog_is_darker_away_from_the_light(device):
    image = render(sights.box((-15, -9, -9), (15, 9, 9)), camera=ABOVE, light="x", density=0.2, **PLAIN)
    assert (np.diff(image[15, 6:34:3, 0].astype(int)) > 0).all()


@pytest.mark.parametrize("far", [(3000, 3000, 30), (0, 0, -3000)])
def test_distant_voxel_leaves_the_light_as_it_was(device, far):
    """One is out of view, and the other behind the fog."""
    fog, options = sights.box((-15, -9, -9), (15, 9, 9)), {"camera": ABOVE, "light": "x", "density": 0.2, **PLAIN}
    with sf.using(device="cpu"):
        both = voxels.fill(fog, far, far, 1)
    assert differences(render(fog, **options), render(both, **options)).max() <= 1


@pytest.mark.parametrize("peak", [None, 12, 0.5])
def test_opacity_is_integrated_across_steep_edges(device, peak):
    """Within a cell the values pass both ends of the range, and any peak of the table, which has this many rows."""
    ball = voxels.from_dense(np.clip(9 - np.linalg.norm(np.indices((22, 22, 22)) - 10.5, axis=0), -1, 2))
    rows, table = np.linspace(0, 1, 256), np.ones((256, 4))
    table[:, 3] = np.exp(-(((np.arange(256) - 128) / peak) ** 2)) if peak else rows
    density, camera = 10 / peak if peak else 0.05, Camera((10.5, 10.5, 99), (10.5, 10.5, 0), up="y", span=10)
    options = {"value_range": (0, 0.7), "density": density, "colormap": table if peak else None, "shadows": False}
    alpha = render(ball, camera=camera, **options, **PLAIN)[15, :, 3]
    with sf.using(device="cpu"):
        values = ball.sample(np.stack(np.broadcast_arrays(10.5 + X[0, :, None] / 3, 10.5 - 0.5 / 3, MARCH), axis=-1))
    depths = density * MARCH[1] * np.interp(values / 0.7, rows, table[:, 3]).sum(axis=1)
    assert np.abs(alpha + 255 * np.expm1(-depths)).max() < 1.5


def test_transfer_function(device):
    """The table hides the upper of two layers. The ramps at the faces of the lower one add 0.44 voxels, and green."""
    with sf.using(device="cpu"):
        layers = voxels.fill(sights.box((-30, -30, -20), (30, 30, 0), 1), (-30, -30, 1), (30, 30, 9), 0.4)
    table = [(1, 0, 0, 0), (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 1)]
    image = render(layers, camera=ABOVE, colormap=table, value_range=(0, 1), density=0.02, shadows=False, **PLAIN)
    assert differences(image, [0, 2, 253, 255 * -np.expm1(-0.02 * 20.44)]).max() <= 1


@pytest.mark.parametrize("mode", ["surface", "fog", "blocks", "section"])
@pytest.mark.parametrize("large", [False, True])
def test_tiles_look_as_their_voxels_do(device, mode, large):
    grid = sights.box((-128, -8, 0), (5, 130, 127)) if large else abs(scenes.scene(seed=1)) - 3
    with sf.using(device="cpu"):
        leaves = voxels.voxelize(grid)
    assert leaves.tile_count < grid.tile_count
    options = {"mode": mode, "camera": Camera.framing(grid), "color_range": (0, 6), **PLAIN, "background": "teal"}
    options |= {"surface": {"iso": 0.9 if large else 3}, "fog": {"value_range": (0, 6), "density": 0.1}}.get(mode, {})
    first, second = render(grid, **options), render(leaves, **options)
    assert (first != first[0, 0]).any(axis=2).sum() > 80
    assert differences(first, second).max() <= 1


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
def test_section_shows_the_values(device, dtype):
    values = np.random.default_rng(0).integers(0, 256, (5, 30, 40))
    grid = voxels.from_dense(values, dtype=dtype)
    options = {"mode": "section", "colormap": [(0, 0, 0), (1, 1, 1)], "color_range": (0, 255), **PLAIN}
    assert np.array_equal(render(grid, **options)[..., 0], values[2])
    assert np.array_equal(render(grid, plane=((0, 0, 4), (0, 0, 1)), **options)[..., 0], values[4])


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
@pytest.mark.parametrize("transform", [scenes.UNIT, Transform(np.diag([-2, 2, 2, 1]))])
def test_sections_of_a_scan_are_the_slices_of_its_array(device, transform):
    values = np.random.default_rng(0).integers(0, 256, (5, 7, 9), np.uint8)
    scan = voxels.from_dense(values, transform=transform)
    options = {"mode": "section", "colormap": [(0, 0, 0), (1, 1, 1)], "color_range": (0, 255), "samples": 1}
    for plane, part in ("z", values[2]), ("-z", values[2]), ("y", values[:, 3]), ("x", values[:, :, 4]):
        assert np.array_equal(render(scan, plane=plane, size=part.shape[::-1], **options)[..., 0], part)


def test_labels_have_colours_of_their_own(device):
    names = np.array([0, *range(1, 37), 2000, 61 * 2**24 + 40, 61 * 2**24 + 41])  # The last two are one float32.
    labels = voxels.from_dense(np.broadcast_to(names.astype(np.int32), (3, 30, 40)))
    image = render(labels, mode="section", **PLAIN)[..., :3]
    assert (image == image[0]).all()
    assert not image[0, 0].any()
    assert len(np.unique(image[0], axis=0)) == 40
    assert differences(image[0, 1:], image[0, :-1]).max(axis=1).min() > 60


def test_section_of_points_is_dark_between_them(device):
    points, options = [(0, 0, 0), (0, 0, 0), (39, 29, 0)], {"mode": "section", **PLAIN}
    counted = render(voxels.from_points(points, voxel_size=1), **options)
    painted = render(voxels.from_points(points, voxel_size=1, attributes={"colors": 3 * [(1, 0.2, 0)]}), **options)
    for image in counted, painted:
        assert np.argwhere(image[..., :3].any(axis=2)).tolist() == [[0, 39], [29, 0]]
    assert painted[0, 39].tolist() == [255, 51, 0, 255]


def test_oblique_section(device):
    ball, normal = sights.ball(12), np.array([2, -3, 6]) / 7
    camera = Camera(40 * normal, (0, 0, 0), span=16)
    options = {"colormap": [(0, 0, 0), (1, 1, 1)], "color_range": (-3, 3), "camera": camera, **PLAIN}
    image = render(ball, mode="section", plane=(9 * normal, normal), **options)
    expected = np.clip(np.hypot(np.hypot(X, Y) * 16 / 30, 9) - 12, -3, 3)
    within = (np.abs(expected) < 1.5) & (image[..., 3] > 0)
    assert within.sum() > 300
    assert np.abs(image[..., 0] / 255 * 6 - 3 - expected)[within].max() < 0.04


def test_plane_cuts_a_solid_open(device):
    image, depth = render(sights.ball(12), camera=ABOVE, plane=((0, 0, 5), "z"), return_depth=True, **PLAIN)
    face = X * X + Y * Y < 12**2 - 5**2 - 1
    assert np.allclose(depth[face], 45)
    assert len(np.unique(image[face], axis=0)) == 1


@pytest.mark.parametrize("options", [{}, {"iso": 0.3}, {"mode": "fog", "density": 50}])
def test_empty_voxels_do_not_darken_colours(device, options):
    points = np.random.default_rng(0).uniform(-12, 12, (200, 3))
    cloud = voxels.from_points(points, voxel_size=1, attributes={"colour": np.tile([1, 0.5, 0.25], (200, 1))})
    options = {"camera": ABOVE, "shadows": False, **PLAIN, **options}
    painted, plain = render(cloud, **options), render(cloud, color=(1, 0.5, 0.25), **options)
    assert plain[..., 3].any()
    assert differences(painted, plain).max() <= 1


def test_colour_map_of_a_channel(device):
    steps = voxels.from_dense(np.ones((1, 1, 2)), spacing=8, origin=(-4, 0, 0), threshold=0.5)
    steps = steps.with_channel("heat", voxels.from_dense([[[10, 30]]], transform=steps.transform))
    options = {"mode": "blocks", "camera": ABOVE, **PLAIN}
    image = render(steps, color="heat", colormap="viridis", color_range=(10, 30), **options)
    for column, end in ((16, 0.0), (24, 1.0)):
        plain = render(steps, color=colormaps["viridis"](end), **options)
        assert differences(image, plain)[15, column].max() <= 1


@pytest.mark.parametrize("mode", ["surface", "fog"])
def test_compositing(device, xp, mode):
    behind = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    wall, ball = np.where(X < 0, 20, np.where(Y < 0, np.nan, 99)), scenes.on(xp, sights.ball(12))
    options = {"mode": mode, "camera": ABOVE, "return_depth": True, **PLAIN}
    alone, own = render(ball, **options)
    image, depth = render(ball, **options | {"background": xp.asarray(behind), "background_depth": xp.asarray(wall)})
    alpha = alone[..., 3:] / 255 * (X > 0)[..., None]
    assert differences(image, alpha * alone[..., :3] + (1 - alpha) * behind).max() <= 1.5
    assert np.array_equal(depth, np.fmin(own, wall))


def test_compositing_leaves_no_fringe(device):
    """No pixel on the outline of a black ball shows the white that the fog behind it hides."""
    options = {"camera": ABOVE, "size": SIZE, "shadows": False}
    solid, depth = render(sights.ball(9), color="black", background="white", return_depth=True, **options)
    fog = sights.box((-30, -30, -20), (30, 30, -12))
    image = render(fog, color="red", density=5, background=solid, background_depth=depth, **options)
    assert image[..., 1].max() <= solid[np.hypot(X, Y) < 8].max()


def test_samples_smooth_the_edges(device):
    alpha = render(sights.ball(12), camera=ABOVE, **PLAIN | {"samples": 8})[..., 3]
    assert len(np.unique(alpha)) == 9
    assert alpha.sum() / 255 == pytest.approx(np.pi * 12**2, rel=0.01)


def framed(image):
    """The shares of the width and the height that the picture fills, which must not touch its edges."""
    rows, columns = np.nonzero(image[..., 3])
    assert 0 < rows.min() <= rows.max() < image.shape[0] - 1
    assert 0 < columns.min() <= columns.max() < image.shape[1] - 1
    return (np.ptp(columns) + 1) / image.shape[1], (np.ptp(rows) + 1) / image.shape[0]


@pytest.mark.parametrize("kind", ["scan", "fog", "points"])
def test_default_picture_is_the_same_at_any_scale(device, kind):
    def picture(size, origin, value):
        values = np.pad(value * (2 + np.indices((5, 9, 14)).sum(axis=0)), 2)
        if kind == "points":
            grid = voxels.from_points(np.argwhere(values) * size + origin, voxel_size=size, origin=origin)
        else:
            grid = voxels.from_dense(values, spacing=size, origin=origin, threshold=value if kind == "scan" else None)
        return render(grid, size=(64, 48), samples=1, background="transparent")

    usual = picture(1, (0, 0, 0), 1.0)
    assert max(framed(usual)) > 0.75
    for other in picture(2.0**-60, (0, 0, 0), 2.0**70), picture(0.25, (512_000, 5_412_000, 300), 2.0**-70):
        assert differences(usual, other).max() <= 1


@pytest.mark.parametrize("air", [-1000, 10_000])
def test_air_of_a_whole_scan_is_clear(device, air):
    scan = voxels.from_dense(air + np.pad(np.full((6, 6, 6), 1040.0), 6), origin=(-8.5, -8.5, -8.5))
    alpha = render(scan, camera=ABOVE, **PLAIN)[..., 3]
    assert np.array_equal(alpha > 0, np.maximum(np.abs(X), np.abs(Y)) < 3)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
@pytest.mark.parametrize(("floor", "dtype"), [(100, "uint16"), (1, "uint8"), (0.3, "uint8"), (100, "int64"), (0, "f4")])
def test_lone_cell_shows_in_a_noisy_stack(device, floor, dtype):
    """It lies in one leaf of 2,400."""
    values = np.random.default_rng(0).poisson(floor, (64, 120, 160)) if floor else np.full((64, 120, 160), 7)
    values[33:39, 57:63, 81:87] = 250
    stack = voxels.from_dense(values.astype(dtype), spacing=0.25, origin=(-20.875, -14.875, 0))
    alpha = render(stack, camera=replace(ABOVE, span=7.5), **PLAIN)[..., 3]
    assert alpha[np.maximum(np.abs(X), np.abs(Y)) < 3].min() > 240
    assert alpha[np.maximum(np.abs(X), np.abs(Y)) > 4].mean() < 5


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
@pytest.mark.parametrize("smooth", [False, True])
def test_specimen_that_fills_a_scan_shows(device, smooth):
    """Neither its noisy tissue nor a smooth field is taken for empty space, though a few voxels are far brighter."""
    z, y, x = np.indices((24, 32, 40))
    values = 100 * np.sin(x / 5 + y / 7 + z / 3) if smooth else np.random.default_rng(0).normal(1000 * (x > 7), 20)
    values[12, 16, 20:22] = 3000
    assert (render(voxels.from_dense(values), **PLAIN)[..., 3] > 128).mean() > 0.15


def test_usual_range_spans_a_large_grid(device, xp):
    """Its leaves lie two deep, and there are twice as many as are looked at."""
    steps = np.broadcast_to(np.arange(1.0, 17)[:, None, None], (16, 128, 128))
    options = {"mode": "blocks", "colormap": "gray", **PLAIN}
    with sf.using(device="cpu"):
        grid = voxels.from_dense(steps)
    assert np.array_equal(render(scenes.on(xp, grid), **options), render(grid, color_range=(1, 16), **options))


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_framing(device):
    plank = replace(sights.box((0, 0, 0), (90, 9, 30), threshold=0.5), transform=scenes.TURNED_45)
    views = [("z", 20, False), ("-x", -90, True), ((1, 1, 0), 90, False), ("y", 0, True)]
    for size in (120, 40), (40, 120):
        for up, elevation, flat in views:
            options = {"azimuth": 70, "elevation": elevation, "up": up, "orthographic": flat}
            shown = {"size": size, "background": "transparent"}
            assert max(framed(render(plank, camera=Camera.framing(plank, size=size, **options), **shown))) > 0.8
            assert max(framed(render(plank, camera=Camera.framing(plank, **options), **shown))) > 0.1


def test_outline_reaches_as_far_as_the_voxels():
    points = np.random.default_rng(0).normal(0, 150, (5000, 3)).round()
    with sf.using(device="cpu"):
        outline = outlines.outline(voxels.from_points(points, voxel_size=1))
    for way in np.array([(1, 0, 0), (0, -1, 0), (1, -1, 1), (-2, 1, 2)]):
        assert 0 < (outline @ way).max() - (points @ way).max() < 8 * np.abs(way).sum()


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_angles_of_the_default_camera(device):
    plank, view = sights.box((0, 0, 0), (20, 30, 9), threshold=0.5), {"up": "y", "azimuth": 100, "elevation": -9}
    expected = render(plank, camera=Camera.framing(plank, size=SIZE, **view), **PLAIN)
    assert np.array_equal(render(plank, **view, **PLAIN), expected)


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
@pytest.mark.parametrize("plane", ["x", "y", "z", "-x", "-y", "-z"])
def test_default_camera_faces_the_cut(device, plane):
    image = render(sights.ball(12), plane=plane, shadows=False, **PLAIN)
    _, counts = np.unique(image[image[..., 3] > 0], axis=0, return_counts=True)
    assert counts.max() > 0.4 * counts.sum()  # The face is flat, and so has one colour.


def test_camera_angles():
    ball = sights.ball(6)
    for up, azimuth, elevation, side in [("z", 0, 0, (0, -1, 0)), ("z", 90, 0, (1, 0, 0)), ("y", 0, 0, (0, 0, 1))]:
        camera = Camera.framing(ball, up=up, azimuth=azimuth, elevation=elevation)
        assert np.allclose(camera.axes.forward, np.negative(side))
    assert np.allclose(Camera.framing(ball, azimuth=0, elevation=90).axes, [(1, 0, 0), (0, 1, 0), (0, 0, -1)])
    assert np.allclose(Camera((0, 0, 5), (0, 0, 0)).axes, [(1, 0, 0), (0, 1, 0), (0, 0, -1)])
    wide, near = (Camera.framing(ball, zoom=zoom, orthographic=True) for zoom in (1, 2))
    assert wide.span == pytest.approx(2 * near.span)


@pytest.mark.parametrize("mode", ["surface", "fog", "blocks", "section"])
def test_grid_larger_than_the_budget(gpu, mode):
    ball = sights.ball(30)
    ball = ball.with_channel("heat", ball * 2)
    options = {"mode": mode, "color": "heat", "size": (12, 9), "samples": 2, "return_depth": True}
    expected = render(ball, **options)
    with sf.using(memory="500KiB") as run:
        assert_same_bits(render(ball, **options), expected)
    assert run.peak_bytes < ball.nbytes / 2


@pytest.mark.parametrize("size", [(9, 14), (40, 1)])
def test_bands_make_up_the_picture(gpu, monkeypatch, size):
    options = {"size": size, "samples": 1, "return_depth": True}
    expected = render(sights.ball(6), **options)
    monkeypatch.setattr(drawing, "OVERLAPPED_PIXELS", 1)
    assert_same_bits(render(sights.ball(6), **options), expected)


def test_picture_stays_on_the_gpu_on_request(gpu):
    ball = sights.ball(6).to("cupy")
    image, resident = render(ball, size=SIZE), render(ball, size=SIZE, to="cupy")
    assert Image.fromarray(image).size == SIZE
    assert not on_host(resident)
    assert np.array_equal(resident.get(), image)


ODD_GRIDS = [
    voxels.empty(voxel_size=1),
    voxels.empty(voxel_size=1e-20, origin=(1e9, 0, 0), background=np.nan),
    replace(scenes.scene(scenes.ALL, odd=True), threshold=6),
    scenes.scene(("vector",), odd=True),
    scenes.scene(("float16",), odd=True, transform=Transform.scaling((1e-4, 1, 1e4))),
    scenes.among_tiles(),
]


@pytest.mark.parametrize("grid", ODD_GRIDS)
def test_odd_grids(device, grid):
    for mode in ("auto", "blocks", "section"):
        image = render(grid, mode=mode, size=(12, 9), background="transparent")
        assert image.shape == (9, 12, 4)
        assert grid.active_count or not image[..., 3].any()


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_notebook(device, monkeypatch):
    picture = Image.open(io.BytesIO(sights.ball(6)._repr_png_()))
    assert (picture.size, picture.mode) == ((480, 360), "RGB")
    assert picture.getpixel((240, 180)) != picture.getpixel((0, 0))
    assert replace(-sights.ball(6), kind="level_set")._repr_png_() is None  # All of space is inside.
    monkeypatch.setattr(rendering, "MOST_PREVIEWED", 7)
    assert sights.ball(6)._repr_png_() is None


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
def test_public_grids(device, data):
    paths = [path for path in sorted((data / "voxels").glob("*vdb")) if path.name != "points.vdb"]
    assert len(paths) == 7
    for grid in (grid for path in paths for grid in voxels.read(path)):
        image = render(grid, size=(160, 120), samples=1, background="transparent")
        solid = image[image[..., 3] > 200, :3]
        assert (image[..., 3] > 0).mean() > 0.08
        assert 60 < solid.mean() < 235
        assert solid.std(axis=0).max() > 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": (4, 4, 3)}, "or one number for both"),
        ({"size": ((1, 2), 3)}, r"size is \(1, 2\)"),
        ({"up": "y", "camera": ABOVE}, "up is for the default camera"),
        ({"azimuth": "left"}, "azimuth is 'left'"),
        ({"size": (0, 4)}, "size is 0"),
        ({"mode": "xray"}, "mode is 'xray'"),
        ({"samples": 0}, "samples is 0"),
        ({"camera": (1, 2, 3)}, "give a Camera"),
        ({"color": "heat"}, r"one of the channels \['distance'\]"),
        ({"color": (255, 0, 0)}, "from 0 to 1"),
        ({"color": "red", "colormap": "gray"}, "name a channel"),
        ({"colormap": "nope"}, "colormap is 'nope'"),
        ({"colormap": [[0, 0, 0], [255, 255, 255]]}, "from 0 to 1"),
        ({"color_range": (1, 1)}, "two numbers that differ"),
        ({"mode": "blocks", "iso": 0}, "iso is for mode 'surface'"),
        ({"density": -1}, "density is -1"),
        ({"plane": "w"}, "plane is 'w'"),
        ({"plane": ((0, 0, 0), (0, 0, 0))}, "points nowhere"),
        ({"light": (np.nan, 0, 0)}, "light is"),
        ({"background": np.zeros((40, 30, 3), np.uint8)}, r"give uint8 of shape \(30, 40"),
        ({"background_depth": np.zeros((40, 30))}, "background_depth has shape"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sf.InputError, match=message):
        render(sights.ball(6), **{"size": SIZE} | options)


def test_bad_cameras():
    with pytest.raises(sf.InputError, match="away from its target"):
        Camera((1, 2, 3), (1, 2, 3))
    with pytest.raises(sf.InputError, match="field_of_view is 180"):
        Camera((1, 2, 3), (0, 0, 0), field_of_view=180)
    with pytest.raises(sf.InputError, match="position is 5"):
        Camera(5, (0, 0, 0))
