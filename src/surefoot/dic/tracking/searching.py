"""Finding the specimen again, after a motion that the frames before did not foretell."""

import numpy as np

from surefoot.dic.matches import WARP, ZNCC, Matches, carried
from surefoot.dic.nodes import NODE_BYTES, Nodes, lay_out
from surefoot.dic.points import Grid, PointList
from surefoot.dic.rules import Method
from surefoot.dic.solver import Solver
from surefoot.dic.stages import AUTO, Stage

# SIFT takes seconds. It is for when a quarter of the specimen is lost, and not for every glint.
STAGES = (*AUTO[:-1], Stage(AUTO[-1].search, least_lost=1 / 3))


def search(solver: Solver, grid: Grid, method: Method, last: Matches, *, features: bool) -> Matches | None:
    """Guesses for the points of `last`, which are the matches of the solver's reference. None if nothing is found."""
    index = np.flatnonzero(last.ok)
    before = last.flat().warps[:, index]
    places = grid.centres(index) + before[::3].T
    lattice, node_method = lay_out(PointList(places), method, solver.reference.shape)
    with solver.call.host_scratch(lattice.size * NODE_BYTES):
        nodes = Nodes(solver, lattice, node_method)
        if not nodes.find(STAGES if features else STAGES[:-1]):
            return None
        column, row = lattice.nearest(*np.rint(places).astype(np.intp).T)
        node = row * lattice.shape[1] + column
        warps = np.reshape(nodes.guide().warps, (len(WARP), -1))[:, node]
    since = carried(warps, lattice.centres(node), places)[:, 2:].T
    for k in (1, 2):
        since[k::3] += warps[1::3] * before[k] + warps[2::3] * before[k + 3]
    guesses = Matches(np.full_like(last.values, np.nan), last.codes)
    guesses.flat().warps[:, index], guesses.values[ZNCC] = before + since, last.zncc
    return guesses
