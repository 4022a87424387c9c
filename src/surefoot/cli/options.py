"""What the commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from surefoot.runtime.errors import InputError

Device = Annotated[str | None, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Memory = Annotated[str | None, typer.Option(help="Bound on working memory, such as 512MiB.")]
Threads = Annotated[int | None, typer.Option(help="CPU threads. By default, every core.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")]


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path | None], *, overwrite: bool) -> None:
    """Refuse, before any work is done, to replace an input ever, or another file unasked."""
    sources = {_identity(source.expanduser()) for source in inputs if source and source.expanduser().exists()}
    for output in filter(Path.exists, outputs):
        if _identity(output) in sources:
            raise InputError(f"{output} is one of the inputs: choose another name for the output")
        if not overwrite:
            raise InputError(f"{output} exists: choose another name, or pass --overwrite")


def _identity(path: Path) -> tuple[int, int]:
    """What `Path.samefile` compares, which would take a folder's every pair of files."""
    status = path.stat()
    return status.st_dev, status.st_ino
