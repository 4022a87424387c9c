"""From what was typed to frames, settings and results."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import surefoot as sf

if TYPE_CHECKING:
    from surefoot.dic import Series, Settings
    from surefoot.io import Frames


def frames_in(paths: list[Path]) -> "Frames":
    """Several paths are what a shell made of a glob, and are taken as the quoted glob would be."""
    from surefoot.io import counters, folders, frames, volumes
    from surefoot.io.paths import as_path

    images = [path for path in paths if path.name.lower().endswith(frames.SUFFIXES)]
    if len(paths) == 1:
        lone = images and as_path(paths[0]).is_file() and not volumes.is_stack(paths[0])
        return frames.open_frames(paths if lone else paths[0])
    if not images:
        raise sf.InputError(f"{paths[0]} to {paths[-1]} are no images: name one folder, stack or video at a time")
    found = frames.open_frames(sorted(map(folders.existing, images), key=lambda path: folders.natural(str(path))))
    try:
        counters.of_series(found.names)
    except sf.InputError as error:
        raise sf.InputError(f"cannot read the list of files as frames: {error}") from None
    return found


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


def files_named_in(settings: "Settings") -> Iterator[Path | None]:
    yield from (region.mask for region in (settings.region, *(area.region for area in settings.areas)) if region)
    yield settings.load.file if settings.load else None
