import time
from pathlib import Path
from typing import Annotated

import typer

import surefoot as sf
from surefoot.cli.options import Device, Memory, Overwrite, Threads, as_typed, check_outputs, printable

app = typer.Typer(help="Sparse voxel grids.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def info(
    sources: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Grids, point clouds, stacks or folders.")],
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
) -> None:
    """Describe grids, point clouds and stacks."""
    from surefoot.voxels import descriptions

    failed = False
    with sf.using(device=device, memory=memory, threads=threads):
        for source in sources:
            try:
                for heading, rows in descriptions.describe(source):
                    typer.echo(printable(heading))
                    for row in rows:
                        _print(row, "  ")
            except sf.Error as error:
                typer.echo(printable(as_typed(f"error: {error}")), err=True)
                failed = True
    raise typer.Exit(int(failed))


@app.command()
def convert(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help=".vdb, .nvdb, .npy, a TIFF stack, a folder of slices, or a cloud.")
    ],
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help=".vdb or .nvdb; from a grid also .npy or .tif.")],
    voxel_size: Annotated[
        str | None, typer.Option(metavar="N", help="For a cloud: a voxel's side, in its units. One number, or X,Y,Z.")
    ] = None,
    radius: Annotated[float | None, typer.Option(help="For a cloud: spread each point this far, in its units.")] = None,
    spacing: Annotated[
        str | None,
        typer.Option(metavar="N", help="For a stack: one number, or Z,Y,X. By default what a TIFF states, or 1."),
    ] = None,
    threshold: Annotated[float | None, typer.Option(help="For a stack: voxels from this value up are active.")] = None,
    background: Annotated[
        str | None,
        typer.Option(
            metavar="N", help="For a stack: the value of empty space. By default 0, or with --threshold the least."
        ),
    ] = None,
    tolerance: Annotated[float | None, typer.Option(help="For a stack: this near the background is empty too.")] = None,
    dtype: Annotated[str | None, typer.Option(help="For a stack: store float32, float16 or int32.")] = None,
    origin: Annotated[
        str | None, typer.Option(metavar="X,Y,Z", help="For a cloud or a stack: the centre of voxel (0, 0, 0).")
    ] = None,
    grid: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Take only this grid, by name or number. May be repeated.")
    ] = None,
    channel: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Take only this channel or attribute. May be repeated.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="Of the grid that is written.")] = None,
    compression: Annotated[str | None, typer.Option(help="none, zip or blosc.")] = None,
    overwrite: Overwrite = False,
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
) -> None:
    """Make a grid from a point cloud (PLY, PCD, XYZ text) or a stack, or write a grid in another format."""
    from surefoot.voxels import conversion, descriptions

    job = conversion.plan(
        source,
        output,
        voxel_size=_one_or_three("--voxel-size", voxel_size, "X,Y,Z"),
        radius=radius,
        spacing=_one_or_three("--spacing", spacing, "Z,Y,X"),
        threshold=threshold,
        background=_one_or_three("--background", background, "R,G,B"),
        tolerance=tolerance,
        dtype=dtype,
        origin=_one_or_three("--origin", origin, "X,Y,Z"),
        grid=grid or None,
        channel=channel or None,
        name=name,
        compression=compression,
    )
    check_outputs([job.output], [job.source], overwrite=overwrite)
    begin, notes = time.perf_counter(), list[tuple[str, str]]()
    with sf.using(device=device, memory=memory, threads=threads, progress=True):
        grids = conversion.convert(job, notes.append)
    for row in (*(row for each in grids for row in descriptions.outline(each)), *notes):
        _print(row)
    _print(("Result", f"{job.output}, in {time.perf_counter() - begin:.2f} s"))


def _print(row: tuple[str, str], indent: str = "") -> None:
    typer.echo(printable(f"{indent}{row[0]:<15}{row[1]}"))


def _one_or_three(option: str, text: str | None, order: str) -> float | list[float] | None:
    if text is None:
        return None
    try:
        numbers = [float(word) for word in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) not in (1, 3):
        raise sf.InputError(f"{option} is {text!r}: give one number, such as 0.5, or three as {order}")
    return numbers if len(numbers) == 3 else numbers[0]
