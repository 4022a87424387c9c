"""The options that the commands share."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from surefoot.runtime.errors import InputError
from surefoot.runtime.settings import Run, using
from surefoot.runtime.sizes import counted

Device = Annotated[str | None, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Memory = Annotated[str | None, typer.Option(help="Bound on working memory, such as 512MiB.")]
Threads = Annotated[int | None, typer.Option(help="CPU threads. By default, every core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Of a Dask cluster to work on.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Work on so many processes here, which take the GPUs in turn.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")]
SkipExisting = Annotated[bool, typer.Option("--skip-existing", help="Keep outputs that exist, to resume a run.")]
ValueRange = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="The values for black and white in deep, signed or float images."),
]

_SEVERAL_NUMBERS = ("--value-range", "--color-range", "--limits", "--region", "--squares", "--dots")


class Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Other options' numbers are joined by commas, so these take that form too."""
        words: list[str] = []
        for word in args:
            option, _, value = word.partition("=")
            if option in _SEVERAL_NUMBERS and value:
                words += [option, *value.split(",")]
            else:
                words += word.split(",") if words and words[-1] in _SEVERAL_NUMBERS else [word]
        return super().parse_args(ctx, words)


@contextmanager
def placed(
    device: str | None,
    memory: str | None,
    threads: int | None,
    scheduler: str | None,
    workers: int | None,
    *,
    progress: bool = False,
) -> Iterator[Run]:
    """The settings of a command, and its cluster if it names one."""
    from surefoot.cluster import connect

    with (
        using(device=device, memory=memory, threads=threads, progress=progress or None) as run,
        nullcontext() if scheduler is None and workers is None else connect(scheduler, workers=workers),
    ):
        yield run


def width_and_height(option: str, text: str) -> tuple[int, int]:
    """A comma is refused: in a filter's window it would put the height first."""
    if not (sides := re.fullmatch(r"\s*([1-9][0-9]{0,6})\s*(?:[xX×]\s*([1-9][0-9]{0,6})\s*)?", text)):
        raise InputError(f"{option} is {text!r}: give the width and the height, as in 640x480, or one number")
    return int(sides[1]), int(sides[2] or sides[1])


def kept(
    outputs: Collection[Path],
    *,
    overwrite: bool,
    skip_existing: bool,
    is_whole: Callable[[Path], bool] = os.path.isfile,
) -> set[Path]:
    """Those of a batch's outputs that exist and are to stay. Unless the user has said so, that is refused."""
    if overwrite and skip_existing:
        raise InputError("--overwrite and --skip-existing exclude each other: pass one")
    existing = [] if overwrite else list(filter(is_whole, outputs))
    if existing and not skip_existing:
        raise InputError(
            f"{existing[0]} exists ({len(existing):,} of {counted(len(outputs), 'file')} to be written): "
            "pass --overwrite to replace what exists, or --skip-existing to keep it"
        )
    return set(existing)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path | None], *, overwrite: bool) -> None:
    """Refuse, before any work is done, to replace an input ever, or another file unasked."""
    from surefoot.io.paths import spare

    spare(outputs := list(outputs), inputs)
    if not overwrite and (output := next(filter(os.path.exists, outputs), None)):
        raise InputError(f"{output} exists: choose another name, or pass --overwrite")
