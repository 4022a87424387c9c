"""A plan as a pass of the runtime: what a piece reads, needs, computes and writes."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from surefoot.filters import _cpu, _gpu, layouts, windows
from surefoot.filters.plans import Chain, Plan
from surefoot.filters.steps import OPERATIONS_PER_STEP, Place, Triple, Type
from surefoot.filters.windows import Window
from surefoot.io.outputs import Target
from surefoot.io.volumes import Volume
from surefoot.runtime import arrays, boxes, pieces
from surefoot.runtime.arrays import Array
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.pieces import Pass, Piece
from surefoot.runtime.sizes import MiB

LARGEST_PIECE = 576 * MiB  # 256 in and 256 out, with halos: each piece costs the transfer threads some milliseconds
SHORTEST_ROW = 256  # pixels; cutting a row costs as much as a halo of this many


class Part(NamedTuple):
    """Of a source that is a window of the plan's array. Both have the user's order of axes."""

    box: Box  # in the source, of what is to be computed
    origin: tuple[int, ...]  # of the source, in the array


class Stream:
    """Boxes have the plan's order of axes. `source` and `result` have the user's."""

    def __init__(
        self, call: Call, plan: Plan, source: Array | Volume, result: Array | Target, part: Part | None = None
    ) -> None:
        self.call, self.plan, self.source, self.result = call, plan, source, result
        self.on_gpu = call.device.gpu is not None
        self.backend: Any = _gpu if self.on_gpu else _cpu
        part = part or Part(boxes.whole(source.shape), (0,) * len(source.shape))
        self.inner, self.origin = plan.ordered(part.box), plan.ordered(part.origin)
        self.shape, self.source_shape = boxes.shape_of(self.inner), plan.ordered(source.shape)
        reach = dict(zip("zyx", plan.reach, strict=True))
        self.halos = tuple(reach.get(axis, 0) for axis in plan.order)
        self.cut_axes = len(self.shape) - (plan.channels > 1)  # A pixel's channels stay together.
        self.reads_in_place, self.writes_in_place = self._usable(source), self._usable(result)

    def run(self) -> None:
        if not math.prod(self.shape):
            return
        # While there is room, halos must not dwarf a piece.
        roomy = tuple(slice(0, min(size, 6 * max(self._slack(at), 1))) for at, size in enumerate(self.shape))
        steps = self.plan.operations / OPERATIONS_PER_STEP
        if len(self.plan.steps) > 1 or len(self.plan.first) > 1 or self.plan.steps[0].is_separable:
            # The halo is computed too, so a smaller piece is hardly over sooner. Long launches are cut by themselves.
            least = math.prod(min(size, 4 * halo + 1) for size, halo in zip(self.shape, self.halos, strict=True))
            steps = min(steps, self.call.device.steps_per_piece(self.call.threads) / least)
        work = Pass(
            "filtering",
            self.shape[: self.cut_axes],
            self._needs,
            self._compute,
            steps=steps,
            too_large=self._too_large,
            axis_to_cut=self._axis_to_cut,
            largest=self.call.footprint(max(LARGEST_PIECE, self._needs(roomy[: self.cut_axes]))),
        )
        pieces.run(self.call, work)

    # Planning.

    def would_decode_often(self) -> bool:
        """Whether slices decode only whole, and so few fit in a piece that each would be decoded many times."""
        if not isinstance(self.source, Volume) or not self.source.whole_slices:
            return False
        first = self.plan.order.index(self.plan.subject.axes[0])
        slab = [min(size, max(self.halos[at], 1)) if at == first else size for at, size in enumerate(self.shape)]
        starts = [(size - side) // 2 for size, side in zip(self.shape, slab, strict=True)]
        box = tuple(slice(start, start + side) for start, side in zip(starts, slab, strict=True))
        return self.call.footprint(self._needs(box[: self.cut_axes])) * (1 + self.on_gpu) > self.call.ledger.room

    def _usable(self, array: Any) -> bool:
        """Whether kernels can work on the array where it is."""
        if isinstance(array, Volume | Target) or arrays.on_host(array) == self.on_gpu or not array.dtype.isnative:
            return False
        layout = layouts.of(self.plan, self.plan.ordered(array.shape), self.plan.ordered(array.strides), array.itemsize)
        return layout is not None and arrays.aligned(array)

    def _slack(self, at: int) -> int:
        """What a cut across an axis costs, as a halo. A batch has none."""
        axis = self.plan.order[at]
        if axis in "yx" and isinstance(self.source, Volume) and self.source.whole_slices:
            return self.shape[at] + self.halos[at]
        return {"z": 1, "y": 2, "x": SHORTEST_ROW}.get(axis, 0) + self.halos[at]

    def _axis_to_cut(self, box: Box) -> int:
        sizes = boxes.shape_of(box)
        longer = [at for at, size in enumerate(sizes) if size > 1]
        return min(longer, key=lambda at: self._slack(at) / sizes[at])

    def _around(self, box: Box) -> tuple[Box, Window]:
        """From a box of the result to that in the source, and the window that it reads."""
        box = boxes.moved(box, [side.start for side in self.inner]) + self.inner[len(box) :]
        return box, Window.around(box, self.halos, self.source_shape, wrap=self.plan.steps[0].border == "wrap")

    def _as_planes(self, box: Box) -> tuple[int, ...]:
        sizes = dict(zip(self.plan.order, boxes.shape_of(box), strict=True))
        batch = sizes.get("n", 1) * sizes.get("c", 1) // self.plan.channels
        return batch, sizes.get("z", 1), sizes["y"], sizes["x"], self.plan.channels

    def _too_large(self, box: Box) -> bool:
        return layouts.is_too_long(self._as_planes(self._around(box)[0]))

    def _needs(self, box: Box) -> int:
        """Follows `_compute`."""
        plan, call = self.plan, self.call
        box, window = self._around(box)
        inner, outer = self._as_planes(box), self._as_planes(window.sides)
        written, read, native = math.prod(inner), math.prod(outer), plan.subject.native.itemsize
        copies = 1 if window.wraps or not self.reads_in_place else 0
        copies += window.wraps and not (self.reads_in_place and self.on_gpu)
        total = copies * read * self.source.dtype.itemsize + plan.converts_source * read * native
        if isinstance(self.source, Volume):
            reordered = plan.order != plan.subject.axes
            total += call.if_cpu(self.source.scratch_bytes + reordered * read * self.source.dtype.itemsize)
        if isinstance(self.result, Target):
            total += call.if_cpu(self.result.scratch_bytes)
        if not self.writes_in_place:
            total += written * self.result.dtype.itemsize
        if plan.converts_result:
            total += sum(written * chain[-1].result.itemsize for chain in plan.chains if chain)
        repeats = max(map(len, plan.chains))
        targets = (inner, outer) if repeats > 1 else (inner,)
        scratch = [self.backend.needs(step, outer, target, call.threads) for step in plan.steps for target in targets]
        if plan.converts_source or plan.converts_result:
            scratch.append(self.backend.convert_needs(outer, call.threads))
        return total + min(repeats - 1, 2) * read * native + max(scratch)

    # One piece.

    def _compute(self, box: Box, state: None) -> Piece:
        plan = self.plan
        box, window = self._around(box)
        source = self._planes(self._read(window))
        if plan.converts_source:
            stored, source = source, self._scratch(source.shape, plan.subject.native)
            self._convert(stored, plan.subject.kind, source, plan.subject.native.name)
        place = Place(self._corner(boxes.within(box, window.sides)), self._corner(boxes.moved(box, self.origin)))
        box = boxes.within(box, self.inner)
        values = self._part(self.result, box) if self.writes_in_place else self._empty(box, self.result.dtype)
        target = self._planes(values)
        if plan.converts_result:
            first, *second = (self._follow(chain, source, None, target.shape, place) for chain in plan.chains)
            self._convert(first, first.dtype.name, target, plan.result_kind, *second)
        else:
            self._follow(plan.first, source, target, target.shape, place)
        return self._write(box, values)

    def _follow(self, chain: Chain, source: Any, target: Any, shape: tuple[int, ...], place: Place) -> Any:
        """Run a chain. Each step computes just what the later ones reach, which no cut edge of the window spoils."""
        call, backend = self.call, self.backend
        box = tuple(slice(at, at + size) for at, size in zip(place.corner, shape[1:4], strict=True))
        if not chain:
            return source[:, *box]
        target = self._scratch(shape, chain[-1].result) if target is None else target
        reach = np.sum([step.reach for step in chain], axis=0)
        with call.scratch():
            buffers = [self._scratch(source.shape, step.result) for step in chain[:-1][:2]]
            for at, step in enumerate(chain, 1):
                reach -= step.reach
                wanted = windows.reached(box, reach.tolist(), source.shape[1:4], wrap=step.border == "wrap")
                to = target if at == len(chain) else buffers[(at - 1) % 2][:, *boxes.whole(boxes.shape_of(wanted))]
                z, y, x = (side.start for side in wanted)
                with call.scratch():
                    call.charge(call.if_cpu(backend.needs(step, source.shape, to.shape, call.threads)))
                    backend.run(call, step, source, to, Place((z, y, x), place.origin))
                source, box = to, boxes.within(box, wanted)
        return target

    def _convert(self, source: Any, kind: str, target: Any, target_kind: str, minus: Any = None) -> None:
        with self.call.scratch():
            self.call.charge(self.backend.convert_needs(source.shape, self.call.threads))
            self.backend.convert(self.call, source, kind, target, target_kind, minus)

    def _read(self, window: Window) -> Array:
        call = self.call
        if isinstance(self.source, Volume):
            call.charge(call.if_cpu(self.source.scratch_bytes))
        if not window.wraps:
            part = self._part(self.source, window.sides)
            return part if self.reads_in_place else call.read(part)
        joined = self._empty(window.sides, self.source.dtype.newbyteorder("="))
        call.commit([(joined[inside], self._part(self.source, outside)) for inside, outside in window.parts()])()
        return joined

    def _write(self, box: Box, values: Array) -> Piece:
        if self.writes_in_place:
            return Piece()
        if not isinstance(self.result, Target):
            return Piece([(self._part(self.result, box), values)])
        self.call.charge(self.call.if_cpu(self.result.scratch_bytes))
        landed = np.empty(values.shape, values.dtype) if self.on_gpu else values
        as_given = landed.transpose(self.plan.unordered(range(landed.ndim)))
        save = partial(self.result.__setitem__, self.plan.unordered(box), as_given)
        return Piece([(landed, values)] if self.on_gpu else [], then=save)

    def _part(self, array: Array | Volume, box: Box) -> Array:
        if isinstance(array, Volume):
            self.call.charge(self.call.if_cpu(boxes.volume(box) * array.dtype.itemsize))
        return array[self.plan.unordered(box)].transpose(self.plan.permutation)

    def _empty(self, box: Box, dtype: Type) -> Array:
        return self.call.empty(boxes.shape_of(box), dtype)

    def _planes(self, array: Array) -> Any:
        layout = layouts.of(self.plan, array.shape, array.strides, array.itemsize)
        assert layout, "batch axes are cut first, and in order, so a part of a usable array is usable"
        return self._viewed(array, layout)

    def _scratch(self, shape: Any, dtype: Type) -> Any:
        return self._viewed(self.call.empty(shape, dtype), layouts.contiguous(shape, dtype.itemsize))

    def _viewed(self, array: Array, layout: layouts.Layout) -> Any:
        if self.on_gpu:
            return _gpu.Planes(array.data.ptr, array.dtype, layout)
        return as_strided(array, layout.shape, (*layout.strides, layout.shape[4] * array.itemsize, array.itemsize))

    def _corner(self, box: Box) -> Triple:
        starts = {axis: side.start for axis, side in zip(self.plan.order, box, strict=True)}
        return starts.get("z", 0), starts["y"], starts["x"]
