import json
import shutil
import textwrap
from itertools import groupby
from operator import itemgetter
from typing import Annotated, Any

import typer

from surefoot.cli.printing import printable


def doctor(
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object, for scripts and bug reports.")
    ] = False,
    timeout: Annotated[int, typer.Option(metavar="SECONDS", min=1, help="Time limit of each step.")] = 180,
) -> None:
    """Check this machine, run a small job of each kind on each device, and name the cure for what fails.

    Exits with 0 if nothing fails, also where there is no GPU, and with 1 if something does.
    """
    from rich.console import Console

    from surefoot.doctor import findings, gathering, judging, report

    console = Console(stderr=True, markup=False, highlight=False)
    with console.status("Starting") as status:
        say = status.update if console.is_terminal else console.print
        machine = gathering.gather(timeout, lambda step: say(f"{findings.doing(step)} ..."))
    told = report.report(machine, judging.judge(machine))
    if as_json:
        typer.echo(json.dumps(told, indent=2))
    else:
        _print(told)
    raise typer.Exit(0 if told["ok"] else 1)


def _print(told: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from surefoot.doctor import report

    for name, text in report.software_rows(told):
        typer.echo(f"  {name:18}{printable(text)}")
    heading, *rows = report.device_rows(told)
    table = Table(*heading, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    Console(markup=False).print(table)
    for (advice, commands), group in groupby(told["findings"], itemgetter("cure", "commands")):
        for found in group:
            _wrap(f"{found['severity']}: {found['message']}")
        _wrap(f"  cure: {advice}{':' if commands else ''}")
        for command in commands:
            typer.echo(f"    {command}")  # Never wrapped, so that it can be pasted.
        typer.echo()
    typer.echo(report.conclusion(told))


def _wrap(text: str) -> None:
    width = min(shutil.get_terminal_size().columns, 120)
    typer.echo(
        textwrap.fill(printable(text), width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    )
