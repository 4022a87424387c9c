"""Brings a scene to the device, and sends rays through it.

A grid that fits is there whole. Otherwise rays go in rounds: each goes on until it meets a brick that the window lacks,
and the next window has bricks that rays ask for. A ray takes the same steps either way, and so gives the same bits.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surefoot.primitives import spans
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.sizes import MiB
from surefoot.voxels import cells, placement
from surefoot.voxels.layouts import ALIGNMENT
from surefoot.voxels.rays import jobs
from surefoot.voxels.rays.bricks import NOTHING
from surefoot.voxels.rays.jobs import Record, Seek
from surefoot.voxels.rays.scenes import Scene

LARGEST_WINDOW = 128 * MiB
WINDOW_SHARE = 8  # of the budget: two pieces must fit, with their rays and with what allocations round to
WAITING_BYTES = 8 * jobs.PAUSE_WORDS + 4  # for each ray
BRICK_BYTES = 36  # its slots and its number
MASK_BYTES = cells.VOXELS // 8
MARKING_RAYS = 2  # for each leaf, from which marking the cells saves time
RAY_VOXELS = 32  # A ray is about as much work as so many voxels of another job.


class _Stock(NamedTuple):
    """The arrays that rays read, each with a row for every brick, leaf or tile. Some may be None."""

    slots: Array
    by_leaf: tuple[Array, ...]  # the shape's values, the paint's, and the activity
    by_tile: tuple[Array, ...]


class Tracer:
    def __init__(self, call: Call, scene: Scene, rays: int) -> None:
        """Tells the scene's job where its arrays are. `rays` counts those of all pieces."""
        self.kernels, self._call, self._scene = placement.backend(call, __package__), call, scene
        topology, shape, paint = scene.grid.topology, scene.shape, scene.paint
        active = scene.seek == Seek.BLOCKS or paint is not None
        self._stock = stock = _Stock(
            scene.bricks.slots,
            (shape and shape.leaves, paint and paint.leaves, topology.masks if active else None),
            (shape and shape.tiles, paint and paint.tiles, topology.tile_active if active else None),
        )
        self._kept, self._marks, leaves = None, None, len(topology.keys)
        if not spans.is_local(call, topology.keys):
            self._leaf_bytes, self._tile_bytes = (
                sum(array[:1].nbytes for array in _distinct(part)) for part in (stock.by_leaf, stock.by_tile)
            )
            count = self._bytes(len(stock.slots), leaves, len(topology.tile_keys))
            self._kept = call.keep(call.footprint(count + scene.bricks.nodes.nbytes), self._read_all)
            self._room = min(call.ledger.room // WINDOW_SHARE, LARGEST_WINDOW)
        if self.whole:
            _stocked(scene.job, *self.whole)
        if scene.seek == Seek.SURFACE and self.whole and 0 < MARKING_RAYS * leaves <= rays:
            self._marks = call.keep(
                call.footprint(MASK_BYTES * leaves + (MASK_BYTES + 1) * len(stock.slots)), self._mark
            )

    @property
    def whole(self) -> tuple[Array, _Stock] | None:
        return self._kept.value if self._kept else (self._scene.bricks.nodes, self._stock)

    def needs(self, rays: int) -> int:
        if self.whole:
            return 0
        window = self._window_bytes(rays)
        return self._scene.bricks.nodes.nbytes + rays * WAITING_BYTES + window + 8 * _places(window)

    def trace(self, job: Record, rays: int) -> None:
        """`job` is the scene's, or a copy of it, with a source and with places for what is found."""
        if self.whole:
            marks, marked = (self._marks and self._marks.value) or (None, None)
            jobs.point(job["scene"], marks=marks, marked=marked)
            self.kernels.trace(self._call, self._scene.seek, job, rays)
            return
        call, window, room = self._call, job["window"], self._window_bytes(rays)
        with call.scratch():
            nodes, wishes = call.read(self._scene.bricks.nodes), call.empty((2, _places(room)), np.int32)
            wanted, pauses = call.empty((rays,), np.int32), call.empty((rays, jobs.PAUSE_WORDS), np.float64)
            jobs.point(jobs.filled(window, count=0, places=_places(room), resumes=False), wishes=wishes)
            jobs.point(window, wanted=wanted, pauses=pauses)

            buffer, stock = call.empty((room,), np.uint8), _Stock(None, 3 * (None,), 3 * (None,))
            while True:
                placement.backend(call).clear(call, wishes)
                self.kernels.trace(call, self._scene.seek, _stocked(job, nodes, stock), rays)
                if not (wished := call.fetch(wishes)).any():
                    return
                bricks, stock = self._window(wished, buffer)
                jobs.point(jobs.filled(window, count=bricks.nbytes // wishes.itemsize, resumes=True), bricks=bricks)

    def _mark(self) -> tuple[Array, Array]:
        """It changes no result, and the values may have changed since the last call."""
        call, job, bricks = self._call, self._scene.job, len(self._stock.slots)
        marks, marked = call.empty((bricks, cells.EDGE), np.uint64), call.empty((bricks,), np.uint8)
        self.kernels.mark(call, job, call.empty((self._scene.grid.leaf_count, cells.EDGE), np.uint64), marks, marked)
        return marks, marked

    def _bytes(self, bricks: int, leaves: int, tiles: int) -> int:
        return bricks * BRICK_BYTES + leaves * self._leaf_bytes + tiles * self._tile_bytes + 8 * ALIGNMENT

    def _window_bytes(self, rays: int) -> int:
        """It shrinks with the piece, down to one brick."""
        least = self._bytes(1, min(8, self._scene.grid.leaf_count), 8)
        return max(least, min(rays * least, self._room))

    def _window(self, wishes: HostArray, buffer: Array) -> tuple[Array, _Stock]:
        """The bricks that rays wait for come first. Those that are close in number share many leaves."""
        waited, ahead = (row[row > 0] - 1 for row in wishes)
        ranked = np.append(np.sort(waited), np.sort(ahead[wishes[0, ahead % wishes.shape[1]] != ahead + 1]))
        while True:
            bricks = np.sort(ranked)
            used, places = np.unique(np.append(self._stock.slots[bricks], NOTHING), return_inverse=True)
            leaves, tiles = used[used >= 0], NOTHING - 1 - used[used < NOTHING][::-1]
            count = self._bytes(len(bricks), len(leaves), len(tiles))
            if count <= len(buffer):
                break
            ranked = ranked[: max(1, int(0.9 * len(ranked) * len(buffer) / count))]

        # All rounds share one buffer. Arrays of ever other sizes would leave the pool no block large enough.
        staged, used_bytes = np.empty(count, np.uint8), 0

        def put(rows: HostArray) -> Array:
            nonlocal used_bytes
            span = slice(used_bytes, used_bytes + rows.nbytes)
            staged[span], used_bytes = rows.reshape(-1).view(np.uint8), span.stop + -span.stop % ALIGNMENT
            return buffer[span]

        renumbered = (places[:-1] - len(tiles) + NOTHING).astype(np.int32)
        window = put(bricks), self._picked(put, renumbered, leaves, tiles)
        self.kernels.upload(self._call, staged, buffer[:count])
        return window

    def _read_all(self) -> tuple[Array, _Stock]:
        read = self._call.read
        return read(self._scene.bricks.nodes), self._picked(read, self._stock.slots, slice(None), slice(None))

    def _picked(self, move: Callable[[HostArray], Array], slots: HostArray, leaves: Any, tiles: Any) -> _Stock:
        def rows(part: tuple[Array, ...], which: Any) -> tuple[Array, ...]:
            copies = {id(array): move(array[which]) for array in _distinct(part)}
            return tuple(copies.get(id(array)) for array in part)

        return _Stock(move(slots), rows(self._stock.by_leaf, leaves), rows(self._stock.by_tile, tiles))


def _stocked(job: Record, nodes: Array, stock: _Stock) -> Record:
    scene, (slots, by_leaf, by_tile) = job["scene"], stock
    jobs.point(scene, nodes=nodes, slots=slots, masks=by_leaf[2], tile_active=by_tile[2])
    for name, leaves, tiles in zip(("shape", "paint"), by_leaf, by_tile, strict=False):
        jobs.point(scene[name], leaves=leaves, tiles=tiles)
    return job


def _places(window_bytes: int) -> int:
    """For wishes: several for each brick that fits, and odd, since the numbers of neighbours differ by powers of 2."""
    return window_bytes // 256 | 1


def _distinct(part: tuple[Array, ...]) -> list[Array]:
    """The shape's channel may be the paint too."""
    return list({id(array): array for array in part if array is not None}.values())


def as_floats(call: Call, array: Array, kinds: tuple[type, ...]) -> Array:
    """An array on the device, as the last of these types unless it has one of them."""
    if array.dtype in kinds:
        return array
    converted = call.empty(array.shape, kinds[-1])
    converted[...] = array
    return converted
