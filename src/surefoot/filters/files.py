"""Filtering files and folders: what is read, what is written, and what is refused beforehand."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from surefoot.io import bitmaps, calibration, folders, spacing, trees, zarrs
from surefoot.io.images import SUFFIXES, read_image
from surefoot.io.outputs import Scaled
from surefoot.io.paths import as_path, destination
from surefoot.io.volumes import is_stack, open_volume
from surefoot.runtime import progress, settings, tasks
from surefoot.runtime.errors import Error, InputError, OutOfMemoryError, warn

Filter: TypeAlias = "partial[Any]"  # with its options bound; takes an image, `axes` and `out`

FORMATS = tuple(suffix.lstrip(".") for suffix in SUFFIXES)
_LOSSY = (".jpg", ".jpeg")


class Plan(NamedTuple):
    inputs: list[Path]
    outputs: list[Path]  # one, or with a `folder` one for each input
    passed_over: trees.Tree
    folder: Path | None = None

    def without(self, outputs: set[Path]) -> "Plan":
        left = {source: to for source, to in zip(self.inputs, self.outputs, strict=True) if to not in outputs}
        return self._replace(inputs=list(left), outputs=list(left.values()))


def plan(sources: Sequence[Path], output: Path, *, volume: bool, each: bool, ending: str | None) -> Plan:
    """The files to read and to write. Nothing is changed on disk."""
    named, output = folders.distinct(sources), as_path(output)
    source = named[0]
    if volume and each:
        raise InputError("--volume and --each exclude each other: pass one")
    if len(sources) > 1 and not each:
        raise InputError("several sources are named: pass --each to filter each alone, or name a volume's folder")
    is_folder = source.is_dir() and not zarrs.is_store(source)
    if not (volume or each) and (is_folder or is_stack(source)):
        raise InputError(
            f"{source} is a {'folder' if is_folder else 'stack'} of images: pass --each to filter each alone, "
            "or --volume to filter them as the slices of a volume, in depth too"
        )
    # A shell's * may bring one file or many, so the output tells which is meant.
    to_folder = not (zarrs.is_named(output) or folders.names_a_file(output))
    if each and (is_folder or len(sources) > 1 or to_folder):
        return _plan_folder(named, output, ending)
    if ending:
        raise InputError(
            f"--format is for a folder with --each: leave it out, since the name {output} tells the format"
        )
    output = zarrs.destination(output) if zarrs.is_named(output) else destination(output, suffixes=(*SUFFIXES, ".zarr"))
    if not is_folder:
        return Plan([source], [output], trees.Tree())
    folders.check_apart(source, output)
    return Plan(folders.list_slices(source), [output], trees.Tree())


def filter_file(apply: Filter, source: Path, output: Path, *, volume: bool) -> None:
    """One image, a stack of them, or a volume, which may be a folder."""
    if volume or is_stack(source):
        stack = open_volume(source)
        if volume and len(stack) == 1:
            raise InputError(f"{source} holds one image, of shape {stack.shape[1:]}: leave out --volume")
        axes = ("zyxc" if volume else "nyxc")[: stack.ndim]
        apply(stack, axes=axes, out=_scaled(apply, stack.files, output, axes))
    else:
        apply(read_image(source), out=_scaled(apply, [source], output, "yx"))


def _scaled(apply: Filter, sources: Sequence[Path], output: Path, axes: str) -> Scaled:
    """The output, with the spacing and the calibration that the input states."""
    if zarrs.is_store(sources[0]):
        return Scaled(output)
    try:
        stated = spacing.stated_in(sources[0])
    except InputError:  # The pixels are sound.
        stated = None
        warn(f"the description in {sources[0]} is damaged, so the output has no spacing")
    try:
        line = calibration.read(sources[0])
        alike = all(calibration.read(path) == line for path in sources[1:])
    except InputError:  # It is a curve, which no filter preserves.
        line, alike = calibration.NONE, False
    if alike and line == calibration.NONE:
        return Scaled(output, stated)
    if alike and output.suffix.lower() in (".tif", ".tiff"):
        return Scaled(output, stated, (line[0] * _gain(apply, axes.rstrip("c")) + 0, line[1]))
    cure = "write a .tif to keep it" if alike else "convert the input to 32-bit in ImageJ first"
    warn(f"the output has the stored numbers, without ImageJ's calibration of them: {cure}")
    return Scaled(output, stated)


def _gain(apply: Filter, axes: str) -> float:
    """What becomes of a constant that is added to an image: 1 for a blur, 0 for a derivative, and more for a sum."""
    options = {key: value for key, value in apply.keywords.items() if key not in ("border", "value", "dtype")}
    with settings.using(progress=False):
        result = apply.func(np.ones([1] * len(axes), np.float32), axes=axes, border="replicate", **options)
    return round(float(f"{result.item():.6g}"), 6)


def filter_folder(apply: Filter, planned: Plan) -> Iterator[Error]:
    """Filter every input, and yield what is wrong with each that fails. A fault of the disk or the device ends it."""
    assert planned.folder is not None
    _check_formats(apply, planned.outputs)
    folders.create(planned.folder)
    pairs = [(tasks.path(source), tasks.path(to)) for source, to in zip(planned.inputs, planned.outputs, strict=True)]
    with progress.bar() as report:
        report("filtering images", 0, len(pairs))
        faults = tasks.by_batch(partial(_faults, apply), pairs)
        yield from filter(None, progress.counted(report, "filtering images", faults, len(pairs)))


def _faults(apply: Filter, pairs: Sequence[tuple[Path, Path]]) -> Iterator[Error | None]:
    for source, output in pairs:
        try:
            with settings.using(progress=False):
                filter_file(apply, source, output, volume=False)
        except (InputError, OutOfMemoryError) as error:
            yield error if str(source) in str(error) else type(error)(f"{source}: {error}")
        else:
            yield None


def _plan_folder(named: list[Path], folder: Path, ending: str | None) -> Plan:
    suffix = ending and f".{ending.lower().lstrip('.')}"
    if suffix and suffix not in SUFFIXES:
        raise InputError(f"--format is {ending!r}: choose from {', '.join(FORMATS)}")
    folders.check_output(folder, named)
    inputs, passed_over = _gather(named, folder)
    if not suffix and (odd := next((path for path in inputs if path.suffix.lower() not in SUFFIXES), None)):
        raise InputError(f"{odd} is of a kind that is not written: leave it out, or for an image pass --format")
    if not suffix and (lossy := next((path for path in inputs if path.suffix.lower() in _LOSSY), None)):
        raise InputError(
            f"{lossy} would be saved as JPEG again, which loses detail: "
            "pass --format png or --format tif, or --format jpg to accept the loss"
        )
    outputs = [folder / (path.stem + (suffix or path.suffix)) for path in inputs]
    taken: dict[str, Path] = {}
    for path, output in zip(inputs, outputs, strict=True):
        if (other := taken.setdefault(folders.folded(output.name), path)) is not path:
            raise InputError(f"{other} and {path} would both become {output}: rename one")
        if folder.is_dir():
            destination(output)
    return Plan(inputs, outputs, passed_over, folder)


def _gather(named: list[Path], output: Path) -> tuple[list[Path], trees.Tree]:
    inputs, passed_over, known = [], trees.Tree(), set(map(os.path.realpath, (output, *named)))
    for source in named:
        if zarrs.is_store(source):
            raise InputError(f"{source} is a Zarr array: name it alone, and a .tif, .npy or .zarr for its output")
        if not source.is_dir():
            inputs.append(source)
            continue
        inputs += (images := folders.list_images(source))
        rest = sorted({source / entry.name for entry in folders.entries(source)}.difference(images))
        passed_over.others += [path for path in rest if not folders.is_folder(path)]
        passed_over.unentered += [
            path for path in rest if folders.is_folder(path) and os.path.realpath(path) not in known
        ]
    return list(dict.fromkeys(inputs)), passed_over


def _check_formats(apply: Filter, outputs: list[Path]) -> None:
    """Refuse once what would fail for every image: a wrong option, or a type of result that a format cannot hold."""
    given, result = _try_types(apply)
    for output in outputs:
        suffix = output.suffix.lower()
        if result != given and suffix in bitmaps.SUFFIXES and result.name not in bitmaps.types(suffix):
            raise InputError(f"the result is {result}, which {output} cannot hold: pass --format tif")


def _try_types(apply: Filter) -> tuple[np.dtype, np.dtype]:
    """The first type of image that the options suit (a border of 1000 does not suit uint8), and its result's."""
    failures = []
    for dtype in map(np.dtype, ("uint8", "uint16", "float32")):
        try:
            with settings.using(progress=False):
                return dtype, apply(np.zeros((0, 0), dtype)).dtype
        except InputError as error:
            failures.append(error)
    raise failures[0]
