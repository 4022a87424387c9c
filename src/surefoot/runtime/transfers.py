"""Copies between the host and a GPU, by several threads, through a few small pinned buffers."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from surefoot.runtime import host, threads
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.sizes import MiB

LANES = 16  # One thread's memcpy, into pages that it is the first to touch, fills a twentieth of a PCIe 5 link.
BUFFER_BYTES = 4 * MiB  # Less does not repay waking a thread, and contending with it for the GIL.
DRIVER_BYTES = 12 * MiB  # Up to here, the driver's own staging on one thread is over sooner than ours on many.
LINE = 64  # bytes of a cache line


class Chunk(NamedTuple):
    """The same elements: anyhow on the host, and contiguous at an address on the GPU."""

    values: HostArray
    address: int
    dtype: np.dtype[Any]  # on the GPU


Load = list[tuple[Chunk, int]]  # what one buffer carries, and where in it
Copy = Callable[[Sequence[Chunk], Sequence[HostArray], Any], None]  # of chunks, through parts of a buffer, on a stream


def suits_the_driver(pairs: Sequence[tuple[HostArray, Array]]) -> bool:
    alike = all(values.flags.c_contiguous and values.dtype == device.dtype for values, device in pairs)
    return alike and sum(values.nbytes for values, _ in pairs) <= DRIVER_BYTES


@dataclass
class _Lane:
    lock: threading.Lock = field(default_factory=threading.Lock)
    made: tuple[Any, HostArray] | None = None  # a stream and a buffer


class Transfers:
    """Copies have their own streams, so they overlap kernels. The GPU's side must be idle, and is when they end."""

    def __init__(self, cupy: ModuleType, gpu: int) -> None:
        self._cuda, self._gpu = cupy.cuda, gpu
        self._lanes = [_Lane() for _ in range(LANES)]
        self._plain_streams: list[Any] = []

    def upload(self, values: HostArray, device: Array) -> None:
        if suits_the_driver([(values, device)]):
            self._plainly([(device.data.ptr, values.ctypes.data, values.nbytes)], self._cuda.runtime.memcpyHostToDevice)
        else:
            self._share_out(self._send, [(values, device)])

    def download(self, pairs: Sequence[tuple[HostArray, Array]]) -> None:
        if suits_the_driver(pairs):
            copies = [(values.ctypes.data, device.data.ptr, values.nbytes) for values, device in pairs]
            self._plainly(copies, self._cuda.runtime.memcpyDeviceToHost)
        else:
            self.download_aside(pairs)

    def download_aside(self, pairs: Sequence[tuple[HostArray, Array]]) -> None:
        """Never by the driver's staging, which holds up the launches of all threads while it touches fresh pages."""
        self._share_out(self._receive, pairs)

    def _plainly(self, copies: Sequence[tuple[int, int, int]], kind: int) -> None:
        try:
            stream = self._plain_streams.pop()
        except IndexError:
            stream = self._cuda.Stream(non_blocking=True)
        self.copy_now(stream, copies, kind)
        self._plain_streams.append(stream)

    def copy_now(self, stream: Any, copies: Sequence[tuple[int, int, int]], kind: int) -> None:
        try:
            for to, source, count in copies:
                self._cuda.runtime.memcpyAsync(to, source, count, kind, stream.ptr)
        finally:
            stream.synchronize()  # After Ctrl-C too, or a copy could land in memory that has a new owner.

    def _send(self, chunks: Sequence[Chunk], staged: Sequence[HostArray], stream: Any) -> None:
        copies = []
        for chunk, own in zip(chunks, staged, strict=True):
            own[...] = chunk.values
            copies.append((chunk.address, own.ctypes.data, own.nbytes))
        self.copy_now(stream, copies, self._cuda.runtime.memcpyHostToDevice)

    def _receive(self, chunks: Sequence[Chunk], staged: Sequence[HostArray], stream: Any) -> None:
        copies = [(own.ctypes.data, chunk.address, own.nbytes) for chunk, own in zip(chunks, staged, strict=True)]
        self.copy_now(stream, copies, self._cuda.runtime.memcpyDeviceToHost)
        for chunk, own in zip(chunks, staged, strict=True):
            chunk.values[...] = own

    def _share_out(self, copy: Copy, pairs: Sequence[tuple[HostArray, Array]]) -> None:
        todo = _loads(chunk for values, device in pairs for chunk in _chunks(values, device.data.ptr, device.dtype))

        def drain(worker: int) -> None:
            lane = next((lane for lane in self._lanes if not lane.lock.locked()), self._lanes[worker])
            with lane.lock, self._cuda.Device(self._gpu):
                try:
                    stream, buffer = lane.made = lane.made or (self._cuda.Stream(non_blocking=True), self._buffer())
                except MemoryError:
                    return  # Any other lane does it all, so a copy that lacks memory has not begun.
                try:
                    for load in threads.taken(todo):
                        staged = [np.ndarray(chunk.values.shape, chunk.dtype, buffer, start) for chunk, start in load]
                        copy([chunk for chunk, _ in load], staged, stream)
                finally:
                    todo.clear()  # After an error or Ctrl-C, the others stop at their next chunk.

        count = min(len(todo), LANES, host.cores()) if len(todo) > 1 else len(todo)
        threads.each(drain, range(count), count)
        if todo:
            raise MemoryError("there is no room for a buffer to copy through")

    def _buffer(self) -> HostArray:
        try:
            pinned = self._cuda.PinnedMemoryPointer(self._cuda.PinnedMemory(BUFFER_BYTES), 0)
        except self._cuda.runtime.CUDARuntimeError:
            return np.empty(BUFFER_BYTES, np.uint8)  # Pinned memory is scarce, and only makes copies faster.
        return np.frombuffer(pinned, np.uint8, BUFFER_BYTES)


def _chunks(values: HostArray, address: int, dtype: np.dtype[Any]) -> Iterator[Chunk]:
    """Runs of whole rows that fit a buffer; or parts of one row, where that is too long."""
    if values.size * dtype.itemsize <= BUFFER_BYTES:
        if values.size:
            yield Chunk(values, address, dtype)
        return
    row_bytes = values.size // len(values) * dtype.itemsize
    rows = BUFFER_BYTES // row_bytes
    for first in range(0, len(values), rows or 1):
        yield from _chunks(values[first : first + rows] if rows else values[first], address + first * row_bytes, dtype)


def _loads(chunks: Iterable[Chunk]) -> deque[Load]:
    """Small chunks share a buffer, and so one wait."""
    loads, end = deque[Load](), 0
    for chunk in chunks:
        count = chunk.values.size * chunk.dtype.itemsize
        if not loads or end + count > BUFFER_BYTES:
            loads.append([])
            end = 0
        loads[-1].append((chunk, end))
        end += count + -count % LINE
    return loads
