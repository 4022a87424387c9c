"""A cluster on this machine: spawned processes, each with a GPU of its own while they last."""

import logging
import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from surefoot.runtime import discovery, extras, host, settings
from surefoot.runtime.errors import Error, InputError
from surefoot.runtime.sizes import MiB, format_bytes

MOST_WORKERS = 256
# Dask pauses a worker at 80% of its limit, and for good if that is libraries, or freed memory that malloc keeps.
LEAST_LIMIT = 384 * MiB
LEAST_UNTRIMMED = 768 * MiB
LOOPBACK = "127.0.0.1"
_CONFIG = {
    "distributed.worker.multiprocessing-method": "spawn",  # CUDA does not survive a fork.
    "distributed.deploy.lost-worker-timeout": "1 day",  # Dask gives up on a replacement that takes 15 s to start.
    "distributed.diagnostics.nvml": False,
    "distributed.worker.profile.enabled": False,  # This and the next wake each process 150 times a second.
    "distributed.admin.tick.interval": "1s",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
_UNTRIMMED = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}  # Dask's maps every array anew.


@contextmanager
def started(count: int | None, memory_limit: int | None) -> Iterator[Any]:
    import dask
    from distributed import Nanny, Scheduler, Security, SpecCluster

    extras.cluster("cryptography")
    gpus = _gpus()
    count = count or len(gpus) or 1
    if (limit := memory_limit or host.free_bytes() // count) < LEAST_LIMIT:
        raise InputError(
            f"a worker would have {format_bytes(limit)} of memory, and needs {format_bytes(LEAST_LIMIT)}: "
            + ("raise worker_memory" if memory_limit else "start fewer, or close other programs")
        )
    # Whoever reaches a scheduler can run code as its owner, and other users of a machine reach its loopback.
    shared = {"security": Security.temporary(), "protocol": "tls", "host": LOOPBACK}
    pages = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    with (
        dask.config.set(_CONFIG | (_UNTRIMMED if limit >= LEAST_UNTRIMMED else {})),
        _environment_kept(),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as spills,
    ):
        options = {"nthreads": 1, "memory_limit": limit, "local_directory": spills}
        options |= {**shared, **pages, "silence_logs": logging.CRITICAL, "preload": [__name__]}
        workers = {
            number: {"cls": Nanny, "options": {**options, "env": environment(number, count, gpus)}}
            for number in range(count)
        }
        scheduler = {"cls": Scheduler, "options": {**shared, **pages, "port": 0}}
        try:
            cluster = SpecCluster(workers, scheduler, security=shared["security"], silence_logs=logging.CRITICAL)
        except RuntimeError as error:
            raise Error(
                f"the workers could not start ({error}). They import your script, so keep its work below "
                '`if __name__ == "__main__":`'
            ) from error
        with cluster:
            cluster.wait_for_workers(count)
            yield cluster


def dask_setup(worker: Any) -> None:
    """Dask calls this as a worker starts. A terminal's Ctrl-C reaches it too, but is for its owner to act on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def _environment_kept() -> Iterator[None]:
    """Dask sets its workers' variables, such as OMP_NUM_THREADS=1, in this process too."""
    import dask

    absent = {*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"} - set(os.environ)
    try:
        yield
    finally:
        for name in absent:
            os.environ.pop(name, None)


def environment(number: int, count: int, gpus: list[str]) -> dict[str, str]:
    own = {"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} if gpus else {}
    return own | {"SUREFOOT_THREADS": str(max(host.cores() // count, 1))}


def _gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them. None are handed out if the settings name one device."""
    if settings.current().device not in ("auto", "cuda"):
        return []
    count, visible = discovery.gpu_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return [name.strip() for name in visible.split(",")[:count]] if visible else list(map(str, range(count)))
