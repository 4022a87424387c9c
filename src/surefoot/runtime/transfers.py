"""Copies between the host and a GPU, by several threads, through a few small pinned buffers."""

import math
import queue
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np

from surefoot.runtime import boxes, threads
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.sizes import MiB

THREADS = 8  # each way: one thread's memcpy fills about an eighth of a PCIe 5 link
LANES = 2 * THREADS
BUFFER_BYTES = 4 * MiB  # Less does not repay waking a thread, and contending with it for the GIL.

Chunk = tuple[HostArray, Array]  # the same elements: anyhow on the host, contiguous on the GPU


class Transfers:
    """Copies have their own streams, so they overlap kernels. The GPU's side must be idle, and is when they end."""

    def __init__(self, cupy: ModuleType, gpu: int) -> None:
        self._cuda, self._gpu = cupy.cuda, gpu
        self._lanes: queue.LifoQueue[tuple[Any, HostArray] | None] = queue.LifoQueue()
        for _ in range(LANES):
            self._lanes.put(None)

    def upload(self, host: HostArray, device: Array) -> None:
        _share_out(self._send, [(host, device)])

    def download(self, pairs: Sequence[Chunk]) -> None:
        _share_out(self._receive, pairs)

    def _send(self, chunk: Chunk) -> None:
        host, device = chunk
        runtime = self._cuda.runtime
        with self._lane(device) as (stream, staged):
            staged[...] = host
            runtime.memcpyAsync(
                device.data.ptr, staged.ctypes.data, device.nbytes, runtime.memcpyHostToDevice, stream.ptr
            )
            stream.synchronize()

    def _receive(self, chunk: Chunk) -> None:
        host, device = chunk
        runtime = self._cuda.runtime
        with self._lane(device) as (stream, staged):
            runtime.memcpyAsync(
                staged.ctypes.data, device.data.ptr, device.nbytes, runtime.memcpyDeviceToHost, stream.ptr
            )
            stream.synchronize()
            host[...] = staged

    @contextmanager
    def _lane(self, model: Array) -> Iterator[tuple[Any, HostArray]]:
        """Borrow a stream, and a buffer shaped as `model`."""
        lane = self._lanes.get()
        try:
            with self._cuda.Device(self._gpu):
                lane = lane or (self._cuda.Stream(non_blocking=True), self._buffer())
                yield lane[0], lane[1][: model.nbytes].view(model.dtype).reshape(model.shape)
        finally:
            self._lanes.put(lane)

    def _buffer(self) -> HostArray:
        try:
            pinned = self._cuda.PinnedMemoryPointer(self._cuda.PinnedMemory(BUFFER_BYTES), 0)
        except self._cuda.runtime.CUDARuntimeError:
            return np.empty(BUFFER_BYTES, np.uint8)  # Pinned memory is scarce, and only makes copies faster.
        return np.frombuffer(pinned, np.uint8, BUFFER_BYTES)


def _share_out(copy: Callable[[Chunk], None], pairs: Sequence[Chunk]) -> None:
    total = sum(device.nbytes for _, device in pairs)
    threads.each(copy, _chunks(pairs, BUFFER_BYTES), min(math.ceil(total / BUFFER_BYTES), THREADS))


def _chunks(pairs: Sequence[Chunk], limit: int) -> Iterator[Chunk]:
    for host, device in pairs:
        if device.nbytes > limit:
            for box in boxes.runs(boxes.whole(device.shape), limit // device.itemsize):
                yield host[box], device[box]
        elif device.size:
            yield host, device
