"""Marching cubes: from a grid to a mesh."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from surefoot.primitives import scans, selection, spans
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import Array
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Write
from surefoot.runtime.errors import InputError
from surefoot.runtime.pieces import Pass, Piece
from surefoot.voxels import cells
from surefoot.voxels.contours import planning
from surefoot.voxels.contours.planning import Walk
from surefoot.voxels.contours.tasks import ROWS, STEPS, Contour, Numbering
from surefoot.voxels.grid import Grid
from surefoot.voxels.placement import working_on
from surefoot.voxels.tasks import Field

MOST_VERTICES = 2**31 - 1
VERTEX_BYTES, FACE_BYTES = 24, 12
CELL_BYTES = 8 * (2 + ROWS)  # of a Numbering
_CURE = "resample the grid to larger voxels, or mesh a part of it"


class Rows(NamedTuple):
    """The vertices or the faces, and the first that each cell makes."""

    array: Array
    starts: Array


def to_mesh(grid: Grid, *, iso: float | None = None) -> tuple[Array, Array]:
    """The surface of a grid's first channel, as a closed mesh of triangles that face outwards.

    Faces share their vertices, and every edge has exactly two faces. A level set is inside where it is below `iso`, and
    any other grid where it reaches `iso`. NaN is outside. A scan is capped half a voxel beyond its last centres.

    Parameters
    ----------
    grid : Grid
    iso : float
        The value at the surface: by default 0 for a level set, and else the grid's threshold.

    Returns
    -------
    vertices : float64 array, shape (count, 3)
        x, y and z in the world. Both arrays are where the grid's are.
    faces : int32 array, shape (count, 3)
        The numbers of each triangle's vertices, anticlockwise as seen from outside.

    Examples
    --------
    >>> import surefoot as sf
    >>> vertices, faces = sf.voxels.to_mesh(sf.voxels.from_dense([[[0.0, 4.0, 0.0]]], threshold=1))
    >>> vertices[:3].tolist(), faces.shape
    ([[0.25, 0.0, 0.0], [1.75, 0.0, 0.0], [1.0, -0.5, 0.0]], (8, 3))
    """
    channel, contour = planning.contour_of(grid, iso)
    with working_on(grid) as call:
        walk, vertices, faces = _counted(planning.walk_over(call, Field(grid.topology, channel), contour), contour)
        numbering = Numbering(walk.keys, vertices.starts, call.new_result((len(walk.keys), ROWS), np.uint64))
        _place_vertices(walk, contour, vertices, numbering.words)
        _link_faces(walk, contour, faces, numbering)
        return vertices.array, faces.array


def _counted(walk: Walk, contour: Contour) -> tuple[Walk, Rows, Rows]:
    """Just the cells that make something, and room for what they make."""
    call, count = walk.call, len(walk.keys)
    counts, taken = call.new_result((count, 2), np.int32), call.new_result((count,), bool)
    walk.each("finding the surface", walk.kernels.count, contour, counts, taken)
    with call.quietly():
        keys, counts = (selection.compact_in(call, values, taken) for values in (walk.keys, counts))
        starts, totals = zip(*(scans.scan_in(call, counts[:, at], exclusive=True) for at in range(2)), strict=True)
    vertices, faces = map(int, totals)
    if vertices > MOST_VERTICES:
        raise InputError(f"the mesh has {vertices:,} vertices, but faces can number only {MOST_VERTICES:,}: {_CURE}")
    size = vertices * VERTEX_BYTES + faces * FACE_BYTES + len(keys) * CELL_BYTES
    call.check_result(size, f"it has {faces:,} faces, so {_CURE}", on_gpu=call.results_on_gpu())
    made = call.new_result((vertices, 3), np.float64), call.new_result((faces, 3), np.int32)
    return Walk(call, walk.supply, keys), Rows(made[0], starts[0]), Rows(made[1], starts[1])


def _place_vertices(walk: Walk, contour: Contour, vertices: Rows, words: Array) -> None:
    def work(span: slice, *where: Array) -> Sequence[Write]:
        part, writes = spans.destination(walk.call, words[span])
        walk.kernels.place_vertices(walk.call, walk.field(span), contour, *where, part)
        return writes

    _fill(walk, "placing vertices", vertices, work)


def _link_faces(walk: Walk, contour: Contour, faces: Rows, numbering: Numbering) -> None:
    def work(span: slice, *where: Array) -> Sequence[Write]:
        window = numbering
        if not spans.is_local(walk.call, walk.keys):
            wanted = cells.positions(walk.keys, walk.around(span))
            window = Numbering(*(walk.call.read(array[wanted[wanted >= 0]]) for array in numbering))
        walk.kernels.link_faces(walk.call, walk.field(span), contour, *where, window)
        return ()

    _fill(walk, "linking faces", faces, work)


def _fill(walk: Walk, stage: str, rows: Rows, work: Callable[..., Sequence[Write]]) -> None:
    """Call ``work(span, keys, starts, first, out)``, where `out` holds the rows from number `first` on."""
    call, (array, starts) = walk.call, rows
    local = spans.is_local(call, array)

    def made_by(span: slice) -> slice:
        if local:  # All of it, which spares a GPU the download of its starts.
            return slice(0, len(array))
        return slice(int(starts[span.start]), int(starts[span.stop]) if span.stop < len(starts) else len(array))

    def needs(box: Box) -> int:
        count = boxes.volume(box)
        return (
            0
            if local
            else walk.needs(count) + planning.with_neighbours(count) * CELL_BYTES + array[made_by(*box)].nbytes
        )

    def compute(box: Box, state: None) -> Piece:
        made = made_by(*box)
        out, writes = spans.destination(call, array[made])
        return Piece([*writes, *work(*box, call.read(walk.keys[box]), call.read(starts[box]), made.start, out)])

    pieces.run(call, Pass(stage, (len(starts),), needs, compute, STEPS))
