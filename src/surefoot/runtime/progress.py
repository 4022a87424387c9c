"""The progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager

from surefoot.runtime.settings import Progress


@contextmanager
def bar() -> Iterator[Progress]:
    """One bar on standard error, which each pass takes over, and which vanishes at the end."""
    from rich.console import Console
    from rich.progress import Progress as Display

    console = Console(stderr=True)
    shown = console.is_terminal or console.is_jupyter
    with Display(console=console, transient=True, disable=not shown) as display:
        task = display.add_task("starting (the first run compiles kernels)", total=None)

        def report(stage: str, done: int, total: int) -> None:
            display.update(task, description=stage, completed=done, total=total)

        yield report
