"""The pass that finds distances and signs on lattices. Within each piece, the mesh streams past in pieces too."""

from typing import Any, NamedTuple

import numpy as np

from surefoot.primitives import spans
from surefoot.runtime import pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.pieces import Pass, Piece
from surefoot.voxels import placement
from surefoot.voxels.cells import EDGE, VOXELS
from surefoot.voxels.distances import hierarchies
from surefoot.voxels.distances.bodies import Body
from surefoot.voxels.distances.hierarchies import GROUP_BYTES, NODE
from surefoot.voxels.distances.tasks import FAN, Found, Lattices, Search, Tally, Triangles, Verdict

LATTICE_BYTES = 17  # beside its tally: its first point, its flags and its place
RESULT_BYTES = 4 * VOXELS + VOXELS // 8
MOST_OPENED = 4096  # nodes of a rim for one row, as far as the length of a launch goes
RIM_DEPTH = 16
GATHER_COST = 4  # So many groups are passed on in the time that it takes to pick one out.


class Job(NamedTuple):
    stage: str
    body: Body
    step: int  # voxels from point to point
    search: Search
    verdict: Verdict
    finds_buried: bool


def is_flat(flags: HostArray) -> HostArray:
    """Whether all of a lattice's points are alike."""
    kinds = flags & np.uint8(Found.BAND | Found.INSIDE | Found.OUTSIDE)
    return (kinds == Found.INSIDE) | (kinds == Found.OUTSIDE)


def evaluate(call: Call, job: Job, origins: HostArray, values: Array, masks: Array) -> HostArray:
    """The flags of the lattices whose first voxels these are. Those that are not flat fill `values` and `masks`."""
    kernels, body, flags = placement.backend(call, __package__), job.body, np.empty(len(origins), np.uint8)
    firsts = ((2 * (origins - body.centre) + job.step - 1) << body.bits - 1).astype(np.int32)
    types = (np.uint32, np.int32, np.uint32)[: 2 + job.finds_buried]
    lattice_bytes = 4 * VOXELS * len(types) + LATTICE_BYTES + (0 if spans.is_local(call, values) else RESULT_BYTES)
    mesh_bytes = max(len(body.groups.corners) * GROUP_BYTES, body.rim.nbytes)

    def needs(box: Box) -> int:
        own = (box[0].stop - box[0].start) * lattice_bytes
        return own + min(mesh_bytes, own // 2)

    def compute(box: Box, done: int) -> Piece:
        lattices = Lattices(call.read(firsts[box]), body.bits + job.step.bit_length() - 1)
        shape = len(lattices.firsts), VOXELS
        tally = Tally(*(placement.backend(call).zeros(call, shape, dtype) for dtype in types))
        with call.quietly():
            _tally_triangles(call, kernels, job, firsts[box], lattices, tally)
            _tally_rim(call, kernels, job, lattices, tally)
        kernels.survey(call, lattices, tally, job.verdict, found := call.empty(shape[:1], np.uint8))
        flags[box] = call.fetch(found)
        kept = np.flatnonzero(~is_flat(flags[box])).astype(np.int32)
        parts = [spans.destination(call, result[done : done + len(kept)]) for result in (values, masks)]
        kernels.finish(call, lattices, tally, job.verdict, call.read(kept), *(part for part, _ in parts))
        return Piece([write for _, writes in parts for write in writes], done + len(kept))

    work = Pass(job.stage, flags.shape, needs, compute, 4 * VOXELS, in_order=True, state=0, largest=kernels.LARGEST)
    pieces.run(call, work)
    return flags


def _tally_triangles(call: Call, kernels: Any, job: Job, firsts: HostArray, lattices: Lattices, tally: Tally) -> None:
    search, groups, columns = job.search, job.body.groups, np.ascontiguousarray(firsts.T)
    reach = (search.reach + search.radius) / search.scales + 1  # in steps
    low = columns.min(axis=1) - reach * 2**lattices.bits
    high = columns.max(axis=1) + (reach + EDGE) * 2**lattices.bits
    high[2] = np.inf if search.winds else high[2]
    picked = np.flatnonzero((groups.boxes[:, 3:] >= low).all(axis=1) & (groups.boxes[:, :3] <= high).all(axis=1))
    if len(picked) and picked[-1] - picked[0] < GATHER_COST * len(picked):
        picked = np.arange(picked[0], picked[-1] + 1)

    def compute(span: slice, state: None) -> Piece:
        triangles = Triangles(*map(call.read, hierarchies.tree_of(groups, picked[span])))
        kernels.tally_triangles(call, triangles, lattices, search, tally)
        return Piece()

    around = 2 * reach.max() / EDGE + 1  # lattices that a point reaches along an axis
    met = min(len(firsts), (job.body.breadth / (EDGE * job.step) + around) * around**2)
    spans.run(call, job.stage, len(picked), lambda count: count * GROUP_BYTES, compute, steps=int(FAN * EDGE**2 * met))


def _tally_rim(call: Call, kernels: Any, job: Job, lattices: Lattices, tally: Tally) -> None:
    nodes = job.body.rim

    def compute(span: slice, state: None) -> Piece:
        kernels.tally_rim(call, call.read(hierarchies.rim_part(nodes, span)), job.body.frame, lattices, tally)
        return Piece()

    steps = 1 + EDGE**2 * len(lattices.firsts) * MOST_OPENED // max(len(nodes), MOST_OPENED)
    spans.run(call, job.stage, len(nodes), lambda count: (count + RIM_DEPTH) * NODE.itemsize, compute, steps=steps)
