"""An array cut into blocks with halos, each of which is one task's input. The planner cuts a block into pieces."""

import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from surefoot.runtime import settings, tasks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.errors import InputError
from surefoot.runtime.sizes import MiB

BLOCK_BYTES = 32 * MiB  # At 100 MB/s of decoding, that is a hundred times what a task costs Dask.
LEAST_BYTES = MiB  # however many workers wait
BLOCKS_HELD = 16  # by a worker at once: Dask joins chunks, adds halos and keeps neighbours, each as a copy


def is_dask(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("dask.array"), "Array", ()))


def check_known(name: str, array: Any) -> None:
    if is_dask(array) and math.isnan(sum(array.shape)):
        raise InputError(f"{name} is a Dask array of unknown shape: call its compute_chunk_sizes() first")


class Block(NamedTuple):
    box: Box
    window: Box  # with its halo. If the array wraps, it may run past either end, and on from the other.


class Blocks:
    def __init__(self, chunks: Sequence[Sequence[int]], halos: Sequence[int], *, wrap: bool = False) -> None:
        """`chunks` are the lengths along each axis, as Dask gives them. Those shorter than the halo are joined."""
        self.chunks = tuple(_at_least(lengths, max(halo, 1)) for lengths, halo in zip(chunks, halos, strict=True))
        self._halos = [halo if len(lengths) > 1 else 0 for lengths, halo in zip(self.chunks, halos, strict=True)]
        self._edges, self._wrap = [[0, *itertools.accumulate(lengths)] for lengths in self.chunks], wrap

    @classmethod
    def of_grains(
        cls, shape: Sequence[int], itemsize: int, grain: Sequence[int], halos: Sequence[int], *, wrap: bool = False
    ) -> "Blocks":
        """Of whole grains, which cost as much to read or write in part. Axes with the costliest halos grow first."""
        share = max(min(math.prod(shape) * itemsize // tasks.wanted(), tasks.room() / BLOCKS_HELD), LEAST_BYTES)
        most = min(BLOCK_BYTES, share, settings.current().memory or BLOCK_BYTES)
        sides = [max(min(side, size), 1) for side, size in zip(grain, shape, strict=True)]
        while short := [axis for axis, size in enumerate(shape) if sides[axis] < size]:
            axis = max(reversed(short), key=lambda axis: halos[axis] / sides[axis])
            if 2 * math.prod(sides) * itemsize > most and sides[axis] >= 2 * halos[axis]:
                break
            sides[axis] = min(2 * sides[axis], shape[axis])
        return cls([evenly(size, side) for size, side in zip(shape, sides, strict=True)], halos, wrap=wrap)

    def __len__(self) -> int:
        return math.prod(map(len, self.chunks))

    def __iter__(self) -> Iterator[Block]:
        return map(self.__getitem__, itertools.product(*(range(len(lengths)) for lengths in self.chunks)))

    def __getitem__(self, index: Sequence[int]) -> Block:
        box, window = [], []
        for at, edges, halo in zip(index, self._edges, self._halos, strict=True):
            box.append(slice(edges[at], edges[at + 1]))
            start, stop = edges[at] - halo, edges[at + 1] + halo
            window.append(slice(start, stop) if self._wrap else slice(max(start, 0), min(stop, edges[-1])))
        return Block(tuple(box), tuple(window))

    def holding(self, cells: HostArray) -> dict[int, HostArray]:
        """For the number of each block that holds any of the (axes, count) cells, which those are."""
        index = [np.searchsorted(edges, along, "right") - 1 for edges, along in zip(self._edges, cells, strict=True)]
        numbers = np.ravel_multi_index(index, tuple(map(len, self.chunks)))
        order = np.argsort(numbers, kind="stable")
        found, firsts = np.unique(numbers[order], return_index=True)
        return dict(zip(found.tolist(), np.split(order, firsts)[1:], strict=True))

    def windows_of(self, array: Any) -> Any:
        """A Dask array whose chunks are the windows of another."""
        from dask.array.overlap import overlap

        boundary = "periodic" if self._wrap else "none"
        return overlap(array.rechunk(self.chunks), dict(enumerate(self._halos)), boundary, allow_rechunk=False)


def evenly(size: int, side: int) -> list[int]:
    return [min(side, size - start) for start in range(0, size, side)] or [0]


def _at_least(lengths: Sequence[int], least: int) -> tuple[int, ...]:
    joined = [0]
    for length in lengths:
        joined[-1] += length
        if joined[-1] >= least:
            joined.append(0)
    return (*joined[:-2], sum(joined[-2:]))
