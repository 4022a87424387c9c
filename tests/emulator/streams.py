"""Streams and events. Work runs as late as CUDA would allow: when something waits for it."""

import ctypes
import threading
import weakref
from collections import deque

HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE = 1, 2, 3

_streams = weakref.WeakValueDictionary()


class Stream:
    """Kernels always go to `default`. Other streams carry copies, and wait for it only if they are blocking."""

    def __init__(self, non_blocking=False):
        self.ptr = id(self)
        self._non_blocking = non_blocking
        self._queue = deque()
        self._lock = threading.RLock()
        _streams[self.ptr] = self

    @property
    def done(self):
        return not self._queue

    def enqueue(self, work):
        self._queue.append(work)

    def synchronize(self):
        if not self._non_blocking and self is not default:
            default.synchronize()
        self.run_until(lambda: False)

    def run_until(self, reached):
        with self._lock:
            while self._queue and not reached():
                try:
                    self._queue[0]()  # It stays queued meanwhile, so that `done` is false.
                finally:
                    self._queue.popleft()


default = Stream()


class Event:
    def __init__(self, block=False, disable_timing=False):
        self.done = True

    def record(self, stream=default):
        self.done = False
        stream.enqueue(lambda: setattr(self, "done", True))

    def synchronize(self):
        default.run_until(lambda: self.done)


def memcpy_async(to, source, count, kind, stream):
    if kind not in (HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE):
        raise ValueError(f"the emulator has no copies of kind {kind}")
    if kind == HOST_TO_DEVICE and stream == default.ptr:
        source = ctypes.string_at(source, count)  # The driver takes its own copy of pageable memory at once.
    _streams[stream].enqueue(lambda: ctypes.memmove(to, source, count))


def memset_async(to, value, count, stream):
    _streams[stream].enqueue(lambda: ctypes.memset(to, value, count))
