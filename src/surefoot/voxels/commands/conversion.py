"""``convert`` and ``mesh``: to grids, to a dense array, and to a mesh."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.io import outputs
from surefoot.io.meshes import measures, reading, writing
from surefoot.io.meshes.polygons import Mesh
from surefoot.io.paths import PathLike, destination
from surefoot.io.spacing import MICRONS, Spacing
from surefoot.runtime import boxes, checks, settings
from surefoot.runtime.errors import InputError
from surefoot.runtime.sizes import MiB
from surefoot.voxels import files
from surefoot.voxels.commands import jobs, reports, sources
from surefoot.voxels.commands.jobs import DENSE_SUFFIXES, GRID, MESH, Job
from surefoot.voxels.commands.reports import WORLD_DIGITS, Tell, numbers, with_unit
from surefoot.voxels.contours.meshing import to_mesh
from surefoot.voxels.grid import Grid

_SLAB_BYTES = 64 * MiB
_OWN_UNITS = {".3mf": "millimetres", ".glb": "metres"}


def plan(source: PathLike, output: PathLike, options: Mapping[str, Any]) -> Job:
    target = destination(output, suffixes=(*files.SUFFIXES, *DENSE_SUFFIXES, *writing.SUFFIXES))
    suffix = target.suffix.lower()
    job = jobs.planned(source, target, options)
    if suffix in writing.SUFFIXES:
        jobs.refuse(job, "a mesh that is written", "name", "compression")
        if job.kind != MESH or job.given("origin", "kind", "half_width", "iso"):
            jobs.check_surface(job)
        return job
    if suffix in DENSE_SUFFIXES:
        if job.kind not in (GRID, MESH):
            cure = "write a .vdb or .nvdb first"
            raise InputError(f"{job.source} is {job.kind}, and only a grid or a mesh becomes a dense array: {cure}")
        jobs.refuse(job, "a dense output", "name", "compression")
    jobs.refuse(job, "an output that is no mesh", "iso")
    jobs.check_voxel_size(job)
    if "compression" in job.options:
        checks.choice("--compression", job.options["compression"], ("none", "zip", "blosc"))
    return job


def plan_mesh(source: PathLike, output: PathLike, options: Mapping[str, Any]) -> Job:
    job = jobs.planned(source, destination(output, suffixes=writing.SUFFIXES), options)
    jobs.check_surface(job)
    return job


def convert(job: Job, tell: Tell) -> None:
    if (suffix := job.output.suffix.lower()) in writing.SUFFIXES:
        _write_mesh(job, tell)
    elif suffix in DENSE_SUFFIXES:
        _write_dense(sources.only_grid(job, tell, "a dense array holds one grid"), job.output, tell)
    else:
        grids = sources.grids_of(job, tell)
        files.write(job.output, grids, **job.given("compression"))
        for row in (row for grid in grids for row in reports.outline(grid)):
            tell(row)


def _write_mesh(job: Job, tell: Tell) -> None:
    if job.kind == MESH and "voxel_size" not in job.options:
        mesh, unit = reading.read_model(job.source)
    else:
        grid = sources.only_grid(job, tell, "a mesh is made of one grid")
        mesh, unit = Mesh(*to_mesh(grid, iso=sources.iso_of(job, grid))), grid.metadata.get("unit")
        if not len(mesh.faces):
            raise sources.nothing_inside(job)
    unit = job.options.get("unit", unit)
    known = isinstance(unit, str) and unit in MICRONS
    writing.write_mesh(job.output, *mesh, unit=unit if known else None)
    low, high = measures.box_of(mesh)
    tell(("Mesh", f"{len(mesh.faces):,} triangles, {with_unit(numbers(high - low, 5), unit)} in size"))
    if job.kind != MESH or "voxel_size" in job.options:  # It is then closed.
        tell(("Volume", with_unit(numbers(measures.measure(mesh).volume, 6), unit, "³")))
    if own := _OWN_UNITS.get(job.output.suffix.lower()):
        how = "to which the mesh was scaled" if known else "and the numbers were kept; --unit says what they are"
        tell(("Unit", f"the format has {own}, {how}"))


def _write_dense(grid: Grid, path: Path, tell: Tell) -> None:
    if len(names := list(grid.channels)) > 1:
        raise InputError(f"a dense array holds one channel, and there are {names}: pick one with --channel")
    if (bounds := grid.dense_bounds) is None:
        raise InputError(f"grid {grid.name!r} has no active voxel, so there is no array to write: pick another")
    low, high = np.array(bounds)
    channel, shape = grid.channel(), tuple((high - low + 1)[::-1].tolist())
    slab_bytes = min(_SLAB_BYTES, settings.current().memory or _SLAB_BYTES)
    spacing = Spacing(tuple(grid.transform.voxel_size[::-1].tolist()), str(grid.metadata.get("unit", "")))
    scaled = outputs.Scaled(path, None if spacing == ((1, 1, 1), "") else spacing)
    with outputs.create(scaled, shape + channel.item, channel.dtype, "zyxc"[: 3 + len(channel.item)]) as target:
        for box in boxes.runs(boxes.whole(shape), max(slab_bytes // channel.background.nbytes, 1)):
            corners = low + np.array([(side.start, side.stop - 1) for side in box[::-1]]).T
            target[box + boxes.whole(channel.item)] = grid.to_dense(bounds=corners.tolist())
    # Neither format keeps these.
    tell(("Array", f"{target.shape} of {channel.dtype}, indexed [z, y, x]"))
    tell(("First voxel", f"{numbers(low)}, at {numbers(grid.transform.to_world(low), WORLD_DIGITS)} in the world"))
