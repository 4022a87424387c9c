"""The report of a test, as one HTML file."""

import html
import json
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

from surefoot.dic.gauges import readings
from surefoot.dic.gauges.kinds import AnySeries, check_series
from surefoot.dic.reports.counting import counted
from surefoot.io.paths import PathLike, destination, spare
from surefoot.io.staging import atomic_write
from surefoot.runtime.errors import warn

SUFFIXES = (".html", ".htm")

_SCRIPTS = ("unpack", "state", "cells", "map", "tip", "surface", "drawing", "charts", "controls")
# In bytes of the page, which stays under 30 MB.
_ROOM = 29_000_000
_FIRST_PICTURE, _LATER_PICTURES, _LEAST_FRAMES = 1_500_000, 6_000_000, 4_000_000
_FIRST_SIDE, _LATER_SIDE = 3000, 1200  # pixels of a picture, at most


def report(series: AnySeries, path: PathLike) -> None:
    """Write a test as one HTML file, which works offline and stays under 30 MB.

    It has a map of each quantity in each frame, the curves of the gauges and the load that the series' settings name,
    and tools to draw a region or an extensometer. A stereo test has a 3D view too. The maps of a large test are thinned
    out, and the page says so. If the load log cannot be used, there is a warning, and a notice in place of its curve.

    Parameters
    ----------
    series : Series or StereoSeries
        From `track`, `stereo` or `load`. One frame is enough to draw on.
    path : str or Path
        Ends in ``.html``. A file that is there is replaced, whole or not at all.

    Examples
    --------
    >>> sf.dic.report(sf.dic.load("test.h5"), "test.html")  # doctest: +SKIP
    """
    check_series(series)
    target = destination(path, suffixes=SUFFIXES)
    spare([target], series.header.inputs)
    found, problem = (
        readings.available(series) if len(series) > 1 else (readings.Readings(series, {}, {}, {}, {}, None), "")
    )
    write(found, target, problem)
    if problem:
        warn(f"{target} has no stress-strain curve: {problem}")


def write(found: readings.Readings, target: Path, log_problem: str = "") -> None:
    from surefoot.dic.reports import contents, packing, thinning
    from surefoot.dic.reports.charts import Charts

    series = found.series
    parts = {
        "title": html.escape(target.stem),
        "style": _source("page.css"),
        "script": "\n".join(_source(f"{name}.js") for name in _SCRIPTS),
        "plotly": (resources.files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
    }
    charts = Charts(found, log_problem)
    parts["curves"] = packing.packed_json(contents.of_every_frame(series, charts))
    room = _ROOM - sum(len(part.encode()) for part in parts.values()) - _FIRST_PICTURE
    kept = thinning.thinned(series, max(room - _LATER_PICTURES, _LEAST_FRAMES), charts.profiles)
    frames = list(kept.frames.values())
    _add_pictures(series, kept.frames, room - len(json.dumps(frames)) - thinning.size_of(kept.shape))
    parts |= {
        "test": packing.packed_json(contents.of_maps(series, kept)),
        "frames": json.dumps(frames),
    }
    with atomic_write(target) as file:
        file.write(Template(_source("page.html")).substitute(parts).encode(errors="replace"))


def _add_pictures(series: AnySeries, frames: dict[int, dict[str, Any]], room: int) -> None:
    """The first is for drawing on. The others share the `room` that the maps have left."""
    from surefoot.dic.reports.packing import as_text
    from surefoot.dic.reports.pictures import Pictures, as_jpeg

    pictures = Pictures(series)
    later = _LATER_SIDE, min(max(room, 0), 2 * _LATER_PICTURES) // len(frames)
    for index, frame in counted("packing the pictures", list(frames.items())):
        side, share = later if index else (_FIRST_SIDE, _FIRST_PICTURE)
        if (shades := pictures.shades(index)) is not None:
            frame["picture"] = as_text(as_jpeg(shades, side, share * 3 // 4 + 1))


def _source(name: str) -> str:
    return (resources.files(__package__) / "page" / name).read_text("utf-8")
