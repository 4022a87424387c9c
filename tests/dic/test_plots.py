from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import surefoot as sf
from surefoot.dic import Status
from surefoot.io import read_image
from tests.dic.results import SHAPES, make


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
