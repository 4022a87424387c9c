"""The options that turn any input into a grid, and how a command runs."""

import inspect
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import surefoot as sf
from surefoot.cli.options import (
    Device,
    Memory,
    Overwrite,
    Scheduler,
    Threads,
    Workers,
    check_outputs,
    placed,
)
from surefoot.cli.printing import printable

Source = Annotated[
    Path,
    typer.Argument(metavar="INPUT", help="A mesh, .vdb, .nvdb, .npy, a TIFF stack, a folder of slices, or a cloud."),
]
VoxelSize = Annotated[
    str | None,
    typer.Option(metavar="N", help="For a mesh or a cloud: a voxel's side, in its units. One number, or X,Y,Z."),
]
Kind = Annotated[
    str | None,
    typer.Option(help="For a mesh: level-set (the default), solid, shell, or points for its vertices as a cloud."),
]
HalfWidth = Annotated[
    float | None, typer.Option(help="For a mesh: how many voxels a level set or a shell reaches from the surface.")
]
Radius = Annotated[float | None, typer.Option(help="For a cloud: spread each point this far, in its units.")]
Spacing = Annotated[
    str | None,
    typer.Option(metavar="N", help="For a stack: one number, or Z,Y,X. By default what a TIFF states, or 1."),
]
Threshold = Annotated[float | None, typer.Option(help="For a stack: voxels from this value up are inside, and active.")]
Origin = Annotated[
    str | None, typer.Option(metavar="X,Y,Z", help="For a mesh, a cloud or a stack: the centre of voxel (0, 0, 0).")
]
Grids = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Take only this grid, by name or number.")]
Channels = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Take only this channel or attribute. May be repeated.")
]
Unit = Annotated[str | None, typer.Option(help="What the input's lengths are in: um, mm, cm, m, in and the like.")]
Iso = Annotated[
    float | None, typer.Option(help="The value at the surface. By default 0 for a level set, or the threshold.")
]

Output = Annotated[Path | None, typer.Option("--output", "-o", help="The output, if it does not follow the input.")]

_SHARED: dict[str, Any] = {"named_output": Output}
_SHARED |= {"iso": Iso, "voxel_size": VoxelSize, "kind": Kind, "half_width": HalfWidth, "radius": Radius}
_SHARED |= {"spacing": Spacing, "threshold": Threshold, "origin": Origin, "grid": Grids, "channel": Channels}
_SHARED |= {"overwrite": Overwrite, "device": Device, "memory": Memory, "threads": Threads}
_SHARED |= {"scheduler": Scheduler, "workers": Workers}
_ORDERS = {"voxel_size": "X,Y,Z", "origin": "X,Y,Z", "spacing": "Z,Y,X", "background": "R,G,B"}


def with_shared_options(own: Callable[..., None]) -> Callable[..., None]:
    """A command with these options after its own. It reads them all by `options_of`. Its `output` may follow -o."""
    parameters = [
        each.replace(default=None) if each.name == "output" else each
        for each in inspect.signature(own).parameters.values()
    ]
    for name, annotation in _SHARED.items():
        default = False if annotation is Overwrite else None
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )

    def command(**given: Any) -> None:
        if (given["output"] is None) == (given["named_output"] is None):
            raise typer.BadParameter("name one output: after the input, or with -o")
        given["output"] = given["output"] or given["named_output"]
        own(**{name: value for name, value in given.items() if name not in _SHARED})

    command.__name__, command.__doc__ = own.__name__, own.__doc__
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def options_of(context: typer.Context) -> dict[str, Any]:
    """All of a command's parameters, with None for those that were not given."""
    given: dict[str, Any] = {name: None if value in ((), []) else value for name, value in context.params.items()}
    typed = [name for name in _ORDERS if given.get(name) is not None]
    return given | {name: one_or_three(name, given[name], _ORDERS[name]) for name in typed}


def run(job: Any, work: Callable[..., None], outputs: Sequence[Path]) -> None:
    check_outputs(outputs, [job.source], overwrite=job.options["overwrite"])
    begin, rows = time.perf_counter(), list[tuple[str, str]]()
    with placed(*map(job.options.get, ("device", "memory", "threads", "scheduler", "workers")), progress=True) as used:
        work(job, rows.append)
    for row in (*rows, ("Result", f"{job.output}, on {used.device or 'cpu'} in {time.perf_counter() - begin:.2f} s")):
        print_row(row)


def print_row(row: tuple[str, str], indent: str = "") -> None:
    typer.echo(printable(f"{indent}{row[0]:<15}{row[1]}"))


def numbers_in(text: str) -> list[float]:
    """Empty, if it is no list of numbers."""
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        return []


def one_or_three(name: str, text: str, order: str) -> float | list[float]:
    if len(numbers := numbers_in(text)) not in (1, 3):
        option = name.replace("_", "-")
        raise sf.InputError(f"--{option} is {text!r}: give one number, such as 0.5, or three as {order}")
    return numbers if len(numbers) == 3 else numbers[0]
