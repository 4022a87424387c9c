"""A solver's pass on a cluster's workers, a block of the grid each. Rounds and starts stay with the caller."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from surefoot.dic.volumes.grids import Grid, column
from surefoot.dic.volumes.warps import VolumeMatches
from surefoot.runtime import boxes, progress, tasks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.blocks import Blocks
from surefoot.runtime.entry import open_call

if TYPE_CHECKING:
    from surefoot.dic.volumes.solver import Solver

Work = Callable[..., None]  # a method of the solver, which takes `numbers`


class Share(NamedTuple):
    """A block's points as a grid of their own, and those of them that are to be solved."""

    grid: Grid
    numbers: HostArray
    matches: VolumeMatches


def run(solver: "Solver", stage: str, work: Work, numbers: HostArray | None) -> None:
    grid, matches = solver.grid, solver.matches
    # A halo of one point keeps blocks near to cubes.
    cut = Blocks.of_grains(grid.shape, int(grid.step.prod()) * solver.reference.values.voxel_bytes, [1] * 3, [1] * 3)
    every = [block.box for block in cut]
    groups = dict.fromkeys(range(len(cut))) if numbers is None else cut.holding(grid.cells(numbers))

    def chosen() -> Iterator[HostArray]:
        return (grid.numbers(every[at]) if numbers is None else numbers[some] for at, some in groups.items())

    def share(at: int, some: HostArray) -> Share:
        corner = column([side.start for side in every[at]])
        part = Grid(grid.first + corner * grid.step, grid.step, boxes.shape_of(every[at]))
        return Share(part, np.ravel_multi_index(tuple(grid.cells(some) - corner), part.shape), matches.taken(some))

    make = partial(type(solver), reference=solver.reference, deformed=solver.deformed)
    solved = tasks.spread(partial(_solved, make, work), map(share, groups, chosen()), large=False)
    for some, found in zip(chosen(), progress.counted(solver.call.progress, stage, solved, len(groups)), strict=True):
        matches.store(some, found)


def _solved(make: Callable[..., "Solver"], work: Work, share: Share) -> VolumeMatches:
    matches = VolumeMatches.empty((share.grid.size,))
    matches.store(share.numbers, share.matches)
    numbers = share.numbers if share.numbers.size < share.grid.size else None
    with open_call() as call:
        work(make(call, grid=share.grid, matches=matches), numbers=numbers)
    return matches.taken(share.numbers)
