"""``surefoot haar features``: the strong features of files, counted, and if asked written out."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from surefoot import haar
from surefoot.haar.commands import loading, reports, sources
from surefoot.haar.commands.outcomes import Outcome
from surefoot.haar.commands.sources import Size, Sources
from surefoot.haar.strong.finding import MOST_PIXELS, check_size
from surefoot.io import folders
from surefoot.io.paths import as_path, destination
from surefoot.io.ranges import Range
from surefoot.io.staging import together
from surefoot.runtime import progress, settings
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import Error, InputError, warn
from surefoot.runtime.sizes import MiB

_BATCH_BYTES = 4 * MiB  # of pixels: thousands of windows, which fill a GPU
_FEATURES_AT_ONCE = 2**20
_MANY_PIXELS = 2**17  # An image of so many has as many boxes as 47,000 of 28 × 28.

Writer = reports.FeaturesAsCsv | reports.FeaturesAsNpy


class Plan(NamedTuple):
    sources: Sources
    labels: HostArray | None
    window: Size | None
    counts: Path
    features: Path | None

    def outputs(self) -> list[Path]:
        return [self.counts, *filter(None, [self.features])]


def plan(given: list[Path], counts: Path, features: Path | None, labels: Path | None, window: Size | None) -> Plan:
    """The files to read and to write. Nothing is changed on disk."""
    if as_path(counts).suffix.lower() == ".npy":
        raise InputError(f"-o names the table of counts, which is a .csv: pass --all {counts} beside it")
    counts = destination(counts, suffixes=(".csv",))
    if features:
        features = destination(features, suffixes=(".npy", ".csv"))
        if folders.folded(str(features.resolve())) == folders.folded(str(counts.resolve())):
            raise InputError(f"-o and --all both name {counts}: give each a name of its own")
    if window:
        check_size("--window is", *window, "give a smaller one")
    found = sources.gather(given, avoid=counts, window=window, crop=True)
    return Plan(found, sources.read_labels(labels, found) if labels else None, window, counts, features)


def run(planned: Plan, options: dict[str, Any], value_range: Range | None, tell: Callable[[str], None]) -> Outcome:
    """An image's number is its place among all the sources, so one that fails renumbers no other."""
    items, outcome = planned.sources.items, Outcome(planned.sources, tell)
    boxed = any(item.box for item in items)
    with ExitStack() as stack:
        stack.enter_context(settings.using(progress=False))
        report = stack.enter_context(progress.bar())
        dtype = haar.find_features(np.zeros((0, 1, 1), np.uint8), **options).dtype  # It also tries the options.
        batch = stack.enter_context(together())
        table, writer = stack.enter_context(batch.write(planned.counts)), None
        if planned.features:
            form = reports.FeaturesAsNpy if planned.features.suffix.lower() == ".npy" else reports.FeaturesAsCsv
            writer = form(stack.enter_context(batch.write(planned.features)), dtype, haar.STRONG_KINDS)
        labelled = planned.labels is not None
        reports.write_header(table, ["image", "file", "frame", *reports.BOX * boxed, *["label"] * labelled, "count"])
        for numbers, images in _batches(planned, value_range, outcome):
            with settings.using(progress=partial(_report, report, numbers, len(items))):
                counts = _count(numbers, images[..., None], options, writer)
            if isinstance(counts, Error):
                for number in numbers:
                    outcome.fail(type(counts)(f"{items[number]}: {counts}"))
                continue
            reports.write_rows(table, (_row(planned, *pair, boxed) for pair in zip(numbers, counts, strict=True)))
            outcome.done, outcome.found = outcome.done + len(numbers), outcome.found + sum(counts)
        outcome.require_any()
        if writer:
            writer.close()
    return outcome


def _batches(planned: Plan, value_range: Range | None, outcome: Outcome) -> Iterator[tuple[list[int], HostArray]]:
    """Runs of grey images of one size, with their numbers."""
    numbers: list[int] = []
    images: list[HostArray] = []
    for number, (_, pixels) in enumerate(loading.each(planned.sources.items, value_range)):
        if isinstance(pixels, Error):
            outcome.fail(pixels)
            continue
        grey = loading.to_window(pixels, planned.window)
        if _MANY_PIXELS < grey.size <= MOST_PIXELS:
            warn(
                f"the search takes long on images of {grey.shape[1]}x{grey.shape[0]}, since its work grows as the "
                "pixels squared: --window WxH resizes every image"
            )
        if images and (grey.shape != images[0].shape or len(images) * grey.size >= _BATCH_BYTES):
            yield numbers, np.stack(images)
            numbers, images = [], []
        numbers.append(number)
        images.append(grey)
    if images:
        yield numbers, np.stack(images)


def _report(report: settings.Progress, numbers: list[int], images: int, stage: str, done: int, total: int) -> None:
    """A batch's progress, as a part of the whole run's."""
    report(stage, numbers[0] * total + len(numbers) * done, images * total)


def _count(numbers: list[int], images: HostArray, options: dict[str, Any], writer: Writer | None) -> list[int] | Error:
    """An error is returned only while nothing of these images has been written."""
    counts = np.zeros(len(images), np.int64)
    try:
        if writer is None:
            return haar.count_features(images, **options).tolist()
        for found in haar.iter_features(images, size=_FEATURES_AT_ONCE, **options):
            counts += np.bincount(found["image"], minlength=len(images))
            found["image"] = np.array(numbers)[found["image"]]
            writer.add(found)
    except InputError as error:
        if counts.any():
            raise
        return InputError(f"{error}; --window WxH resizes every image")
    return counts.tolist()


def _row(planned: Plan, number: int, count: int, boxed: bool) -> list[str | int]:
    item = planned.sources.items[number]
    box: list[str | int] = [*(item.box or [""] * len(reports.BOX))] if boxed else []
    label = [] if planned.labels is None else [int(planned.labels[number])]
    return [number, *reports.cells(item), *box, *label, count]
