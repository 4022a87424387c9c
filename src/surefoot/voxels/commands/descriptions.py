"""``info``: what a file holds, and what helps to choose the options for converting it."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from surefoot.io import clouds, folders, volumes
from surefoot.io.meshes import measures, reading
from surefoot.io.paths import PathLike
from surefoot.runtime.sizes import format_bytes
from surefoot.voxels import files, summaries
from surefoot.voxels.commands import guesses, jobs
from surefoot.voxels.commands.reports import WORLD_DIGITS, Row, numbers, outline, with_unit
from surefoot.voxels.grid import Grid

Section = tuple[str, list[Row]]  # a heading, and its rows

_PERCENTILES = (1, 10, 50, 90, 99)


def describe(path: PathLike) -> Iterator[Section]:
    source = folders.existing(path)
    kind = jobs.kind_of(source)
    if kind == jobs.GRID:
        grids = files.read(source)
        for number, grid in enumerate(grids, start=1):
            yield f"{source}: grid {number} of {len(grids)}", [*outline(grid), *_contents(grid)]
    else:
        yield f"{source}: {kind}", list({jobs.CLOUD: _cloud, jobs.STACK: _stack, jobs.MESH: _mesh}[kind](source))
    if kind == jobs.MESH and source.suffix.lower() == ".ply":
        yield f"{source}: its vertices, as {jobs.CLOUD}", list(_cloud(source))


def _contents(grid: Grid) -> Iterator[Row]:
    yield "Origin", numbers(grid.transform.origin, WORLD_DIGITS)
    yield "Kind", grid.kind.replace("_", " ")
    if grid.threshold is not None:
        yield "Threshold", numbers(grid.threshold)
    for name, channel in grid.channels.items():
        found = summaries.statistics(grid[name])
        span = f"{numbers(found.min)} to {numbers(found.max)}" if found.count else "none"
        yield (
            "Range",
            f"{f'{name}: ' if len(grid.channels) > 1 else ''}{span}; background {numbers(channel.background)}",
        )
    yield "Leaves", f"{grid.leaf_count:,}"
    yield "Tiles", f"{grid.tile_count:,}"
    yield "Memory", format_bytes(grid.nbytes)


def _cloud(source: Path) -> Iterator[Row]:
    points, attributes = clouds.read_cloud(source)
    finite = points[np.isfinite(points).all(axis=1)]
    yield (
        "Points",
        f"{len(points):,}" + (f", of which {lost:,} not finite" if (lost := len(points) - len(finite)) else ""),
    )
    yield "Attributes", ", ".join(attributes) or "none"
    if len(finite):
        low, high = (np.array([end(column) for column in finite.T], np.float64) for end in (np.min, np.max))
        digits = WORLD_DIGITS if points.dtype == np.float64 else 7  # as many as float32 has
        yield "Bounds", f"{numbers(low, digits)} to {numbers(high, digits)}"
        if gap := guesses.gap_in(finite):
            yield (
                "Neighbours",
                f"about {gap:.2g} apart; for a surface without holes, try --voxel-size {guesses.size_for_gap(gap):g}",
            )


def _mesh(source: Path) -> Iterator[Row]:
    mesh, unit = reading.read_model(source)
    (low, high), size, (holes, clashes) = measures.box_of(mesh), measures.measure(mesh), measures.faulty_edges(mesh)
    yield "Triangles", f"{len(mesh.faces):,}"
    yield "Vertices", f"{len(mesh.vertices):,}"
    yield "Unit", unit or "not stated"
    digits = 7 if np.abs([low, high]).max() < 100 * np.max(high - low) else WORLD_DIGITS
    yield "Bounds", f"{numbers(low, digits)} to {numbers(high, digits)}"
    yield "Closed", f"no, {holes:,} edges border holes" if holes else "yes"
    if clashes:
        yield "Flipped faces", f"along {clashes:,} edges"
    yield "Area", with_unit(numbers(size.area), unit, "²")
    if not holes and not clashes:
        inverted = "; the faces point inwards" if size.volume < 0 else ""
        yield "Volume", with_unit(numbers(abs(size.volume)), unit, "³") + inverted
    side = guesses.size_for_mesh(low, high)
    yield "Voxel size", f"try --voxel-size {side:g}, for {np.max(high - low) / side:.0f} voxels along the longest side"


def _stack(source: Path) -> Iterator[Row]:
    volume = volumes.open_volume(source).calibrated()
    yield "Array", f"{volume.shape} of {volume.dtype}, indexed [z, y, x]"
    yield "Memory", format_bytes(math.prod(volume.shape) * volume.dtype.itemsize)
    yield "Spacing", str(volume.spacing or "not stated")
    sample = guesses.sample_of(volume)
    values = sample[np.isfinite(sample)].astype(np.float64)
    if sample.shape != volume.shape:
        yield "Sample", f"{math.prod(sample.shape[:3]):,} voxels of {len(sample)} slices, for the figures below"
    if len(values):
        yield "Range", f"{numbers(values.min())} to {numbers(values.max())}; {np.mean(values == 0):.1%} are 0"
        levels = np.percentile(values, _PERCENTILES, method="nearest")
        yield (
            "Percentiles",
            ", ".join(f"{rank}%: {numbers(level)}" for rank, level in zip(_PERCENTILES, levels, strict=True)),
        )
        if (threshold := guesses.threshold_for(sample)) is not None:
            yield "Threshold", f"about {threshold:g} parts dark from bright, by Otsu's method"
