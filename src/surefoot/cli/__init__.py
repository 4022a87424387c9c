"""The command line. Each command imports what it needs when it runs, so that ``--help`` is instant."""

import io
import logging
import signal
import sys
import warnings
from contextlib import suppress
from typing import Annotated

import typer

import surefoot
from surefoot.cli import demo, dic, doctor, explain, filter, haar, jpeg, voxels
from surefoot.cli.options import Commands
from surefoot.cli.printing import as_typed, printable
from surefoot.runtime.errors import Error, OutOfMemoryError, naming_shortages

app = typer.Typer(
    cls=Commands,
    help="GPU imaging that finishes the job.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.command()(doctor.doctor)
app.command()(explain.explain)
app.command()(jpeg.jpeg)
app.add_typer(dic.app, name="dic")
app.add_typer(filter.app, name="filter")
app.add_typer(voxels.app, name="voxels")
app.add_typer(haar.app, name="haar")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"surefoot {surefoot.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    pass


def main() -> None:
    logging.getLogger("tifffile").disabled = True  # What is wrong with a file comes as one error of ours.
    warnings.formatwarning = lambda message, *_, **__: printable(as_typed(f"warning: {message}")) + "\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A log's encoding may lack a letter of a file's name.
    for stop in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
        if signal.getsignal(stop) == signal.SIG_DFL:  # Exiting by an exception removes unfinished files.
            signal.signal(stop, lambda number, frame: sys.exit(128 + number))
    try:
        with naming_shortages("the host"):
            app(prog_name="surefoot")
    except OutOfMemoryError as error:
        from surefoot.runtime import limits

        sys.exit(printable(as_typed(f"error: {limits.named_in(str(error))}")))
    except Error as error:
        sys.exit(printable(as_typed(f"error: {error}")))
    except OSError as error:
        from surefoot.io.refusals import CANNOT_GROW, refusal

        if error.errno not in CANNOT_GROW:
            raise
        with suppress(OSError):  # It may be a log on that disk, which Python would try again as it exits.
            sys.stdout.close()
        sys.exit(printable(f"error: {refusal('write what the command prints', error)}"))
