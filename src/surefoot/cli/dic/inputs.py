"""From what was typed to frames, settings and results."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import surefoot as sf

if TYPE_CHECKING:
    from surefoot.dic import Series, Settings
    from surefoot.io import Frames


def frames_in(paths: list[Path]) -> "Frames":
    from surefoot.io.frames import open_typed

    return open_typed(paths)


def settings_of(
    file: Path | None, rectangle: tuple[int, int, int, int] | None = None, mask: Path | None = None, **options: Any
) -> "Settings":
    """The file's, with the options that were given over them."""
    settings = sf.dic.Settings.from_file(file) if file else sf.dic.Settings()
    given = {name: value for name, value in options.items() if value is not None}
    if rectangle or mask:
        region = settings.region or sf.dic.Region()
        region = replace(region, rectangles=(rectangle,), polygons=()) if rectangle else region
        given["region"] = replace(region, mask=mask or region.mask)
    if "frame_rate" in given:
        given["times"] = None
    return replace(settings, **given)


def series_in(result: Path, settings: Path | None) -> "Series":
    if not result.expanduser().exists() and is_unfinished(result):
        raise sf.InputError(f"{result} is not finished: run its 'surefoot dic track' command again, which resumes")
    if not isinstance(series := sf.dic.load(result), sf.dic.Series):
        raise sf.InputError(f"{result} holds one pair of images: give the result of 'surefoot dic track'")
    return series.with_settings(settings) if settings else series


def is_unfinished(result: Path) -> bool:
    from surefoot.dic.sequences.journal import folder_of
    from surefoot.io.folders import is_folder

    return is_folder(folder_of(result.expanduser().resolve()))
