import json
import shutil
import sys
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from surefoot.cli.printing import printable, tell
from surefoot.runtime.errors import InputError


def explain(
    path: Annotated[
        Path | None, typer.Argument(metavar="LOG", help="A program's output. By default, or as -, standard input.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, for scripts.")] = False,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Of the log: utf-16 for PowerShell's files.")] = "utf-8",
) -> None:
    """Find the first real error in the output of any CUDA program, and give its likely causes and what to try.

    Exits with 0 if it finds no error, with 1 if it finds one, and with 2 if it cannot read the log.
    """
    from surefoot.doctor.logs import prose, reading, report

    try:
        if path and str(path) != "-":
            log = reading.read_file(path, encoding)
        elif sys.stdin and (path or not sys.stdin.isatty()):
            log = reading.read(sys.stdin.buffer, "the input", encoding)
        else:
            raise InputError("there is no log; name a file, or pipe one in: PROGRAM 2>&1 | surefoot explain")
    except InputError as error:  # 1, the code of other commands' errors, here means that the log has one.
        tell(f"error: {error}")
        raise typer.Exit(2) from None
    told = report.explain(log)
    if as_json:
        typer.echo(json.dumps(told, indent=2))
    else:
        for paragraph in prose.paragraphs(told):
            _print(*paragraph)
    raise typer.Exit(0 if told["ok"] else 1)


def _print(text: str, lead: str, wraps: bool) -> None:
    wrapper = textwrap.TextWrapper(
        min(shutil.get_terminal_size().columns, 120),
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )
    typer.echo(wrapper.fill(printable(text)) if wraps else lead + printable(text))
