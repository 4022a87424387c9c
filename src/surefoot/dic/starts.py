"""The ways to start a correlation, each of which fills in a table of matches."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from surefoot.dic import coarse, features
from surefoot.dic.field import Field
from surefoot.dic.matches import BATCH, MATCH_BYTES, WARP, Guide, Matches, Seeds, starts_at
from surefoot.dic.points import TREE_BYTES, Grid, Points
from surefoot.dic.retries import CURABLE, UNMATCHED, Attempts
from surefoot.dic.rules import Method
from surefoot.dic.solver import Solver
from surefoot.dic.status import Status
from surefoot.runtime.arrays import HostArray, to_numpy
from surefoot.runtime.errors import InputError

NODE_RADIUS = 15  # at least: a smaller subset matches by chance too often to be trusted with a whole area
NODE_ITERATIONS = 30  # at least: nodes start further from their answer than the points that they guide
NODE_TOLERANCE = 0.01  # pixels: enough for a start
MOST_NODES = 2**16
FEW_NODES = 2**12  # always affordable, however few the points
NODE_BYTES = 2 * MATCH_BYTES + TREE_BYTES
COARSE_BINNING = 4  # searches 128 pixels, to within what the next search, of 32, makes exact

Proposal = tuple[Callable[[HostArray], HostArray], int]  # starts for given centres, and the binning of their search
Stage = Callable[[Attempts, HostArray], Proposal | None]  # is told which nodes are still lost


def by_fft(solver: Solver, points: Points, method: Method, matches: Matches) -> None:
    """Every point searches for itself."""
    if isinstance(points, Grid):
        solver.solve_grid(points, Guide.still(points), method, method.binning, matches)
    else:
        Attempts(solver, points, method, matches).solve("correlating", _batches(points), starts_at, method.binning)


def by_features(solver: Solver, points: Points, method: Method, matches: Matches) -> None:
    _guided(solver, points, method, matches, [_match_features])


def automatically(solver: Solver, points: Points, method: Method, matches: Matches) -> None:
    """Cheap searches first; each later stage runs only if some area is still lost."""
    if _guided(
        solver, points, method, matches, [_search_coarsely, _search_finely, _search_everywhere, _match_features]
    ):
        # A part too small to hold a node may have moved on its own.
        attempts = Attempts(solver, points, method, matches.flat())
        if attempts.solve("searching", matches.batches(UNMATCHED), starts_at, method.binning, keep_failures=False):
            attempts.grow()


def from_field(earlier: Field, solver: Solver, points: Points, method: Method, matches: Matches) -> None:
    attempts = Attempts(solver, points, method, matches.flat())
    x, y, *warps = (to_numpy(getattr(earlier, name)) for name in ("x", "y", *WARP))
    if any(array.shape != x.shape for array in (y, *warps)):
        raise InputError(f"start has arrays of different shapes: each must be {x.shape}, as its x is")
    if not np.isfinite(warps[0]).any():
        raise InputError("start has no valid point: pass another field, or start='auto'")
    if isinstance(points, Grid) and _is_grid(x, y, points):
        solver.solve_grid(points, Guide(points, warps), method, 0, matches)
    else:
        with solver.call.host_scratch(x.size * NODE_BYTES):
            known = np.isfinite(warps[0]) & np.isfinite(x) & np.isfinite(y)
            seeds = Seeds(np.stack([x[known], y[known]], axis=1), np.stack([warp[known] for warp in warps]))
            attempts.solve("correlating", _batches(points), seeds.starts)
    attempts.grow()


def _guided(solver: Solver, points: Points, method: Method, matches: Matches, stages: Sequence[Stage]) -> bool:
    """Solve a sparse lattice of nodes, then each point from its nearest node. False if no node could be matched."""
    node_method = replace(
        method,
        radius=min(max(method.radius, NODE_RADIUS), max(min(solver.reference.shape) // 4, method.radius)),
        max_iterations=max(method.max_iterations, NODE_ITERATIONS),
        tolerance=max(method.tolerance, NODE_TOLERANCE),
        trusted_drift=0.0,
    )
    lattice = _lattice(points, node_method.radius, solver.reference.shape)
    attempts = Attempts(solver, points, method, matches.flat())
    with solver.call.host_scratch(lattice.size * NODE_BYTES):
        nodes = Attempts(solver, lattice, node_method, Matches.empty((lattice.size,)))
        nodes.matches.status[:] = Status.POOR_MATCH
        _find_nodes(nodes, stages)
        if not (found := bool(nodes.matches.ok.any())):
            by_fft(solver, points, method, matches)
        elif isinstance(points, Grid):
            solver.solve_grid(points, _guide(nodes, lattice), method, 0, matches)
        else:
            attempts.solve("correlating", _batches(points), _seeds(nodes).starts)
    attempts.grow()
    return found


def _find_nodes(nodes: Attempts, stages: Sequence[Stage]) -> None:
    lost = np.arange(nodes.points.size)
    for stage in stages:
        if not lost.size:
            return
        proposal = stage(nodes, lost)
        if proposal and nodes.solve("finding starts", _split(lost), *proposal):
            nodes.grow()
            # Leap over gaps. This also tells the nodes that left the view from those that are truly lost.
            if nodes.solve("finding starts", _split(_lost(nodes)), _seeds_on_demand(nodes)):
                nodes.grow()
        lost = _lost(nodes)


def _lost(nodes: Attempts) -> HostArray:
    """The nodes whose failure nothing explains: they have texture, are in view, and no neighbour is matched."""
    ok = nodes.matches.ok
    batches = nodes.matches.batches(UNMATCHED if ok.any() else CURABLE)
    return np.concatenate([np.empty(0, np.intp), *(i[~ok[nodes.points.neighbours(i)].any(axis=1)] for i in batches)])


def _search_coarsely(nodes: Attempts, lost: HostArray) -> Proposal:
    return starts_at, max(COARSE_BINNING, nodes.method.binning)


def _search_finely(nodes: Attempts, lost: HostArray) -> Proposal:
    """A narrow window bears more strain, and fits on a narrower specimen."""
    return starts_at, nodes.method.binning


def _search_everywhere(nodes: Attempts, lost: HostArray) -> Proposal:
    shift = coarse.overall_shift(nodes.solver.call, nodes.solver.reference, nodes.solver.deformed)
    return partial(starts_at, shift=shift), max(COARSE_BINNING, nodes.method.binning)


def _match_features(nodes: Attempts, lost: HostArray) -> Proposal | None:
    solver = nodes.solver
    seeds = features.find_seeds(solver.call, solver.reference, solver.deformed, nodes.points.centres(lost))
    return None if seeds is None else (seeds.starts, 0)


def _lattice(points: Points, radius: int, shape: tuple[int, int]) -> Grid:
    """Nodes over the points and a little beyond, each with its whole subset in the image."""
    x0, y0, x1, y1 = points.extent
    x0, x1 = (min(max(x, radius), shape[1] - 1 - radius) for x in (x0 - 2 * radius, x1 + 2 * radius))
    y0, y1 = (min(max(y, radius), shape[0] - 1 - radius) for y in (y0 - 2 * radius, y1 + 2 * radius))
    area = (x1 - x0 + 1) * (y1 - y0 + 1)
    # One node to 16 points, but never so far apart that their subsets no longer meet.
    step = min(max(round(4 * math.sqrt(area / points.size)), radius), 2 * radius)
    step = max(step, math.ceil(math.sqrt(area / min(max(points.size, FEW_NODES), MOST_NODES))))
    if min(shape) <= 2 * radius:
        return Grid(x0, y0, step, (0, 0))
    return Grid.over(x0 + (x1 - x0) % step // 2, y0 + (y1 - y0) % step // 2, x1, y1, step)


def _seeds(nodes: Attempts) -> Seeds:
    matched = np.flatnonzero(nodes.matches.ok)
    return Seeds(nodes.points.centres(matched), nodes.matches.warps[:, matched])


def _seeds_on_demand(nodes: Attempts) -> Callable[[HostArray], HostArray]:
    return lambda centres: _seeds(nodes).starts(centres)


def _guide(nodes: Attempts, lattice: Grid) -> Guide:
    """Each failed node takes over the warp of the nearest matched one."""
    warps = nodes.matches.warps
    if (failed := np.flatnonzero(~nodes.matches.ok)).size:
        warps[:, failed] = _seeds(nodes).starts(lattice.centres(failed))[:, 2:].T
    return Guide(lattice, list(warps.reshape(len(WARP), *lattice.shape)))


def _is_grid(x: HostArray, y: HostArray, grid: Grid) -> bool:
    columns, rows = grid.axes()
    return x.shape == grid.shape and np.array_equal(x[0], columns) and np.array_equal(y[:, 0], rows)


def _batches(points: Points) -> Iterator[HostArray]:
    return (np.arange(first, min(first + BATCH, points.size)) for first in range(0, points.size, BATCH))


def _split(index: HostArray) -> Iterator[HostArray]:
    return (index[first : first + BATCH] for first in range(0, index.size, BATCH))
