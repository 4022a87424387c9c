"""Grids from any input."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from surefoot.io import clouds, volumes
from surefoot.io.meshes import measures, reading
from surefoot.runtime import checks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError
from surefoot.voxels import files, sparsifying, splatting, surfaces
from surefoot.voxels.cells import LIMIT
from surefoot.voxels.commands import guesses, reports
from surefoot.voxels.commands.jobs import CLOUD, GRID, MESH, STACK, Job, kind_of
from surefoot.voxels.commands.reports import Tell
from surefoot.voxels.contours.measuring import area
from surefoot.voxels.distances.voxelizing import NO_INSIDE, from_mesh
from surefoot.voxels.grid import Grid

_OCCUPIED = 0.5  # the count, or the weight, at a cloud's surface
_SHEET = 0.6  # A mesh is a sheet if its opening has this share of its area. A hemisphere's has 0.5.
_ENCLOSING = 0.5  # An open mesh whose solid has less than this share of its area is mostly sheets.


def grids_of(job: Job, tell: Tell) -> list[Grid]:
    grids = {GRID: _from_grids, CLOUD: _from_cloud, STACK: _from_stack, MESH: _from_mesh}[job.kind](job, tell)
    return [replace(grid, metadata={**grid.metadata, **job.given("unit")}) for grid in grids]


def only_grid(job: Job, tell: Tell, why: str) -> Grid:
    """`why` says what takes only one."""
    if len(grids := grids_of(job, tell)) > 1:
        raise InputError(f"{why}, and there are {len(grids)} ({_listed(grids)}): pick one with --grid")
    if not grids:
        raise InputError(f"{job.source} holds no grid: export it again")
    for row in reports.outline(grids[0]):
        tell(row)
    return grids[0]


def iso_of(job: Job, grid: Grid) -> float | None:
    """The value at the surface, unless the grid knows it."""
    if "iso" in job.options or surfaces.has_surface(grid):
        return job.options.get("iso")
    if splatting.is_of_points(grid):
        return _OCCUPIED
    raise InputError(
        f"grid {grid.name!r} is no level set and has no threshold: give the value at its surface as --iso; "
        "'surefoot voxels info' tells its range"
    )


def nothing_inside(job: Job) -> InputError:
    cures = {
        MESH: "for a sheet or thin walls, pass --kind shell or a smaller --voxel-size",
        STACK: "lower --threshold; 'surefoot voxels info' tells the range of its values",
    }
    return InputError(f"nothing in {job.source} is inside the surface: {cures.get(job.kind, 'give another --iso')}")


def _placement(job: Job, size: float, point: HostArray) -> dict[str, Any]:
    """Where no grid is saved its indices do not matter, so map coordinates need no --origin."""
    options = {"voxel_size": size} | job.given("voxel_size", "origin")
    sides = np.asarray(options["voxel_size"])
    saved = job.output.suffix.lower() in files.SUFFIXES
    if not saved and (sides >= 1e-30).all() and (np.abs(point) > LIMIT / 2 * sides).any():
        options.setdefault("origin", np.rint(point / sides) * sides)
    return options


def _from_cloud(job: Job, tell: Tell) -> list[Grid]:
    if kind_of(job.source) == MESH and job.source.suffix.lower() != ".ply":
        points, attributes = reading.read_mesh(job.source).vertices, dict[str, HostArray]()
    else:
        points, attributes = clouds.read_cloud(job.source)
    for own in (splatting.COUNT, splatting.WEIGHT):
        if own in attributes and f"mean_{own}" not in attributes:
            attributes[f"mean_{own}"] = attributes.pop(own)
    first = splatting.WEIGHT if job.options.get("radius") else splatting.COUNT
    if "channel" in job.options:  # The first channel is always there. Naming only it leaves out all attributes.
        names = [checks.choice("--channel", name, [first, *attributes]) for name in job.options["channel"]]
        attributes = {name: attributes[name] for name in names if name != first}
    finite = np.asarray(np.isfinite(points).all(axis=1))
    if not (usable := np.count_nonzero(finite)):
        raise InputError(f"{job.source} holds no point with finite coordinates: export it again")
    skipped = f"; {len(points) - usable:,} more are not finite, and were skipped" if usable < len(points) else ""
    tell(("Points", f"{usable:,}{skipped}"))
    gap = None if "voxel_size" in job.options else guesses.gap_in(points[finite])
    where = _placement(job, guesses.size_for_gap(gap) if gap else 1, points[finite.argmax()])
    return [splatting.from_points(points, attributes=attributes, **where, **job.given("radius", "name"))]


def _from_mesh(job: Job, tell: Tell) -> list[Grid]:
    mesh, unit = reading.read_model(job.source)
    (low, high), kind = measures.box_of(mesh), job.options.get("kind", "level-set").replace("-", "_")
    options = _placement(job, guesses.size_for_mesh(low, high), low) | job.given("half_width", "name")
    tell(("Triangles", f"{len(mesh.faces):,}"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", NO_INSIDE)  # The report says so, in the command's words.
        grid = from_mesh(*mesh, kind=kind, **options)
    if kind != "shell":
        (holes, _), size = measures.faulty_edges(mesh), measures.measure(mesh)
        if (not holes or size.opening < _SHEET * size.area) and area(grid) > (_ENCLOSING * size.area if holes else 0):
            if holes:
                tell(("Note", f"the mesh is open along {holes:,} edges, so its holes were bridged"))
        elif job.guessing:
            tell(("Note", "the mesh has little or no inside, so this is its shell, as by --kind shell"))
            grid = from_mesh(*mesh, kind="shell", **options)
        else:
            tell(("Note", "the mesh has little or no inside at this voxel size; --kind shell keeps sheets and walls"))
    return [replace(grid, metadata={"unit": unit} if unit else {})]


def _from_stack(job: Job, tell: Tell) -> list[Grid]:
    volume = volumes.open_volume(job.source)
    if volume.shape[3:] not in ((), (3,)):
        raise InputError(f"{job.source} has the shape {volume.shape}: save it with no channels, or three")
    options = job.given("spacing", "origin", "threshold", "background", "tolerance", "dtype", "name")
    if job.guessing and (threshold := guesses.threshold_for(guesses.sample_of(volume.calibrated()))) is not None:
        options["threshold"] = threshold
        tell(("Threshold", f"{threshold:g}, by Otsu's method; --threshold sets it"))
    grid = sparsifying.from_dense(volume, **options)
    if stated := volume.spacing:
        told = f"as given; the input states {stated}" if "spacing" in options else f"{stated}, as the input states"
        tell(("Spacing", told))
    elif "spacing" not in options:
        tell(("Spacing", "1, since the input states none; --spacing Z,Y,X sets it"))
    if not grid.active_count:
        tell(("Empty", "no voxel is active; 'surefoot voxels info' tells the range of the input's values"))
    return [grid]


def _from_grids(job: Job, tell: Tell) -> list[Grid]:
    grids = files.read(job.source)
    if "grid" in job.options:
        grids = [_picked(grids, word) for word in dict.fromkeys(job.options["grid"])]
    if len(grids) > 1 and "name" in job.options:
        raise InputError(f"--name is for one grid, and there are {len(grids)} ({_listed(grids)}): pick one with --grid")
    for name in job.options.get("channel", ()):
        for grid in grids:
            if name not in grid.channels:
                raise InputError(
                    f"grid {grid.name!r} has no channel {name!r}: choose from {list(grid.channels)}, or another --grid"
                )
    if "channel" in job.options:
        grids = [grid[list(job.options["channel"])] for grid in grids]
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
