from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import surefoot as sf
from surefoot.dic import Status
from surefoot.io import Volume, open_volume, read_image
from tests.dic.results import SHAPES, make, make_stereo, make_volume


@pytest.fixture(autouse=True)
def no_display():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def titles(figure):
    return [axes.get_title() for axes in figure.axes]


def test_default_and_chosen_panels():
    field, strain = make()
    strains = [f"{name}, Green-Lagrange" for name in ("exx", "eyy", "exy")]
    assert titles(field.plot()) == ["u", "v", "zncc", "status"]
    assert titles(strain.plot()) == strains
    assert titles(field.plot(strain=strain)) == ["u", "v", "zncc", "status", *strains]
    assert titles(field.plot(["uy", "angle"], strain=replace(strain, measure="hencky"))) == ["uy", "angle, Hencky"]


@pytest.mark.parametrize(("suffix", "start"), [(".PNG", b"\x89PNG"), (".pdf", b"%PDF"), (".svg", b"<?xml")])
def test_only_an_unsaved_figure_belongs_to_pyplot(tmp_path, suffix, start):
    field, _ = make()
    field.plot("u", path=tmp_path / f"a{suffix}")
    assert (tmp_path / f"a{suffix}").read_bytes().startswith(start)
    assert pyplot.get_fignums() == []
    assert field.plot("u") is pyplot.gcf()


def test_cells_are_centred_on_their_points_with_y_down():
    field, _ = make(failed=0)
    figure = field.plot("u")
    figure.canvas.draw()
    (axes,), pixels = figure.axes, np.asarray(figure.canvas.buffer_rgba())
    assert (axes.get_xlim(), axes.get_ylim(), axes.get_aspect()) == ((7.5, 37.5), (37.5, 17.5), 1)
    for offset in -2, 2:
        columns, rows = axes.transData.transform(np.stack([field.x, field.y], -1).reshape(-1, 2) + offset).astype(int).T
        np.testing.assert_allclose(
            pixels[-rows, columns], axes.images[0].to_rgba(field.u, bytes=True).reshape(-1, 4), 0, 1
        )


def test_colour_ranges_pass_over_outliers_and_diverge_about_zero():
    field, _ = make((30, 30), failed=0)
    u = np.linspace(-1, 3, 900, dtype=np.float32).reshape(30, 30)
    u[5, 5] = 1e6
    signed, positive = (axes.images[0] for axes in replace(field, u=u, v=u + 5).plot(["u", "v"]).axes)
    assert (signed.cmap.name, signed.get_clim()) == ("RdBu_r", pytest.approx((-3, 3), abs=0.05))
    assert (positive.cmap.name, positive.get_clim()) == ("viridis", pytest.approx((4, 8), abs=0.05))
    assert signed.colorbar.ax.get_ylabel() == "displacement (px)\n-1 to 1e+06"
    narrow = replace(field, zncc=np.linspace(0.999992, 0.999999, 900, dtype=np.float32).reshape(30, 30)).plot("zncc")
    assert narrow.axes[0].images[0].colorbar.ax.get_ylabel().endswith("\n0.999992 to 0.999999")


def test_the_legend_gives_the_colour_of_each_status():
    status = np.resize(np.array(list(Status), np.uint8), (10, 10))
    (axes,) = replace(make((10, 10))[0], status=status).plot("status").axes
    legend = axes.get_legend()
    assert [text.get_text() for text in legend.texts] == [status.label for status in Status]
    colours = axes.images[0].to_rgba(np.arange(len(Status)))
    np.testing.assert_allclose([patch.get_facecolor() for patch in legend.get_patches()], colours)


@pytest.mark.parametrize("shape", [(90, 28), (10, 80), (30, 30)])
def test_panels_stay_apart_and_on_the_sheet(shape):
    field, strain = make(shape)
    figure = field.plot(["u", "status", "exy"], strain=strain)
    boxes = [axes.get_tightbbox() for axes in figure.axes]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize(("shape", "failed"), [*((shape, 0) for shape in SHAPES[1:]), ((4, 6), 1)])
def test_any_field_can_be_drawn(tmp_path, shape, failed):
    field, _ = make(shape, failed=failed)
    figure = field.plot(["zncc", "status"], path=tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").std() > 0
    assert [text.get_text() for text in figure.axes[0].texts] == ([] if field.valid.any() else ["no valid point"])


@pytest.mark.parametrize("pixel", [np.uint16(4095), np.full(3, 9, np.uint8), np.ones(2), np.float32("nan"), True])
def test_the_image_lies_underneath(pixel):
    image = np.full((60, 4000, *np.shape(pixel)), pixel)
    backdrop, result = make((4, 700))[0].plot("u", image=image).axes[0].images
    assert tuple(backdrop.get_extent()) == (-0.5, 3999.5, 59.5, -0.5)
    assert result.get_alpha() < 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"quantities": "w"}, "choose from 'u'"),
        ({"quantities": []}, "choose from"),
        ({"quantities": "exx"}, "pass strain="),
        ({"image": np.zeros((3, 8, 8))}, "shape"),
        ({"image": "a.png"}, "read_image"),
        ({"path": "a.h5"}, r"one of \.png"),
    ],
)
def test_wrong_requests_leave_no_figure(options, cause):
    with pytest.raises(sf.InputError, match=cause):
        make()[0].plot(**options)
    assert pyplot.get_fignums() == []


