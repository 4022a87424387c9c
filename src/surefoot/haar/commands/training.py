"""``surefoot haar train``: windows and backgrounds from files, and a checkpoint beside the cascade."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from surefoot import haar
from surefoot.haar.commands import loading, sources
from surefoot.haar.commands.outcomes import Outcome
from surefoot.haar.commands.sources import Item, Size, Sources
from surefoot.haar.models import check_window
from surefoot.haar.training import stages, trainer
from surefoot.haar.training.reports import StageReport
from surefoot.io import annotations, folders, mirrors
from surefoot.io.paths import destination
from surefoot.io.ranges import Range
from surefoot.runtime import host, progress
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import Error, InputError, OutOfMemoryError, warn
from surefoot.runtime.sizes import counted, format_bytes

_SQUEEZED = 1.5  # a change of proportions that no one means
_SCENE = 8  # windows across and down, from which a negative is more likely a whole scene


class Plan(NamedTuple):
    positives: Sources
    negatives: Sources
    backgrounds: Sources
    window: Size | None
    cascade: Path
    checkpoint: Path

    def sets(self) -> tuple[Sources, Sources, Sources]:
        return self.positives, self.negatives, self.backgrounds


class Samples(NamedTuple):
    positives: HostArray
    negatives: HostArray | None
    backgrounds: "Backgrounds | None"


class Backgrounds(Sequence[HostArray]):
    """Grey images that are read whenever they are asked for, so that memory does not grow with their number."""

    def __init__(self, items: Sequence[Item], value_range: Range | None) -> None:
        self._items, self._value_range = items, value_range

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return loading.to_grey(loading.load(self._items[int(index)], self._value_range))


def plan(
    positives: list[Path],
    negatives: list[Path],
    backgrounds: list[Path],
    output: Path,
    *,
    labels: Path | None,
    chosen: list[int],
    window: Size | None,
) -> Plan:
    """The files to read and to write. Nothing is changed on disk."""
    output = destination(output, suffixes=(".xml",))
    checkpoint = destination(f"{output}.checkpoint")
    mirrors.check_writable(output.parent, (), "-o")
    if bool(labels) != bool(chosen):
        raise InputError("--labels and --positive go together: pass both, as in --labels labels.gz --positive 0")
    if not (labels or negatives or backgrounds):
        raise InputError("there are no negatives: pass --backgrounds, --negatives, or --labels with --positive")
    if window:
        check_window(*window)
    sets = [
        sources.gather(paths, avoid=output, window=window, crop=paths is not backgrounds, must_exist=True)
        for paths in (positives, negatives, backgrounds)
    ]
    planned = Plan(sets[0], sets[1], sets[2], window, output, checkpoint)
    _check_unmarked(planned.backgrounds)
    _check_apart(planned)
    if labels:
        _split(planned, labels, chosen)
    return planned


def check_options(options: dict[str, Any]) -> None:
    """Before the samples are read, which may take long."""
    for name, value in options.items():
        trainer.checked(name, value, f"--{name.replace('_', '-')}")


def load(planned: Plan, value_range: Range | None, tell: Callable[[str], None]) -> Samples:
    """Every file is read before training starts, and all that are at fault are named."""
    items = [item for each in planned.sets() for item in each.items]
    everything = Sources(items=items)
    everything.passed_over.unreadable = [error for each in planned.sets() for error in each.passed_over.unreadable]
    outcome, window = Outcome(everything, tell), planned.window
    count, sizes = len(items) - len(planned.backgrounds.items), np.zeros((len(items), 2), np.int64)
    windows, first = None, items[0]
    with progress.bar() as report:
        for number, (item, pixels) in enumerate(loading.each(items, value_range)):
            report("reading", number, len(items))
            if isinstance(pixels, Error):
                outcome.fail(pixels)
                continue
            sizes[number] = pixels.shape[1::-1]
            if number >= count:
                continue
            grey = loading.to_window(pixels, window)
            if windows is None:
                windows, first = _room(count, grey, item), item
            if grey.shape != windows.shape[1:]:
                raise InputError(
                    f"{_called(first)} is {_size(windows[0])} and {_called(item)} is {_size(grey)}: pass --window WxH "
                    "to resize all samples, and give whole images without the object as --backgrounds"
                )
            windows[number] = grey
    outcome.require_all("nothing was trained")
    assert windows is not None
    split = len(planned.positives.items)
    _warn_of_resizing(sizes[:split], sizes[split:count], planned)
    backgrounds = Backgrounds(planned.backgrounds.items, value_range) if planned.backgrounds.items else None
    return Samples(windows[:split], windows[split:] if split < count else None, backgrounds)


def describe(samples: Samples) -> str:
    parts = zip(samples, ("positive", "negative", "background"), strict=True)
    told = ", ".join(counted(len(each), noun) for each, noun in parts if each is not None)
    return f"{told}; the window is {_size(samples.positives[0])}"


def run(
    planned: Plan, samples: Samples, options: dict[str, Any], on_stage: Callable[[StageReport], None]
) -> "haar.Cascade":
    given: dict[str, Any] = {"backgrounds": samples.backgrounds, "checkpoint": planned.checkpoint, "on_stage": on_stage}
    cascade = haar.train(samples.positives, samples.negatives, **given, **options)
    cascade.save(planned.cascade)
    with suppress(OSError):  # Only now, so that a full disk costs no stage.
        if stages.count(planned.checkpoint) <= len(cascade.stages):
            planned.checkpoint.unlink()
    return cascade


def _split(planned: Plan, path: Path, chosen: list[int]) -> None:
    labels, items = sources.read_labels(path, planned.positives), planned.positives.items
    known = np.unique(labels).tolist()
    if missing := [label for label in chosen if label not in known]:
        some = ", ".join(map(str, known[:12])) + (f" and {len(known) - 12:,} more" if len(known) > 12 else "")
        raise InputError(f"--positive is {missing[0]}, which no image in {path} has: choose from {some}")
    wanted = np.isin(labels, chosen).tolist()
    planned.positives.items = [item for item, positive in zip(items, wanted, strict=True) if positive]
    planned.negatives.items[:0] = [item for item, positive in zip(items, wanted, strict=True) if not positive]
    if not (planned.negatives.items or planned.backgrounds.items):
        raise InputError("--positive takes every label, which leaves no negatives: leave one out")


def _check_unmarked(backgrounds: Sources) -> None:
    for path in backgrounds.annotated:
        if marked := next((each for each in annotations.read(path, boxes=True) if len(each.boxes)), None):
            raise InputError(
                f"{path}, line {marked.line}, marks an object, but backgrounds must show none: list only images "
                "without it, or pass the file as --negatives to take its boxes"
            )


def _check_apart(planned: Plan) -> None:
    """A cascade that is shown its positives as negatives is trained all the same, and finds little."""

    def places(found: Sources) -> dict[tuple[str, Any], Item]:
        real = {path: os.path.realpath(path) for path in {item.path for item in found.items}}
        return {(real[item.path], item.box): item for item in found.items}

    positives = places(planned.positives)
    shown = {(path, None) for path, _ in positives} | positives.keys()
    for option, found in (("--negatives", planned.negatives), ("--backgrounds", planned.backgrounds)):
        if both := next((item for key, item in places(found).items() if key in shown), None):
            inside = any(folders.is_within(both.path, folder) for folder in found.named)
            cure = "move the positives out of that folder, whose sub-folders count too" if inside else "remove one"
            raise InputError(f"{both.path} is among both the positives and the {option}: {cure}")


def _room(count: int, grey: HostArray, item: Item) -> HostArray:
    try:
        check_window(*grey.shape[::-1])
    except InputError as error:
        raise InputError(f"{_called(item)} sets the size, but {error}; pass one such as --window 24x24") from None
    if (size := count * grey.size) > host.free_bytes(size):
        raise OutOfMemoryError(
            f"{count:,} windows of {_size(grey)} take {format_bytes(size)}, and {format_bytes(host.free_bytes())} is "
            "free: pass a smaller --window, or fewer samples"
        )
    return np.empty((count, *grey.shape), np.uint8)


def _warn_of_resizing(positives: HostArray, negatives: HostArray, planned: Plan) -> None:
    """Both hold each sample's width and height as it was read."""
    if planned.window is None:
        return
    width, height = planned.window
    shape = float(np.median(positives[:, 0] / positives[:, 1]))
    if not 1 / _SQUEEZED < shape * height / width < _SQUEEZED:
        warn(
            f"most positives are about {shape:.2g} times as wide as they are high, but --window is {width}x{height}, "
            "width first: the cascade finds only objects of the window's shape"
        )
    whole = np.array([not item.box for item in planned.negatives.items], bool)
    if whole.any() and (np.median(negatives[whole], axis=0) >= _SCENE * np.array(planned.window)).all():
        warn(
            f"each of the --negatives is shrunk to one window of {width}x{height}: if they are whole scenes, pass "
            "them as --backgrounds, which gives many windows of each"
        )


def _called(item: Item) -> str:
    return f"a box in {item.origin}" if item.box else str(item)


def _size(grey: HostArray) -> str:
    return f"{grey.shape[1]}x{grey.shape[0]}"
