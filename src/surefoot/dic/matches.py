"""What goes into the kernels and what comes out: starts and matches."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from surefoot.dic.points import Grid, tree_of
from surefoot.dic.status import Status
from surefoot.runtime.arrays import HostArray

WARP = ("u", "ux", "uy", "v", "vx", "vy")
VALUES = (*WARP, "zncc", "uncertainty")
ZNCC, UNCERTAINTY = VALUES.index("zncc"), VALUES.index("uncertainty")
CODES = ("status", "iterations")
MATCH_BYTES = 4 * len(VALUES) + len(CODES)

# Starts are float32 rows of x, y and a warp.
START_WORDS = 2 + len(WARP)
START_BYTES = 4 * START_WORDS

# Scattered points are solved in batches. The size is fixed, since the order of retries can show in the result.
BATCH = 8192
BATCH_BYTES = 400  # a point of a batch: neighbours, their scores, starts and matches


@dataclass(frozen=True)
class Matches:
    values: HostArray  # (VALUES, ...) float32
    codes: HostArray  # (CODES, ...) uint8

    @classmethod
    def empty(cls, shape: Sequence[int]) -> "Matches":
        return cls(np.empty((len(VALUES), *shape), np.float32), np.empty((len(CODES), *shape), np.uint8))

    def flat(self) -> "Matches":
        count = math.prod(self.codes.shape[1:])
        return Matches(self.values.reshape(len(VALUES), count), self.codes.reshape(len(CODES), count))

    @property
    def warps(self) -> HostArray:
        return self.values[: len(WARP)]

    @property
    def zncc(self) -> HostArray:
        return self.values[ZNCC]

    @property
    def status(self) -> HostArray:
        return self.codes[0]

    @property
    def ok(self) -> HostArray:
        return self.status == int(Status.OK)

    def store(self, index: HostArray, found: "Matches", chosen: HostArray | slice = slice(None)) -> None:
        self.values[:, index[chosen]] = found.values[:, chosen]
        self.codes[:, index[chosen]] = found.codes[:, chosen]

    def batches(self, statuses: Sequence[Status]) -> Iterator[HostArray]:
        """The numbers of the points that have one of these failures when their turn comes."""
        status, waiting = self.status.reshape(-1), np.empty(0, np.intp)
        for first in range(0, status.size, 8 * BATCH):
            block = status[first : first + 8 * BATCH]
            found = np.flatnonzero(block != int(Status.OK))
            found = found[has_status(block[found], statuses)]
            waiting = np.concatenate([waiting, first + found])
            last = first + block.size == status.size
            while waiting.size >= (1 if last else BATCH):
                batch, waiting = waiting[:BATCH], waiting[BATCH:]
                yield batch


def has_status(status: HostArray, wanted: Sequence[Status]) -> HostArray:
    return _table_of(tuple(wanted))[status]


@cache
def _table_of(wanted: tuple[Status, ...]) -> HostArray:
    return np.isin(list(Status), wanted)


def in_batches(index: HostArray) -> Iterator[HostArray]:
    return (index[first : first + BATCH] for first in range(0, index.size, BATCH))


def starts_at(centres: HostArray, shift: tuple[float, float] = (0, 0)) -> HostArray:
    starts = np.zeros((len(centres), START_WORDS), np.float32)
    starts[:, :2] = centres
    starts[:, 2], starts[:, 5] = shift
    return starts


def carried(warps: HostArray, origins: HostArray, centres: HostArray) -> HostArray:
    """Starts at `centres`, from (6, count) warps that hold at `origins`."""
    starts = np.empty((len(centres), START_WORDS), np.float32)
    dx, dy = (centres - origins).T
    with np.errstate(invalid="ignore", over="ignore"):
        starts[:, :2], starts[:, 2:] = centres, warps.T
        starts[:, 2] += warps[1] * dx + warps[2] * dy
        starts[:, 5] += warps[4] * dx + warps[5] * dy
    return starts


class Seeds:
    """Warps known at scattered places. Any point can start from the nearest."""

    def __init__(self, places: HostArray, warps: HostArray) -> None:
        self.places, self.warps, self._tree = places, warps, tree_of(places)

    def starts(self, centres: HostArray) -> HostArray:
        nearest = self._tree.query(centres)[1]
        return carried(self.warps[:, nearest], self.places[nearest], centres)


@dataclass(frozen=True)
class Guide:
    """Warps at every node of a lattice. A grid of points starts from it without ever being listed."""

    lattice: Grid
    warps: Sequence[HostArray]  # as WARP, each shaped as the lattice

    @classmethod
    def still(cls, grid: Grid) -> "Guide":
        """No motion anywhere: one node whose cell holds the whole grid."""
        step = 2 * grid.step * max(grid.shape)
        return cls(Grid(grid.x0, grid.y0, step, (1, 1)), list(np.zeros((len(WARP), 1, 1), np.float32)))

    def cells(self, grid: Grid) -> tuple[HostArray, HostArray]:
        """For each column and each row of a grid, that of its nearest node."""
        return self.lattice.nearest(*grid.axes())

    def serving(self, grid: Grid) -> "Guide":
        """The part that a grid's points start from."""
        box = self.lattice.cells_under(grid)
        return Guide(self.lattice.part(box), [warp[box] for warp in self.warps])

    def destinations(self, grid: Grid) -> tuple[HostArray, HostArray]:
        """Bounds on the x and on the y that a grid's points start at: a low and a high one for each node."""
        spans = []
        for points, nodes, cells in zip(grid.axes(), self.lattice.axes(), self.cells(grid), strict=True):
            used, first = np.unique(cells, return_index=True)
            low, high = points[first], points[np.append(first[1:], cells.size) - 1]
            spans.append((used, (low + high) / 2, (low + high) / 2 - nodes[used], (high - low) / 2))
        (columns, x, dx, half_x), (rows, y, dy, half_y) = spans[0], (part[:, None] for part in spans[1])
        u, ux, uy, v, vx, vy = (warp[rows, columns] for warp in self.warps)
        sign = np.array([-1, 1])[:, None, None]
        with np.errstate(invalid="ignore", over="ignore"):
            return (
                x + u + ux * dx + uy * dy + sign * (abs(1 + ux) * half_x + abs(uy) * half_y),
                y + v + vx * dx + vy * dy + sign * (abs(vx) * half_x + abs(1 + vy) * half_y),
            )
