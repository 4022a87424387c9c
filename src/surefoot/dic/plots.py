"""Pictures of results: a map of each quantity, on a sheet that suits the specimen's shape."""

import math
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from surefoot.dic.quantities import Kind, host_arrays, kind_of, measure_name
from surefoot.dic.results import BaseField, BaseStrain
from surefoot.dic.status import Status
from surefoot.dic.views import Backdrop, Extent, backdrop_of, cell_extent, view_of
from surefoot.io.paths import PathLike, destination
from surefoot.io.staging import atomic_write
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.errors import InputError

SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".tif", ".tiff")

_DEFAULTS = ("z", "u", "v", "w", "zncc", "epipolar_error", "status", "exx", "eyy", "ezz", "exy", "exz", "eyz")
_PERCENTILES = (0.5, 99.5)  # the ends of a colour bar, so that a few wild points do not flatten the rest
# By status; Okabe and Ito's colours, which colour-blind readers can tell apart.
STATUS_COLOURS = ("#009e73", "#bbbbbb", "#56b4e9", "#f0e442", "#cc79a7", "#d55e00", "#000000", "#0072b2", "#e69f00")
_UNITS = {"pixel": "px", "radian": "rad", "1": ""}
_LABELS = {
    **dict.fromkeys("xyz", "position in frame 0"),
    **dict.fromkeys("uvw", "displacement"),
    **dict.fromkeys(("exy", "exz", "eyz"), "tensor shear"),
    "zncc": "correlation",
    "angle": "from x to y",
    "epipolar_error": "epipolar error",
}
_LEAST_OPPOSITE = 0.1  # of a range, that must lie on each side of zero for the colours to diverge
_DPI = 150
# In inches: the area of a map, and the room around it for ticks, title, and colour bar or legend.
_MAP_AREA, LEFT, _RIGHT, _BELOW, _ABOVE = 10.0, 0.7, 1.45, 0.55, 0.4
_SHEET_ASPECT = 1.5


class Subject(NamedTuple):
    """What is to be drawn, and where it goes."""

    kind: Kind
    arrays: dict[str, HostArray]
    titles: dict[str, str]  # by the name of each quantity
    target: Path | None


class Map(NamedTuple):
    """The points of one map, and what lies under them."""

    x: HostArray
    y: HostArray
    cells: Extent | None
    backdrop: Backdrop | None

    @property
    def view(self) -> Extent:
        return view_of(*self)


def plot(subject: Subject, image: Array | None, image_shape: Sequence[int] | None) -> Any:
    x, y = (subject.arrays[name] for name in subject.kind.axes)
    shown = Map(x, y, cell_extent(x, y), None if image is None else backdrop_of(image, x, y))
    if image_shape and (size := tuple(getattr(image, "shape", ()))[:2]) not in ((), tuple(image_shape)):
        raise InputError(f"image has {size} pixels, but the field is from {tuple(image_shape)}: pass its reference")
    left, right, bottom, top = shown.view
    aspect = (right - left) / (bottom - top)
    width, height = math.sqrt(_MAP_AREA * aspect), math.sqrt(_MAP_AREA / aspect)
    figure, corners = sheet(subject, width, height)
    for (name, title), corner in zip(subject.titles.items(), corners, strict=True):
        axes = add_map(figure, (*corner, width, height), subject.kind, subject.kind.axes, like=figure.axes[:1])
        drawn = draw(axes, shown, subject.arrays[name], colours_of(name, subject.arrays))
        add_key(axes, drawn, subject, name, height)
        axes.set_title(title, fontsize=11)
    return finished(figure, subject)


def subject_of(
    field: BaseField | None, strain: BaseStrain | None, quantities: str | Sequence[str] | None, path: PathLike | None
) -> Subject:
    target = None if path is None else destination(path, suffixes=SUFFIXES)
    kind, arrays = kind_of(field or strain), host_arrays(field, strain)
    available = [name for name in (arrays if field else kind.strain) if name not in kind.axes]
    if quantities is None:
        quantities = [name for name in _DEFAULTS if name in available]
    titles = {}
    for given in quantities if isinstance(quantities, list | tuple) and quantities else [quantities]:
        if isinstance(given, str) and given in kind.strain and given not in available:
            raise InputError(f"{given!r} is a strain: pass strain=surefoot.dic.strain(field) too")
        name = checks.choice("a quantity", given, available)
        titles[name] = f"{name}, {measure_name(strain.measure)}" if strain and name in kind.strain else name
    return Subject(kind, arrays, titles, target)


