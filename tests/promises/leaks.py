"""What a call could leave behind."""

import gc
import threading
import time

import cv2

from surefoot.runtime import settings
from tests.promises import heap
from tests.promises.injection import current_device

PATIENCE = 20  # looks, since a worker drops its last task a moment after the call has ended


def held():
    """Amounts that no call may add to."""
    amounts = {
        "host arrays": heap.library().arrays(),
        "threads": sum(not thread.name.startswith("surefoot_") for thread in threading.enumerate()),  # but the shared
    }
    if (device := current_device()).gpu is not None:
        amounts["bytes of working memory"] = sum(pool.used_bytes() for pool in device._idle_pools)
        amounts["bytes in the user's pool"] = device.cupy.get_default_memory_pool().used_bytes()
    return amounts


def borrowed():
    """Settings, ours and other libraries', that calls change for a while."""
    device = current_device()
    return settings.current(), cv2.getNumThreads(), None if device.gpu is None else device.cupy.cuda.get_allocator()


def growth(before):
    """Each amount that stays above what `held` gave before."""
    for look in range(PATIENCE):
        if not (grown := {name: now - before[name] for name, now in held().items() if now > before[name]}):
            break
        time.sleep(0.001 * look)
        if look % 8 == 1:
            gc.collect()
    return grown
