"""``surefoot voxels convert``: from clouds, stacks and grids to grids, and from a grid to a dense array.

Messages are in the command's words.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from surefoot.io import clouds, folders, images, npy, outputs, tiff, volumes
from surefoot.io.paths import PathLike, destination, reading
from surefoot.runtime import boxes, checks, settings
from surefoot.runtime.errors import InputError
from surefoot.runtime.sizes import MiB
from surefoot.voxels import files, sparsifying, splatting
from surefoot.voxels.grid import Grid

GRID, CLOUD, STACK = "a file of grids", "a point cloud", "a stack"
DENSE_SUFFIXES = (".npy", ".tif", ".tiff")
WORLD_DIGITS = 10  # for millimetres in map coordinates

_SLAB_BYTES = 64 * MiB
_TAKES = {
    GRID: ("grid", "channel", "name", "compression"),
    CLOUD: ("voxel_size", "origin", "radius", "channel", "name", "compression"),
    STACK: ("spacing", "origin", "threshold", "background", "tolerance", "dtype", "name", "compression"),
}
_DENSE_TAKES = ("grid", "channel")

Row = tuple[str, str]  # of a report: a label, and its text


class Job(NamedTuple):
    source: Path
    kind: str
    output: Path
    options: dict[str, Any]  # only those that were given

    @property
    def dense(self) -> bool:
        return self.output.suffix.lower() in DENSE_SUFFIXES

    def given(self, *names: str) -> dict[str, Any]:
        return {name: self.options[name] for name in names if name in self.options}


def kind_of(source: Path) -> str:
    if folders.is_folder(source):
        return STACK
    with reading(source) as file:
        start, suffix = images.signature(file), source.suffix.lower()
        if start.startswith(npy.SIGNATURE):
            shape = npy.read_header(file).shape
            if len(shape) < 3 and shape[1:] != (3,):
                raise InputError(f"the array has shape {shape}; a point cloud is (count, 3), and a stack (z, y, x)")
            return CLOUD if len(shape) == 2 else STACK
        if start.startswith(tiff.SIGNATURES) or suffix in images.SUFFIXES:
            return STACK
        if suffix in (*files.SUFFIXES, *clouds.SUFFIXES):
            return GRID if suffix in files.SUFFIXES else CLOUD
        known = ", ".join((*files.SUFFIXES, *DENSE_SUFFIXES, *clouds.SUFFIXES))
        raise InputError(f"the name tells no format that is known; give a folder of slices, or one of {known}")


def plan(source: PathLike, output: PathLike, **options: Any) -> Job:
    """Check all that can be checked before the input is read. An option that is None was not given."""
    source, output = folders.existing(source), destination(output, suffixes=(*files.SUFFIXES, *DENSE_SUFFIXES))
    job = Job(source, kind_of(source), output, {name: value for name, value in options.items() if value is not None})
    if job.dense and job.kind != GRID:
        raise InputError(f"{source} is {job.kind}, and only a grid becomes a dense array: write a .vdb or .nvdb first")
    takes, subject = (_DENSE_TAKES, "a dense output") if job.dense else (_TAKES[job.kind], job.kind)
    if stray := [name for name in job.options if name not in takes]:
        raise InputError(f"{_typed(stray[:1])} does not apply to {subject}, which takes {_typed(takes)}")
    if job.kind == CLOUD and "voxel_size" not in job.options:
        raise InputError("a point cloud needs --voxel-size: 'surefoot voxels info' tells how far apart its points are")
    if "compression" in job.options:
        checks.choice("--compression", job.options["compression"], ("none", "zip", "blosc"))
    return job


def convert(job: Job, tell: Callable[[Row], None]) -> list[Grid]:
    """Write the output, and return the grids that went into it."""
    grids = {GRID: _from_grids, CLOUD: _from_cloud, STACK: _from_stack}[job.kind](job, tell)
    if job.dense:
        _write_dense(grids[0], job.output, tell)
    else:
        files.write(job.output, grids, **job.given("compression"))
    return grids


def numbers(values: Any, digits: int = 7) -> str:
    """One number or three; by default with the digits that float32 has."""
    told = [str(each) if isinstance(each, int) else f"{each + 0:.{digits}g}" for each in np.ravel(values).tolist()]
    return told[0] if len(told) == 1 else f"({', '.join(told)})"


def _typed(names: Sequence[str]) -> str:
    return ", ".join(f"--{name.replace('_', '-')}" for name in names)


def _from_cloud(job: Job, tell: Callable[[Row], None]) -> list[Grid]:
    points, attributes = clouds.read_cloud(job.source)
    for own in (splatting.COUNT, splatting.WEIGHT):
        if own in attributes and f"mean_{own}" not in attributes:
            attributes[f"mean_{own}"] = attributes.pop(own)
    first = splatting.WEIGHT if job.options.get("radius") else splatting.COUNT
    if "channel" in job.options:  # The first channel is always there. Naming only it leaves out all attributes.
        names = [checks.choice("--channel", name, [first, *attributes]) for name in job.options["channel"]]
        attributes = {name: attributes[name] for name in names if name != first}
    usable = np.count_nonzero(np.isfinite(points).all(axis=1))
    if not usable:
        raise InputError(f"{job.source} holds no point with finite coordinates: export it again")
    skipped = f"; {len(points) - usable:,} more are not finite, and were skipped" if usable < len(points) else ""
    tell(("Points", f"{usable:,}{skipped}"))
    return [splatting.from_points(points, attributes=attributes, **job.given("voxel_size", "origin", "radius", "name"))]


def _from_stack(job: Job, tell: Callable[[Row], None]) -> list[Grid]:
    volume = volumes.open_volume(job.source)
    if volume.shape[3:] not in ((), (3,)):
        raise InputError(f"{job.source} has the shape {volume.shape}: save it with no channels, or three")
    options = job.given("spacing", "origin", "threshold", "background", "tolerance", "dtype", "name")
    grid = sparsifying.from_dense(volume, **options)
    if stated := volume.spacing:
        tell(
            (
                "Spacing",
                f"as given; the input states {stated}" if "spacing" in options else f"{stated}, as the input states",
            )
        )
    elif "spacing" not in options:
        tell(("Spacing", "1, since the input states none; --spacing Z,Y,X sets it"))
    if not grid.active_count:
        tell(("Empty", "no voxel is active; 'surefoot voxels info' tells the range of the input's values"))
    return [grid]


def _from_grids(job: Job, tell: Callable[[Row], None]) -> list[Grid]:
    grids = files.read(job.source)
    if "grid" in job.options:
        grids = [_picked(grids, word) for word in dict.fromkeys(job.options["grid"])]
    if len(grids) > 1 and (job.dense or "name" in job.options):
        why = "a dense array holds one grid" if job.dense else "--name is for one grid"
        raise InputError(f"{why}, and there are {len(grids)} ({_listed(grids)}): pick one with --grid")
    for name in job.options.get("channel", ()):
        for grid in grids:
            if name not in grid.channels:
                raise InputError(
                    f"grid {grid.name!r} has no channel {name!r}: choose from {list(grid.channels)}, or another --grid"
                )
    if "channel" in job.options:
        grids = [grid[list(job.options["channel"])] for grid in grids]
    if job.dense and len(names := list(grids[0].channels)) > 1:
        raise InputError(f"a dense array holds one channel, and there are {names}: pick one with --channel")
    return [replace(grid, **job.given("name")) for grid in grids]


def _picked(grids: list[Grid], word: str) -> Grid:
    """By name, or else by number from 1."""
    found = [grid for grid in grids if grid.name == word]
    found = found or [grid for number, grid in enumerate(grids, start=1) if str(number) == word]
    if len(found) != 1:
        cause, cure = (f"{len(found)} grids are", "number") if found else ("no grid is", "name or number")
        raise InputError(f"{cause} called {word!r}: give --grid a {cure} from {_listed(grids)}")
    return found[0]


def _listed(grids: list[Grid]) -> str:
    return ", ".join(f"{number}: {grid.name!r}" for number, grid in enumerate(grids, start=1))


def _write_dense(grid: Grid, path: Path, tell: Callable[[Row], None]) -> None:
    if (bounds := grid.dense_bounds) is None:
        raise InputError(f"grid {grid.name!r} has no active voxel, so there is no array to write: pick another")
    low, high = np.array(bounds)
    channel, shape = grid.channel(), tuple((high - low + 1)[::-1].tolist())
    slab_bytes = min(_SLAB_BYTES, settings.current().memory or _SLAB_BYTES)
    with outputs.create(path, shape + channel.item, channel.dtype, "zyxc"[: 3 + len(channel.item)]) as target:
        for box in boxes.runs(boxes.whole(shape), max(slab_bytes // channel.background.nbytes, 1)):
            corners = low + np.array([(side.start, side.stop - 1) for side in box[::-1]]).T
            target[box + boxes.whole(channel.item)] = grid.to_dense(bounds=corners.tolist())
    # Neither format keeps these.
    tell(("Array", f"{target.shape} of {channel.dtype}, indexed [z, y, x]"))
    tell(("First voxel", f"{numbers(low)}, at {numbers(grid.transform.to_world(low), WORLD_DIGITS)} in the world"))