def sheet(subject: Subject, width: float, height: float) -> tuple[Any, list[tuple[float, float]]]:
    """A figure with room of this size for each quantity, and the lower left corners of those. All is in inches.

    Maps are placed by hand, since layout engines leave gaps around axes of fixed aspect.
    """
    count, across, down = len(subject.titles), LEFT + width + _RIGHT, _ABOVE + height + _BELOW

    def awkwardness(columns: int) -> float:
        rows = math.ceil(count / columns)
        return abs(math.log(columns * across / (rows * down) / _SHEET_ASPECT)) + 3 * (rows * columns / count - 1)

    columns = min(range(1, count + 1), key=awkwardness)
    size = columns * across, math.ceil(count / columns) * down
    if subject.target is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=size)
    else:
        from matplotlib.figure import Figure

        figure = Figure(figsize=size)
    figure.set_layout_engine("none")
    places = (divmod(index, columns) for index in range(count))
    return figure, [(column * across + LEFT, size[1] - row * down - _ABOVE - height) for row, column in places]


def finished(figure: Any, subject: Subject) -> Any:
    if subject.target:
        # On a full disk, Pillow overlooks a write that is cut short, and the PDF backend fails as it tidies up.
        figure.savefig(drawn := BytesIO(), format=subject.target.suffix.lower()[1:], dpi=_DPI)
        with atomic_write(subject.target) as file:
            file.write(drawn.getvalue())
    return figure


def add_map(figure: Any, box: Sequence[float], kind: Kind, names: Sequence[str], *, like: Sequence[Any]) -> Any:
    """Axes in a box of inches, along two of the points' arrays. They zoom with those in `like`, if it has any."""
    shared = {"sharex": like[0], "sharey": like[0]} if like else {}
    axes = figure.add_axes(np.divide(box, np.tile(figure.get_size_inches(), 2)), **shared)
    for axis, name in zip((axes.xaxis, axes.yaxis), names, strict=True):
        axis.set_label_text(_with_unit(name, kind.points[name].units), fontsize=9)
    axes.tick_params(labelsize=8)
    axes.set_facecolor("#d9d9d9")  # Points without a result must not look like the white of zero.
    return axes


def draw(axes: Any, shown: Map, values: HostArray, colours: dict[str, Any]) -> Any:
    """Returns what has the colours."""
    from matplotlib.cm import ScalarMappable

    x, y, cells, backdrop = shown
    if backdrop:
        low, high = robust_range(backdrop.grey)
        fade = 1.0 if cells else 0.4  # Dots would be lost among speckles at full contrast.
        axes.imshow(backdrop.grey, "gray", vmin=low, vmax=high, alpha=fade, extent=backdrop.extent, origin="upper")
    style = colours | {"alpha": 0.95 if backdrop and cells else 1.0}
    if not np.isfinite(values).any():
        box = {"facecolor": "white", "edgecolor": "none"}
        axes.text(0.5, 0.5, "no valid point", transform=axes.transAxes, ha="center", va="center", fontsize=9, bbox=box)
        drawn = ScalarMappable(**colours)  # Other slices may have values.
    elif cells:
        drawn = axes.imshow(values, extent=cells, origin="upper", interpolation="nearest", **style)
    else:
        area = np.clip(0.5 * _MAP_AREA * 72**2 / values.size, 2, 36)  # of a dot, in square points
        outline = {"edgecolors": "black", "linewidths": 0.3 if area > 20 and values.ndim == 1 else 0}
        drawn = axes.scatter(x, y, area, values, rasterized=True, **outline, **style)
    view = shown.view
    axes.set(xlim=view[:2], ylim=view[2:], aspect="equal")
    return drawn


