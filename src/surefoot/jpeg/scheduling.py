"""Many files converted at once, within bounds. While one thread waits for the disk, another has the device."""

import errno
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from surefoot.io import folders
from surefoot.io.staging import atomic_write
from surefoot.jpeg import transcoding
from surefoot.jpeg.files import Plan
from surefoot.jpeg.transcoding import Options
from surefoot.runtime import discovery, host, progress, settings, tasks, threads
from surefoot.runtime.errors import Error, InputError, OutOfMemoryError
from surefoot.runtime.sizes import MiB

_DISK_THREADS = 2  # beyond one a core, so that no core idles while a file is read or flushed
_GPU_CALLS = 4  # at once: enough to overlap transfers and kernels
_LEAST_SHARE = 32 * MiB  # of the budget, for one call: smaller pieces are slow
_COPIES = 3  # of its pixels that a file holds at worst: the decoder's, ours, and the bytes that are read and written
# What keeps one file from being written, and not the next: its permissions, or a name that the disk does not take.
_OF_ONE_FILE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ)


@dataclass
class Outcome:
    converted: set[Path] = field(default_factory=set)
    written_bytes: int = 0
    failed: list[Path] = field(default_factory=list)


def convert(plan: Plan, options: Options, tell: Callable[[str], None]) -> Outcome:
    """Convert every input, and `tell` errors and warnings in their order. A fault of the disk or device ends it."""
    with progress.bar() as report:
        job = None if tasks.connected.get() else _Job(plan, options, tell, report)
        if plan.folder:
            folders.create(plan.folder)
        for error in plan.passed_over.unreadable:
            tell(f"error: {error}")
        return job.run() if job else _on_workers(plan, options, tell, report)


def _on_workers(plan: Plan, options: Options, tell: Callable[[str], None], report: settings.Progress) -> Outcome:
    named, total = {tasks.path(path): path for path in plan.outputs}, Outcome()
    pairs = [(tasks.path(path), tasks.path(output)) for path, output in plan.outputs.items()]
    for outcome, lines in tasks.by_batch(partial(_batch, options), pairs):
        total.converted.update(named[path] for path in outcome.converted)
        total.failed += [named[path] for path in outcome.failed]
        total.written_bytes += outcome.written_bytes
        for line in lines:
            tell(line)
        report("converting", len(total.converted) + len(total.failed), len(pairs))
    return total


def _batch(options: Options, pairs: Sequence[tuple[Path, Path]]) -> Iterator[tuple[Outcome, list[str]]]:
    lines: list[str] = []
    yield _Job(Plan(dict(pairs)), options, lines.append, lambda stage, done, total: None).run(), lines


class _Allowance:
    """Bytes that threads take in turn. One that wants more than there is gets it alone."""

    def __init__(self, count: int) -> None:
        self._count, self._taken = count, 0
        self._turn, self._change = threading.Lock(), threading.Condition()

    @contextmanager
    def take(self, count: int) -> Iterator[None]:
        with self._turn, self._change:  # The turn keeps small files from passing a large one for ever.
            self._change.wait_for(lambda: not self._taken or self._taken + count <= self._count)
            self._taken += count
        try:
            yield
        finally:
            with self._change:
                self._taken -= count
                self._change.notify()


class _Job:
    def __init__(self, plan: Plan, options: Options, tell: Callable[[str], None], report: settings.Progress) -> None:
        self.plan, self.options, self.tell, self.report = plan, options, tell, report
        self.outcome = Outcome()
        self.lock, self.stopped = threading.Lock(), threading.Event()
        self.crowded_out: list[Path] = []
        self.untold = deque(plan.outputs)
        self.lines: dict[Path, list[str]] = {}  # of files that are done, but wait for an earlier one

        chosen = settings.current()
        device = discovery.choose(chosen.device, set())
        on_gpu, cores = device.gpu is not None, chosen.threads or host.cores()
        budget = device.budget(chosen.memory)
        self.workers = min(cores + _DISK_THREADS, len(plan.outputs))
        # The CPU writes progressive files on any device.
        calls = min(_GPU_CALLS if on_gpu and not options.progressive else cores, self.workers)
        calls = max(min(calls, budget // _LEAST_SHARE), 1)
        self.calls = threading.Semaphore(calls)
        self.share: dict[str, Any] = {"memory": budget // calls, "threads": max(cores // calls, 1)}
        # Pixels that stay on the GPU would not count against a budget that the user set.
        self.resident = on_gpu and not chosen.memory
        room = host.free_bytes() // 2
        self.pixels = _Allowance(room if on_gpu and not self.resident else min(room, budget))

    def run(self) -> Outcome:
        context = copy_context()  # It holds the settings, which other threads would not see.
        self.report("converting", 0, len(self.plan.outputs))
        try:
            threads.each(lambda path: context.copy().run(self._attempt, path), self.plan.outputs, self.workers)
            for path in self.crowded_out:
                self._attempt(path, alone=True)
        finally:
            self.stopped.set()
            with self.lock:
                self._tell_in_order(wait=False)
        return self.outcome

    def _attempt(self, path: Path, *, alone: bool = False) -> None:
        try:
            with (
                suppress(CancelledError),
                settings.using(progress=self._stop_if_asked, **({} if alone else self.share)),
            ):
                self._convert(path, to="cupy" if self.resident and not alone else "numpy")
        except OutOfMemoryError as error:
            if alone:
                self._fail(path, error)
            else:
                self.crowded_out.append(path)
        except InputError as error:
            self._fail(path, error)
        except BaseException as error:
            if not (isinstance(error, Error) and getattr(error.__cause__, "errno", None) in _OF_ONE_FILE):
                self.stopped.set()
                raise
            self._fail(path, error)

    def _convert(self, path: Path, *, to: str) -> None:
        source, output = transcoding.examine(path), self.plan.outputs[path]
        with self.pixels.take(_COPIES * source.metadata.pixel_bytes):
            self._stop_if_asked()
            data, lost = self._transcode(source, to)
            self._stop_if_asked()
            folders.create(output.parent)
            with atomic_write(output) as file:
                file.write(data)
        with self.lock:
            self.outcome.converted.add(path)
            self.outcome.written_bytes += len(data)
            self._done(path, [f"warning: {path}: {each}" for each in lost])

    def _transcode(self, source: transcoding.Source, to: str) -> tuple[bytes, list[str]]:
        pixels = None if source.jpeg else transcoding.read(source, self.options)
        with self.calls:
            self._stop_if_asked()
            if pixels is None:
                pixels = transcoding.decode(source, self.options, to=to)
            return transcoding.encode(source, pixels, self.options)

    def _fail(self, path: Path, error: Error) -> None:
        with self.lock:
            self.outcome.failed.append(path)
            self._done(path, [f"error: {error}" if f" {path}: " in str(error) else f"error: {path}: {error}"])

    def _done(self, path: Path, lines: list[str]) -> None:
        self.lines[path] = lines
        self._tell_in_order(wait=True)
        self.report("converting", len(self.outcome.converted) + len(self.outcome.failed), len(self.plan.outputs))

    def _tell_in_order(self, *, wait: bool) -> None:
        while self.untold and (self.untold[0] in self.lines or not wait):
            for line in self.lines.pop(self.untold.popleft(), ()):
                self.tell(line)

    def _stop_if_asked(self, *progress: object) -> None:
        """Also called after each piece of a call, since Ctrl-C reaches only the main thread."""
        if self.stopped.is_set():
            raise CancelledError
