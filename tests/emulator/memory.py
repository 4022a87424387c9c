"""Device memory, pools and the current allocator.

A pool keeps CuPy's accounts: blocks are cached, split, and released only when wholly free. But the bytes behind each
allocation are new, poisoned and of the exact size, so that ASan sees an overrun or a use after free.
"""

import ctypes
import threading
import weakref
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from tests.emulator import card, streams
from tests.emulator.errors import OutOfMemoryError

GRAIN = 512
POISON = 0xFF  # NaN as a float, -1 as an integer

_libc = ctypes.CDLL(None)
_libc.free.argtypes = [ctypes.c_void_p]
_lock = threading.RLock()
_pools = weakref.WeakSet()
_thread = threading.local()


class Memory:
    def __init__(self, size):
        address = ctypes.c_void_p()
        if size and _libc.posix_memalign(ctypes.byref(address), ctypes.c_size_t(GRAIN), ctypes.c_size_t(size)):
            raise OutOfMemoryError(f"the host cannot back {size:,} bytes of emulated memory")
        self.ptr, self.size = address.value or 0, size
        ctypes.memset(self.ptr, POISON, size)
        weakref.finalize(self, _free, self.ptr).atexit = False


def _free(address):
    if streams.default.done:
        _libc.free(address)
    else:
        streams.default.enqueue(partial(_libc.free, address))  # Queued kernels may still use it.


@dataclass(frozen=True)
class MemoryPointer:
    mem: Memory
    offset: int = 0
    device_id = 0

    @property
    def ptr(self):
        return self.mem.ptr + self.offset

    def __add__(self, offset):
        return MemoryPointer(self.mem, self.offset + offset)


@dataclass(eq=False)
class _Block:
    """What one cudaMalloc gave a pool."""

    size: int
    taken: dict = field(default_factory=dict)  # sizes by offset

    def gaps(self):
        end = 0
        for offset, size in [*sorted(self.taken.copy().items()), (self.size, 0)]:
            yield offset - end, end
            end = offset + size


class MemoryPool:
    def __init__(self):
        self._blocks, self._limit = [], 0
        with _lock:
            _pools.add(self)

    def malloc(self, size):
        if not size:
            return MemoryPointer(Memory(0))
        rounded = -(-size // GRAIN) * GRAIN
        with _lock:
            block, offset = self._best_fit(rounded) or (self._grow(rounded), 0)
            memory = Memory(size)
            block.taken[offset] = rounded
        weakref.finalize(memory, block.taken.pop, offset)
        return MemoryPointer(memory)

    def _best_fit(self, size):
        fits = [(gap, block, offset) for block in self._blocks for gap, offset in block.gaps() if gap >= size]
        return min(fits, key=lambda fit: fit[0])[1:] if fits else None

    def _grow(self, size):
        if size > self._room():
            self.free_all_blocks()
        if size > self._room():
            raise OutOfMemoryError(f"Out of memory allocating {size:,} bytes")
        self._blocks.append(_Block(size))
        return self._blocks[-1]

    def _room(self):
        return min(memory_info()[0], self._limit - self.total_bytes()) if self._limit else memory_info()[0]

    def free_all_blocks(self):
        with _lock:
            self._blocks = [block for block in self._blocks if block.taken]

    def set_limit(self, size=None):
        self._limit = size or 0

    def get_limit(self):
        return self._limit

    def total_bytes(self):
        return sum(block.size for block in self._blocks)

    def used_bytes(self):
        return sum(sum(block.taken.copy().values()) for block in self._blocks)

    def free_bytes(self):
        return self.total_bytes() - self.used_bytes()


default_pool = MemoryPool()


def memory_info():
    total = card.PROPERTIES["totalGlobalMem"]
    with _lock:
        return max(total - sum(pool.total_bytes() for pool in _pools), 0), total


def get_allocator():
    return getattr(_thread, "allocator", default_pool.malloc)


@contextmanager
def using_allocator(allocator):
    previous, _thread.allocator = get_allocator(), allocator
    try:
        yield
    finally:
        _thread.allocator = previous


def pinned_pointer(memory, offset):
    return memoryview(memory)[offset:]
