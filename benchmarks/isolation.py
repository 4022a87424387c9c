"""A process apart for a peer that may crash, hang or poison its CUDA context: it then loses one figure, not the run."""

import multiprocessing
from collections.abc import Callable, Hashable
from multiprocessing.connection import Connection
from typing import Self, TypeVar

from benchmarks.table import PeerError

Result = TypeVar("Result")

PATIENCE = 60  # seconds for one call, with the start of the process
LONGEST_REASON = 80  # characters


class Isolated:
    """The process starts when it is first needed, and again after a crash."""

    def __init__(self) -> None:
        self._process = None
        self._crashes: dict[Hashable, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stop()

    def call(self, work: Callable[[], Result], kind: Hashable) -> Result | str:
        """What `work` returns there, or why it failed. A `kind` of work that has crashed is not tried again."""
        if kind in self._crashes:
            return self._crashes[kind]
        if self._process is None:
            self._start()
        try:
            self._pipe.send(work)
            sound, outcome = self._pipe.recv() if self._pipe.poll(PATIENCE) else (False, f"hung for {PATIENCE} s")
        except (EOFError, OSError):
            self._process.join(PATIENCE)
            sound, outcome = False, f"crashed with exit code {self._process.exitcode}"
        if not sound:
            self._crashes[kind] = outcome
            self._stop()
        return outcome

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self._process.start()
        far_end.close()  # Or a crash would not read as the pipe's end.

    def _stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None


def reason(error: Exception) -> str:
    """Short enough for a table's cell."""
    text = str(error) if isinstance(error, PeerError) else f"{type(error).__name__}, {error}"
    return " ".join(text.replace("|", " ").split())[:LONGEST_REASON]


def _serve(pipe: Connection) -> None:
    """Answers with whether the process is still sound, and the outcome. A refusal leaves it sound."""
    while True:
        try:
            pipe.send((True, pipe.recv()()))
        except EOFError:
            return
        except Exception as error:
            pipe.send((isinstance(error, PeerError), reason(error)))
