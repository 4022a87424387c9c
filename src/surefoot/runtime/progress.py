"""The progress bar."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from surefoot.runtime.settings import Progress, current

Value = TypeVar("Value")


def counted(report: Progress | None, stage: str, values: Iterable[Value], total: int) -> Iterator[Value]:
    for done, value in enumerate(values, start=1):
        if report:
            report(stage, done, total)
        yield value


@contextmanager
def reporting() -> Iterator[Progress | None]:
    """What the settings ask for, for work that is many calls."""
    if (chosen := current().progress) is True:
        with bar() as report:
            yield report
    else:
        yield chosen or None


@contextmanager
def bar() -> Iterator[Progress]:
    """One bar on standard error, which each pass takes over, and which vanishes at the end."""
    from rich.console import Console
    from rich.progress import Progress as Display

    console = Console(stderr=True)
    shown = console.is_terminal or console.is_jupyter
    # Rich prints above the bar whatever goes to standard output, which would keep it out of a log.
    above = console.is_jupyter or Console().is_terminal
    with Display(console=console, transient=True, disable=not shown, redirect_stdout=above) as display:
        task = display.add_task("starting (the first run compiles kernels)", total=None)

        def report(stage: str, done: int, total: int) -> None:
            display.update(task, description=stage, completed=done, total=total)

        yield report
