"""The ways to start a correlation, each of which fills in a table of matches."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surefoot.dic.field import Field
from surefoot.dic.matches import WARP, Guide, Matches, Seeds, in_batches, starts_at
from surefoot.dic.nodes import COARSE_TO_FINE_THEN_FEATURES, NODE_BYTES, Nodes, Stage, lay_out, match_features
from surefoot.dic.points import Grid, Points
from surefoot.dic.retries import UNMATCHED, Attempts
from surefoot.dic.rules import Method
from surefoot.dic.solver import Solver
from surefoot.runtime.arrays import HostArray, to_numpy
from surefoot.runtime.errors import InputError


def by_fft(solver: Solver, points: Points, method: Method, matches: Matches) -> None:
    """Every point searches for itself."""
    _from_rest(solver, points, method, matches, method.binning)


def by_features(solver: Solver, points: Points, method: Method, matches: Matches) -> None:
    _from_nodes([match_features], solver, points, method, matches)


def automatically(solver: Solver, points: Points, method: Method, matches: Matches) -> None:
    _from_nodes(COARSE_TO_FINE_THEN_FEATURES, solver, points, method, matches)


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
            attempts.solve("correlating", in_batches(points.size), seeds.starts)
    attempts.grow()


def _from_rest(solver: Solver, points: Points, method: Method, matches: Matches, binning: int) -> None:
    if isinstance(points, Grid):
        solver.solve_grid(points, Guide.still(points), method, binning, matches)
    else:
        Attempts(solver, points, method, matches).solve("correlating", in_batches(points.size), starts_at, binning)


def _from_nodes(stages: Sequence[Stage], solver: Solver, points: Points, method: Method, matches: Matches) -> None:
    attempts = Attempts(solver, points, method, matches.flat())
    lattice, node_method = lay_out(points, method, solver.reference.shape)
    with solver.call.host_scratch(lattice.size * NODE_BYTES):
        nodes = Nodes(solver, lattice, node_method)
        if not nodes.find(stages):
            # Nothing vouches for any start. The points are still tried, for each to get its own status.
            _from_rest(solver, points, replace(method, trusted_drift=0.0), matches, 0)
        elif isinstance(points, Grid):
            solver.solve_grid(points, nodes.guide(), method, 0, matches)
        else:
            attempts.solve("correlating", in_batches(points.size), nodes.seeds().starts)
        attempts.grow()

        # A part that a mask leaves too thin to hold a node may have moved on its own.
        unseen = (index[nodes.blind_at(points.centres(index))] for index in matches.batches(UNMATCHED))
        if attempts.solve("searching", unseen, starts_at, method.binning, keep_failures=False):
            attempts.grow()


def _is_grid(x: HostArray, y: HostArray, grid: Grid) -> bool:
    columns, rows = grid.axes()
    return x.shape == grid.shape and np.array_equal(x[0], columns) and np.array_equal(y[:, 0], rows)
