"""One call of a public function on one device: its memory, its inputs and its results."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from os import PathLike
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from surefoot.runtime import arrays, host, threads
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.errors import InputError, OutOfMemoryError
from surefoot.runtime.ledger import Arena, Ledger
from surefoot.runtime.settings import Progress, Settings
from surefoot.runtime.sizes import GiB, format_bytes

Value = TypeVar("Value")
Write = tuple[Array, Array]  # a part of a result, on the host or the device; and its values, on the device

SHARE_OF_FREE = 0.8  # the default budget
PLENTY = 2 * GiB  # More free memory than this makes no piece larger.
TASKS_PER_THREAD = 4  # evens out items of unequal cost


class Device(ABC):
    name: str  # "cpu" or "cuda:0"
    gpu: int | None  # its index
    lost: str | None = None  # why it can do no more work in this process, and the cure

    @abstractmethod
    def steps_per_piece(self, threads: int) -> float:
        """How many steps of an inner loop, of some 50 operations each, end well within a second."""

    @abstractmethod
    def free_bytes(self, enough: float = math.inf) -> int:
        """A reading that is a moment old will do, if it was `enough`."""

    def budget(self, memory: int | None, enough: float = math.inf) -> int:
        """Most of what is free, or `memory` if that is less. `enough` is as for `free_bytes`."""
        free = int(SHARE_OF_FREE * self.free_bytes(enough))
        return min(memory or free, free)

    @abstractmethod
    def begin(self, settings: Settings) -> "Call":
        """A call, for a ``with`` statement."""


@dataclass(eq=False)
class Kept(Generic[Value]):
    """Something worth keeping from pass to pass. `value` turns None when the memory is needed for more vital things."""

    arena: Arena = field(default_factory=Arena)
    value: Value | None = None


class Call(ABC):
    """What a job computes with. Working memory lasts to the end of the piece that allocated it."""

    def __init__(self, device: Device, settings: Settings) -> None:
        self.device = device
        self.ledger = Ledger(device.budget(settings.memory, PLENTY), device.name)
        self._threads = settings.threads
        self.progress: Progress | None = None
        self.pieces = 0
        self._arenas = [Arena()]
        self._kept: list[Kept[Any]] = []
        self._inputs: list[Array] = []
        self._model: Any = None  # the input whose kind the results take
        self.library: str | None = None  # or the library that the user named for them

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """May be repeated, to finish what Ctrl-C has cut short."""
        self.drop_kept()
        self.release(self._arenas[0])

    @cached_property
    def threads(self) -> int:
        return self._threads or host.cores()

    def backend(self, package: str) -> Any:
        """A package's `_cpu` or `_gpu`. Only the first loads Numba."""
        return import_module(f"{package}._cpu" if self.device.gpu is None else f"{package}._gpu")

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """The block's passes report no progress: they are steps of something larger, which reports its own."""
        progress, self.progress = self.progress, None
        try:
            yield
        finally:
            self.progress = progress

    # What each kind of device provides.

    @abstractmethod
    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> Array:
        """Working memory on the device."""

    @abstractmethod
    def read(self, window: Array) -> Array:
        """A window of an input, on the device: contiguous, aligned, in native byte order, and not to be written."""

    @abstractmethod
    def fetch(self, array: Array) -> HostArray:
        """An array's values on the host, now. Not to be written."""

    @abstractmethod
    def commit(self, writes: Sequence[Write]) -> Callable[[], None]:
        """Start the writes that end a piece. They, and the piece, are done when the returned function returns."""

    def hand_over(self, writes: Sequence[Write]) -> Callable[[], None]:
        """As `commit`, for writes that another thread finishes while this one goes on computing."""
        return self.commit(writes)

    def wait(self) -> None:
        """Wait until the device is idle."""
        self.commit(())()

    def footprint(self, count: int) -> int:
        """What a piece that asks for `count` bytes in all may take, once the allocator has rounded."""
        return count

    def trim(self) -> None:  # noqa: B027
        """Give back cached memory. A cached block that has been split can leave no room for what the ledger allows."""

    def _adopt(self, name: str, array: Any) -> Array:
        return arrays.host_array(name, array)

    def results_on_gpu(self) -> bool:
        return False

    def new_result(self, shape: Sequence[int], dtype: DTypeLike) -> Array:
        """An array that outlasts the call, where the results are to be."""
        return self.host_result(shape, dtype)

    # Inputs and results.

    def accept(self, name: str, array: Any) -> Array:
        """A user's array as a NumPy or CuPy array on the same memory."""
        arrays.check_usable(name, array)
        if self._model is None or (arrays.on_host(self._model) and not arrays.on_host(array)):
            self._model = array
        self._inputs.append(self._adopt(name, array))
        return self._inputs[-1]

    @contextmanager
    def passing_inputs(self) -> Iterator[None]:
        """What the block accepts is not held to the end of the call, and has no say in where the results go."""
        inputs, model = list(self._inputs), self._model
        try:
            yield
        finally:
            self._inputs, self._model = inputs, model

    def check_result(self, count: int, cure: str, *, on_gpu: bool = False) -> None:
        """Refuse beforehand a result of `count` bytes that cannot fit."""
        free = self.device.free_bytes(count) if on_gpu else host.free_bytes(count)
        if count > free:
            where = f"on {self.device.name}" if on_gpu else "in host memory"
            raise OutOfMemoryError(
                f"the result takes {format_bytes(count)}, but {format_bytes(free)} is free {where}: {cure}"
            )

    def host_result(self, shape: Sequence[int], dtype: DTypeLike) -> HostArray:
        self.check_result(math.prod(shape) * np.dtype(dtype).itemsize, "work on a part of the input at a time")
        return np.empty(shape, dtype)

    @contextmanager
    def result(self, shape: Sequence[int], dtype: DTypeLike, out: Any = None) -> Iterator[Array]:
        """The array that passes write a result to, where the inputs are.

        If `out` overlaps an input, it is written only when the block has succeeded: no piece then reads what another
        wrote, and a failure leaves the input whole.
        """
        if out is None:
            yield self.new_result(shape, dtype)
            return
        if isinstance(out, str | PathLike):
            mapped = f"np.lib.format.open_memmap('name.npy', 'w+', '{np.dtype(dtype)}', {tuple(map(int, shape))})"
            raise InputError(f"out is the path {str(out)!r}, not an array: to write a file, pass {mapped}")
        arrays.check_usable("out", out)
        target = self._adopt("out", out)
        if target.shape != tuple(shape) or target.dtype != dtype:
            raise InputError(f"out is {target.dtype} {target.shape}: it must be {np.dtype(dtype)} {tuple(shape)}")
        if not arrays.writable(out):
            raise InputError("out is read-only, or not an array: pass a writable array, or leave it out")
        if any(arrays.overlap(target, source) for source in self._inputs):
            staged = (self.host_result if arrays.on_host(target) else self.new_result)(shape, dtype)
            yield staged
            self.commit([(target, staged)])()
        else:
            yield target

    def place(self, result: Array) -> Array:
        """A result that was finished on the host, moved to where the inputs are."""
        return result

    def give(self, result: Array) -> Any:
        """A finished result, as the kind of array that came in."""
        placed = self.place(result)
        return arrays.as_library(placed, self.library) if self.library else arrays.like(placed, self._model)

    # Working memory.

    def charge(self, count: int) -> None:
        """Count bytes that are allocated elsewhere, such as a library's scratch."""
        self.ledger.charge(self._arenas[-1], count)

    def if_cpu(self, count: int) -> int:
        """How much of `count` bytes of host memory falls under the budget."""
        return count if self.device.gpu is None else 0

    def inside(self, arena: Arena, work: Callable[[], Value]) -> Value:
        """Do work that allocates in `arena`, which is released only if it fails."""
        self._arenas.append(arena)
        try:
            return work()
        except BaseException:
            self.release(arena)
            raise
        finally:
            self._arenas.pop()

    def release(self, arena: Arena) -> None:
        if arena.held:
            self.wait()
        self.ledger.release(arena)

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """What the block allocates goes when it ends, and not only with the piece."""
        self._arenas.append(Arena())
        try:
            yield
        finally:
            self.release(self._arenas.pop())

    @contextmanager
    def host_scratch(self, count: int) -> Iterator[None]:
        """Count host memory that a job holds between its passes."""
        arena = Arena()
        if self.if_cpu(count) > self.ledger.room:
            self.drop_kept()
        self.ledger.charge(arena, self.if_cpu(count))
        try:
            yield
        finally:
            self.ledger.release(arena)

    def between_passes(self, shape: Sequence[int], dtype: DTypeLike) -> Array:
        """An array for one pass to write and the next to read: on the host, if it would crowd a GPU's pieces."""
        if self.device.gpu is None:
            return self.empty(shape, dtype)
        if 3 * self.footprint(math.prod(shape) * np.dtype(dtype).itemsize) <= self.ledger.room:
            with suppress(MemoryError):
                return self.empty(shape, dtype)
        return self.host_result(shape, dtype)

    def keep(self, count: int, make: Callable[[], Value]) -> Kept[Value]:
        """Make something of `count` bytes that saves time, if it leaves the pieces a third of the budget."""
        kept: Kept[Value] = Kept()
        if 3 * count <= 2 * self.ledger.room:
            try:
                kept.value = self.inside(kept.arena, make)
                self._kept.append(kept)
            except MemoryError:
                pass  # The job does without.
        return kept

    def drop(self, kept: Kept[Any]) -> None:
        """Give up one thing that `keep` made, if it is still there."""
        if kept in self._kept:
            self._kept.remove(kept)
            kept.value = None
            self.release(kept.arena)

    def drop_kept(self) -> bool:
        """Give up all that `keep` made, and say whether there was any."""
        dropped = list(self._kept)
        for kept in dropped:
            self.drop(kept)
        return bool(dropped)

    def spread(self, work: Callable[[int, int], object], count: int, *, least: int = 1, most: int = 0) -> None:
        """Call ``work(start, stop)`` on the CPU's cores, over ranges that cover `count` items.

        A range has at least `least` items; and at most `most`, if that is given, since Ctrl-C must wait for it.
        """
        size = max(least, min(math.ceil(count / (TASKS_PER_THREAD * self.threads)), most or count))
        threads.each(lambda start: work(start, min(start + size, count)), range(0, count, size), self.threads)

    def spread_with_scratch(
        self, work: Callable[[int, int, int], object], count: int, words: int, *, most: int = 0
    ) -> None:
        """As `spread`, for ``work(address, start, stop)``. Each thread has so many 8-byte words at its address."""
        idle = deque(self.empty((min(self.threads, count), words), np.uint64))

        def with_scratch(start: int, stop: int) -> None:
            scratch = idle.pop()
            work(arrays.address(scratch), start, stop)
            idle.append(scratch)

        self.spread(with_scratch, count, most=most)
