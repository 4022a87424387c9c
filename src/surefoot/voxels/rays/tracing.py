"""Brings a scene to the device, and sends rays through it.

A grid that fits is there whole. Otherwise rays go in rounds: each goes on until it meets a brick that the window lacks,
and the next window has bricks that rays wait for. A ray takes the same steps either way, and so gives the same bits.
"""

from typing import Any, NamedTuple

import numpy as np

from surefoot.primitives import spans
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.sizes import MiB
from surefoot.voxels import placement
from surefoot.voxels.rays import jobs
from surefoot.voxels.rays.bricks import NOTHING
from surefoot.voxels.rays.jobs import Record, Seek
from surefoot.voxels.rays.scenes import Scene

LARGEST_WINDOW = 128 * MiB
WAITING_BYTES = 8 * jobs.PAUSE_WORDS + 4  # for each ray
BRICK_BYTES = 36  # its slots and its number
RAY_VOXELS = 32  # A ray is about as much work as so many voxels of another job.


class _Stock(NamedTuple):
    """The arrays that rays read, each with a row for every brick, leaf or tile. Some may be None."""

    slots: Array
    by_leaf: tuple[Array, ...]  # the shape's values, the paint's, and the activity
    by_tile: tuple[Array, ...]


class Tracer:
    def __init__(self, call: Call, scene: Scene) -> None:
        self.kernels, self._call, self._scene = placement.backend(call, __package__), call, scene
        topology, shape, paint = scene.grid.topology, scene.shape, scene.paint
        active = scene.seek == Seek.BLOCKS or paint is not None
        self._stock = stock = _Stock(
            scene.bricks.slots,
            (shape and shape.leaves, paint and paint.leaves, topology.masks if active else None),
            (shape and shape.tiles, paint and paint.tiles, topology.tile_active if active else None),
        )
        self._local, self._kept = spans.is_local(call, topology.keys), None
        if not self._local:
            self._leaf_bytes, self._tile_bytes = (
                sum(array[:1].nbytes for array in _distinct(part)) for part in (stock.by_leaf, stock.by_tile)
            )
            count = self._bytes(len(stock.slots), len(topology.keys), len(topology.tile_keys))
            self._kept = call.keep(call.footprint(count + scene.bricks.nodes.nbytes), self._read_all)
            self._room = min(call.ledger.room // 4, LARGEST_WINDOW) if self._whole is None else 0

    def needs(self, rays: int) -> int:
        if self._whole:
            return 0
        return self._scene.bricks.nodes.nbytes + rays * WAITING_BYTES + self._window_bytes(rays)

    def trace(self, job: Record, rays: int) -> None:
        """`job` is the scene's, or a copy of it, with a source and with places for what is found."""
        if whole := self._whole:
            self._launch(job, rays, *whole)
            return
        call, window = self._call, job["window"]
        with call.scratch():
            nodes = call.read(self._scene.bricks.nodes)
            wanted, pauses = call.empty((rays,), np.int32), call.empty((rays, jobs.PAUSE_WORDS), np.float64)
            jobs.point(jobs.filled(window, count=0, resumes=False), wanted=wanted, pauses=pauses)
            self._launch(job, rays, nodes, _Stock(None, 3 * (None,), 3 * (None,)))
            while len(waiting := np.setdiff1d(call.fetch(wanted), jobs.DONE)):
                with call.scratch():
                    bricks, stock = self._window(waiting, self._window_bytes(rays))
                    jobs.point(jobs.filled(window, count=len(bricks), resumes=True), bricks=bricks)
                    self._launch(job, rays, nodes, stock)

    @property
    def _whole(self) -> tuple[Array, _Stock] | None:
        return self._kept.value if self._kept else (self._scene.bricks.nodes, self._stock)

    def _launch(self, job: Record, rays: int, nodes: Array, stock: _Stock) -> None:
        scene, (slots, by_leaf, by_tile) = job["scene"], stock
        jobs.point(scene, nodes=nodes, slots=slots, masks=by_leaf[2], tile_active=by_tile[2])
        for name, leaves, tiles in zip(("shape", "paint"), by_leaf, by_tile, strict=False):
            jobs.point(scene[name], leaves=leaves, tiles=tiles)
        self.kernels.trace(self._call, self._scene.seek, job, rays)

    def _bytes(self, bricks: int, leaves: int, tiles: int) -> int:
        return bricks * BRICK_BYTES + leaves * self._leaf_bytes + tiles * self._tile_bytes

    def _window_bytes(self, rays: int) -> int:
        """It shrinks with the piece, down to one brick."""
        least = self._bytes(1, min(8, self._scene.grid.leaf_count), 8)
        return max(least, min(rays * least, self._room))

    def _window(self, waiting: HostArray, room: int) -> tuple[Array, _Stock]:
        """Bricks that are close in number are close in space, so spare room goes to runs around those wanted."""
        slots, most = self._stock.slots, max(1, room // self._bytes(1, 1, 1))
        while True:
            runs, length = waiting[:most], 1
            while length < len(slots) and 2 * length * len(longer := np.unique(runs >> 1)) <= most:
                runs, length = longer, 2 * length
            bricks = (length * runs[:, None] + np.arange(length, dtype=np.int32)).ravel()
            bricks = bricks[bricks < len(slots)]
            used, places = np.unique(np.append(slots[bricks], NOTHING), return_inverse=True)
            leaves, tiles = used[used >= 0], NOTHING - 1 - used[used < NOTHING][::-1]
            if most == 1 or self._bytes(len(bricks), len(leaves), len(tiles)) <= room:
                renumbered = (places[:-1] - len(tiles) + NOTHING).astype(np.int32)
                return self._call.read(bricks), self._read(renumbered, leaves, tiles)
            most = 2 * most // 3

    def _read_all(self) -> tuple[Array, _Stock]:
        return self._call.read(self._scene.bricks.nodes), self._read(self._stock.slots, slice(None), slice(None))

    def _read(self, slots: HostArray, leaves: Any, tiles: Any) -> _Stock:
        def rows(part: tuple[Array, ...], which: Any) -> tuple[Array, ...]:
            copies = {id(array): self._call.read(array[which]) for array in _distinct(part)}
            return tuple(copies.get(id(array)) for array in part)

        return _Stock(self._call.read(slots), rows(self._stock.by_leaf, leaves), rows(self._stock.by_tile, tiles))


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
