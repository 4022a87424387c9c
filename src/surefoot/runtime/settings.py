"""Where calls run and within what limits: `using` over `configure` over the environment."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from surefoot.runtime import checks
from surefoot.runtime.errors import InputError
from surefoot.runtime.sizes import parse_bytes

if TYPE_CHECKING:
    from surefoot.runtime.call import Device

Progress = Callable[[str, int, int], None]

MAX_THREADS = 1024


@dataclass
class Run:
    """What the calls inside a `using` block did."""

    device: str | None = None  # of the latest call: "cpu" or "cuda:0"
    peak_bytes: int = 0  # the most working memory that any one call held
    pieces: int = 0  # over all calls

    def add(self, device: str, peak_bytes: int, pieces: int) -> None:
        self.device, self.peak_bytes, self.pieces = device, max(self.peak_bytes, peak_bytes), self.pieces + pieces


class Settings(NamedTuple):
    device: "str | Device" = "auto"
    memory: int | None = None
    threads: int | None = None
    progress: bool | Progress = False
    runs: tuple[Run, ...] = ()


_VARIABLES = {name: f"SUREFOOT_{name.upper()}" for name in ("device", "memory", "threads")}
_DEFAULTS = Settings()
_configured: dict[str, Any] = {}
_scoped: ContextVar[dict[str, Any] | None] = ContextVar("surefoot_settings", default=None)


def configure(
    *,
    device: str | None = None,
    memory: int | str | None = None,
    threads: int | str | None = None,
    progress: bool | Progress | None = None,
) -> None:
    """Set the defaults of the whole process. The options are those of `using`; one left out stays as it is."""
    _configured.update(_checked(device=device, memory=memory, threads=threads, progress=progress))


@contextmanager
def using(
    *,
    device: "str | Device | None" = None,
    memory: int | str | None = None,
    threads: int | str | None = None,
    progress: bool | Progress | None = None,
) -> Iterator[Run]:
    """Choose the device and limits for the calls that this thread makes inside the block.

    Parameters
    ----------
    device : "auto", "cpu", "cuda" or "cuda:N"
        "auto" takes a usable GPU, else the CPU. "cuda" never falls back.
    memory : int or str
        Bound on each call's working memory on the device that computes, such as "64MiB". Inputs and results do not
        count. "auto" is most of what is free.
    threads : int
        CPU threads to compute with. "auto" is every core that the process may use.
    progress : bool or callable
        True draws a bar on standard error. A callable gets ``(stage, done, total)`` after each piece.

    Yields
    ------
    Run
        Its `device`, `peak_bytes` and `pieces` are filled in as calls end.
    """
    run = Run()
    outer = _scoped.get() or {}
    options = _checked(device=device, memory=memory, threads=threads, progress=progress)
    try:
        _scoped.set({**outer, **options, "runs": (*outer.get("runs", ()), run)})
        yield run
    finally:
        _scoped.set(outer)  # Ctrl-C can come before a token to reset it by is stored.


def current() -> Settings:
    chosen = _configured | (_scoped.get() or {})
    for name, variable in _VARIABLES.items():
        if name not in chosen and (text := os.environ.get(variable)):
            try:
                chosen |= _checked(**{name: text})
            except InputError as error:
                raise InputError(f"{variable}: {error}") from None
    return Settings(**chosen) if chosen else _DEFAULTS


def _checked(*, device: Any = None, memory: Any = None, threads: Any = None, progress: Any = None) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if device is not None:
        # str() also admits a torch.device.
        options["device"] = device if hasattr(device, "begin") else _device_name(str(device))
    if memory is not None:
        options["memory"] = None if memory == "auto" else parse_bytes(memory)
    if threads is not None:
        count = int(threads) if isinstance(threads, str) and threads.isdecimal() else threads
        options["threads"] = None if count == "auto" else checks.integer("threads", count, 1, MAX_THREADS)
    if progress is not None:
        cure = "give True, False or a function of (stage, done, total)"
        options["progress"] = progress if callable(progress) else checks.flag("progress", progress, cure)
    return options


def _device_name(text: str) -> str:
    name = text.strip().lower()
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise InputError(f"device is {text!r}: choose from 'auto', 'cpu', 'cuda' and 'cuda:N'")
    return name
