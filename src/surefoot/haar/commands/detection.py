"""``surefoot haar detect``: a cascade run over files, into one table and a marked picture of each."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from surefoot import haar
from surefoot.haar.commands import loading, marking, reports, sources
from surefoot.haar.commands.outcomes import Outcome
from surefoot.haar.commands.sources import Item, Sources
from surefoot.io import folders, mirrors
from surefoot.io.outputs import write_image
from surefoot.io.paths import as_path, destination
from surefoot.io.ranges import Range
from surefoot.io.staging import atomic_write
from surefoot.runtime import progress, settings, tasks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import Error, InputError, OutOfMemoryError

_PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")


class Plan(NamedTuple):
    cascade: "haar.Cascade"
    sources: Sources
    table: Path
    pictures: list[Path]  # one for each item, or none
    picture: Path | None  # the one picture, or their folder


def plan(cascade: Path, given: list[Path], table: Path, picture: Path | None, *, draw: bool) -> Plan:
    """The files to read and to write. Nothing is changed on disk."""
    if picture and not draw:
        raise InputError("--picture and --no-picture exclude each other: pass one")
    table, picture = destination(table, suffixes=(".json", ".csv")), picture and as_path(picture)
    loaded = haar.Cascade.load(cascade)
    if picture and not folders.names_a_file(picture):
        folders.check_output(picture, map(folders.existing, given))
    found = sources.gather(given, avoid=picture or table, window=loaded.window, crop=False)
    found.items = list({(item.path, item.frame): item for item in found.items}.values())
    alone = len(found.items) == 1 and not any(map(folders.is_folder, found.named))
    if draw and alone and not picture:
        picture = Path(f"{table}.png")
    if not picture:
        return Plan(loaded, found, table, [], None)
    if not folders.names_a_file(picture):
        return Plan(loaded, found, table, _in_folder(found, picture), picture)
    if not alone:
        raise InputError(f"--picture names the file {picture}, but each image gets a picture of its own: name a folder")
    return Plan(loaded, found, table, [destination(picture, suffixes=_PICTURES)], picture)


class Found(NamedTuple):
    shape: tuple[int, ...]
    boxes: HostArray
    scores: HostArray
    undrawn: Error | None


def run(planned: Plan, options: dict[str, Any], value_range: Range | None, tell: Callable[[str], None]) -> Outcome:
    items, outcome = planned.sources.items, Outcome(planned.sources, tell)
    undrawn = None
    with settings.using(progress=False):
        planned.cascade.detect(np.zeros((1, 1), np.uint8), **options)  # A wrong option is refused once.
    form = reports.BoxesAsCsv if planned.table.suffix.lower() == ".csv" else reports.BoxesAsJson
    # The windows of an IDX or .vec file are in this process's memory, and too small to repay a task.
    here = any(isinstance(item.stack, np.ndarray) for item in items)
    pictures = map(tasks.path, planned.pictures) if planned.pictures else [None] * len(items)
    todo = list(zip((item._replace(path=tasks.path(item.path)) for item in items), pictures, strict=True))
    with (
        progress.bar() as report,
        settings.using(progress=len(items) == 1 and report),
        atomic_write(planned.table) as file,
    ):
        writer = form(file)
        results = tasks.by_batch(partial(_detect, planned.cascade, options, value_range), todo, here=here)
        for done, (item, found) in enumerate(zip(items, results, strict=True), start=1):
            report("detecting", done, len(items))
            if isinstance(found, Error):
                outcome.fail(found)
                writer.fail(item, found)
                continue
            writer.add(item, found.shape, found.boxes, found.scores)
            outcome.done, outcome.found = outcome.done + 1, outcome.found + len(found.boxes)
            if found.undrawn:
                tell(f"error: {found.undrawn}")
                undrawn = found.undrawn
        outcome.require_any()
        writer.close()
    if undrawn:
        raise Error(f"not every picture could be written, as listed above; the boxes are in {planned.table}")
    return outcome


def _detect(
    cascade: "haar.Cascade",
    options: dict[str, Any],
    value_range: Range | None,
    todo: Sequence[tuple[Item, Path | None]],
) -> Iterator[Found | Error]:
    loaded = loading.each((item for item, _ in todo), value_range)
    for (item, pixels), (_, picture) in zip(loaded, todo, strict=True):
        if isinstance(pixels, Error):
            yield pixels
            continue
        # An image of the cascade's own size is one window, which has no neighbours.
        alone: dict[str, Any] = {"min_neighbors": 0} if pixels.shape[1::-1] == cascade.window else {}
        try:
            boxes, scores = cascade.detect(pixels, scores=True, **alone | options)
        except (InputError, OutOfMemoryError) as error:
            yield type(error)(f"{item}: {error}")
        else:
            yield Found(pixels.shape, boxes, scores, _draw(picture, pixels, boxes) if picture else None)


def _draw(path: Path, pixels: HostArray, boxes: HostArray) -> Error | None:
    """A picture that cannot be written must not cost the table."""
    try:
        folders.create(path.parent)
        write_image(path, marking.marked(pixels, boxes))
    except Error as error:
        return error
    return None


def _in_folder(found: Sources, folder: Path) -> list[Path]:
    places = {item.path if item.frame is None else item.path / str(item.frame): item.place for item in found.items}
    pictures = [folder / name for name in mirrors.names(places, ".png").values()]
    parents = {path.parent for path in pictures}
    mirrors.check_places(parents, folder, found.named, "--picture")
    mirrors.check_writable(folder, parents, "--picture")
    return pictures