def test_a_small_region_is_not_lost_on_a_large_image():
    field, _ = make()
    axes = field.plot("u", image=np.zeros((3000, 4000))).axes[0]
    assert max(axes.get_xlim()) < 150
    assert f"{np.nanmax(field.u):.3g}" in axes.child_axes[0].get_ylabel()


def test_the_image_must_be_the_fields():
    field = replace(make()[0], settings={"image_shape": [50, 60]})
    with pytest.raises(sf.InputError, match="pass its reference"):
        field.plot(image=np.zeros((60, 50)))


def test_a_stereo_field_lies_on_the_first_cameras_image():
    field, strain = make_stereo()
    figure = field.plot(image=np.zeros((60, 70)))
    assert titles(figure) == ["z", "u", "v", "w", "zncc", "epipolar_error", "status"]
    shape = figure.axes[0].images[-1]
    np.testing.assert_array_equal(shape.get_array().filled(np.nan), field.z)
    assert (tuple(shape.get_extent()), figure.axes[0].get_xlabel()) == ((17.5, 37.5, 32.5, 17.5), "column (px)")
    assert shape.colorbar.ax.get_ylabel() == "position in frame 0 (mm)\n602.86 to 605"
    assert titles(strain.plot()) == [f"{name}, Green-Lagrange" for name in ("exx", "eyy", "exy")]


@pytest.mark.parametrize(("at", "index"), [(None, (1, 2, 2)), ((7.4, 1, 39), (2, 0, 3))])
def test_a_volume_is_cut_through_a_point_in_true_proportions(at, index):
    field, _ = make_volume()
    figure, (z, y, x) = field.plot("w", at=at), index
    assert titles(figure) == [f"{name} = {getattr(field, name)[index]:g}" for name in "zyx"]
    for axes, values, extent in zip(
        figure.axes,
        (field.w[z], field.w[:, y], field.w[:, :, x]),
        ((0, 10, 16, 0), (0, 10, 48, 0), (0, 16, 48, 0)),
        strict=True,
    ):
        np.testing.assert_array_equal(axes.images[0].get_array().filled(np.nan), values)
        assert tuple(axes.images[0].get_extent()) == extent
        assert axes.images[0].norm is figure.axes[0].images[0].norm
    np.testing.assert_allclose(
        scales := [np.abs(axes.transData.get_matrix().diagonal()[:2]) for axes in figure.axes], scales[0][0]
    )


def test_only_three_slices_of_the_reference_are_read(tmp_path, monkeypatch):
    field, _ = make_volume()
    np.save(tmp_path / "a.npy", greys := np.random.default_rng(0).random(field.settings["volume_shape"]))
    read, sizes = Volume.__getitem__, []
    monkeypatch.setattr(Volume, "__getitem__", lambda *given: sizes.append((part := read(*given)).shape) or part)
    figure = field.plot(["u", "v"], image=open_volume(tmp_path / "a.npy"))
    assert sizes == [(33, 41), (25, 41), (25, 33)]
    for axes, expected in zip(figure.axes[3:], (greys[12], greys[:, 20], greys[:, :, 20]), strict=True):
        np.testing.assert_array_equal(axes.images[0].get_array(), expected)
    assert tuple(figure.axes[1].images[0].get_extent()) == (-0.125, 10.125, 49, -1)


@pytest.mark.parametrize("shape", [(3, 4, 5), (60, 2, 3), (1, 20, 30), (1, 1, 2)])
def test_slices_stay_apart_and_on_the_sheet(shape):
    field, strain = make_volume(shape, spacing=(1, 1, 1), unit="$_$")
    figure = field.plot(["u", "status", "volumetric"], strain=strain)
    assert [text.get_text() for text in figure.texts] == ["u", "status", "volumetric, Hencky"]
    boxes = [each.get_tightbbox() for each in (*figure.axes, *figure.texts)]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_volumes_strain_is_drawn_alone():
    field, strain = make_volume(spacing=(1, 1, 1), unit="voxel")
    figure = strain.plot(image=np.zeros(field.settings["volume_shape"]))
    assert [text.get_text()[:3] for text in figure.texts] == ["exx", "eyy", "ezz", "exy", "exz", "eyz"]
    with pytest.raises(sf.InputError, match="points reach beyond"):
        strain.plot(image=np.zeros((9, 9, 9)))
    with pytest.raises(sf.InputError, match=r"call field\.plot"):
        replace(strain, unit="mm").plot(image=np.zeros(field.settings["volume_shape"]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"at": (1, 2)}, r"as \(x, y, z\)"),
        ({"at": (20, 2, 8)}, "the x of the slices is 20: give a number from 0 to 10"),
        ({"image": np.zeros((33, 41))}, "give the reference volume"),
        ({"image": np.zeros((41, 33, 25))}, "pass its reference"),
        ({"image": "scan.tif"}, "open_volume"),
        ({"quantities": "ezz"}, "pass strain="),
    ],
)
def test_wrong_requests_for_slices_leave_no_figure(options, cause):
    with pytest.raises(sf.InputError, match=cause):
        make_volume()[0].plot(**options)
    assert pyplot.get_fignums() == []