def add_key(axes: Any, drawn: Any, subject: Subject, name: str, room: float) -> None:
    """A legend or a colour bar to the right of a map, within a height of `room` inches."""
    values = subject.arrays[name]
    width, height = axes.get_position(original=True).size * axes.figure.get_size_inches()
    if not np.isfinite(values).any():
        return
    if name == "status":
        _legend(axes, values, 1 + 0.05 / width)
        return
    low, high = drawn.get_clim()
    below, above = bool((values < low).any()), bool((values > high).any())
    length = min(room, 3.5) / height
    bar = axes.figure.colorbar(
        drawn,
        cax=axes.inset_axes((1 + 0.1 / width, (1 - length) / 2, 0.13 / width, length)),
        extend=("neither", "min", "max", "both")[below + 2 * above],
    )
    # The colours leave out the extremes, which are often what the test was for.
    extremes = _range(float(np.nanmin(values)), float(np.nanmax(values)))
    bar.set_label(f"{_label(subject.kind, name)}\n{extremes}", fontsize=9)
    bar.ax.tick_params(labelsize=8)
    bar.ax.yaxis.get_offset_text().set(fontsize=8, horizontalalignment="center")
    bar.formatter.set_useOffset(False)


def _range(low: float, high: float) -> str:
    """With more digits where it is narrow, as a shape is beside its distance from the camera."""
    digits = 3 + sum(0 < (high - low) * 10**extra < max(-low, high) for extra in range(1, 5))
    return f"{low:.{digits}g} to {high:.{digits}g}"


def _label(kind: Kind, name: str) -> str:
    description, units = kind.quantities[name]
    if units != "1" or name in ("zncc", "iterations"):
        return _with_unit(_LABELS.get(name, name), units)
    if name == "volumetric":
        return "change of volume / volume"
    length = _UNITS.get(kind.unit, kind.unit)
    return _with_unit(
        _LABELS.get(name, "strain") if name in kind.strain else description, length and f"{length}/{length}"
    )


def _with_unit(label: str, units: str) -> str:
    short = _UNITS.get(units, units).replace("$", r"\$")  # A file may state any unit, and Matplotlib reads formulae.
    return f"{label} ({short})" if short else label


def _legend(axes: Any, status: HostArray, left: float) -> None:
    from matplotlib.patches import Patch

    patches = [Patch(color=STATUS_COLOURS[kind], label=kind.label) for kind in Status if (status == int(kind)).any()]
    tight = {"borderaxespad": 0, "handlelength": 1, "handletextpad": 0.5}
    axes.legend(handles=patches, loc="upper left", bbox_to_anchor=(left, 1), fontsize=8, frameon=False, **tight)


def colours_of(name: str, arrays: dict[str, HostArray]) -> dict[str, Any]:
    """The colour map of a quantity and the values at its ends, as Matplotlib's options."""
    from matplotlib.colors import ListedColormap, Normalize

    values = arrays[name]
    if name == "status":
        return {"cmap": ListedColormap(STATUS_COLOURS[: len(Status)]), "norm": Normalize(-0.5, len(Status) - 0.5)}
    if name == "zncc" and (valid := arrays["status"] == int(Status.OK)).any():
        values = values[valid]  # Failed matches would squeeze all good ones into one colour.
    colours, low, high = colour_scale(name, *robust_range(values))
    return {"cmap": colours, "norm": Normalize(low, high)}


def colour_scale(name: str, low: float, high: float) -> tuple[str, float, float]:
    """Matplotlib's name for the colours that suit a quantity with this range, and the values at their ends."""
    if name == "angle":  # A direction and its opposite are the same.
        return "twilight", -math.pi / 2, math.pi / 2
    if min(-low, high) > _LEAST_OPPOSITE * (high - low) and name != "zncc":
        return "RdBu_r", -max(-low, high), max(-low, high)
    return "viridis", low, high


def robust_range(values: HostArray) -> tuple[float, float]:
    finite = values[np.isfinite(values)].astype(np.float64)
    if not finite.size:
        return 0.0, 1.0
    low, high = np.percentile(finite, _PERCENTILES, method="nearest")
    if low == high:
        low, high = finite.min(), finite.max()
    margin = 0 if low < high else 0.01 * abs(low) or 1e-3
    return float(low - margin), float(high + margin)
