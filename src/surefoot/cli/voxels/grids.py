from pathlib import Path
from typing import Annotated

import typer

import surefoot as sf
from surefoot.cli.options import Device, Memory, Threads
from surefoot.cli.printing import printable, tell
from surefoot.cli.voxels import inputs


def info(
    sources: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Grids, meshes, point clouds, stacks or folders.")
    ],
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
) -> None:
    """Describe grids, meshes, point clouds and stacks."""
    from surefoot.voxels.commands import descriptions

    failed = False
    with sf.using(device=device, memory=memory, threads=threads):
        for source in sources:
            try:
                for heading, rows in descriptions.describe(source):
                    typer.echo(printable(heading))
                    for row in rows:
                        inputs.print_row(row, "  ")
            except sf.Error as error:
                tell(f"error: {error}")
                failed = True
    raise typer.Exit(int(failed))


@inputs.with_shared_options
def convert(
    context: typer.Context,
    source: inputs.Source,
    output: Annotated[
        Path, typer.Argument(metavar="OUTPUT", help=".vdb or .nvdb; a mesh; or from a grid or a mesh, .npy or .tif.")
    ],
    background: Annotated[
        str | None,
        typer.Option(
            metavar="N", help="For a stack: the value of empty space. By default 0, or with --threshold the least."
        ),
    ] = None,
    tolerance: Annotated[float | None, typer.Option(help="For a stack: this near the background is empty too.")] = None,
    dtype: Annotated[str | None, typer.Option(help="For a stack: store float32, float16 or int32.")] = None,
    unit: inputs.Unit = None,
    name: Annotated[str | None, typer.Option(help="Of the grid that is written.")] = None,
    compression: Annotated[str | None, typer.Option(help="none, zip or blosc.")] = None,
) -> None:
    """Make a grid from a mesh, a point cloud or a stack, or write a grid or a mesh in another format."""
    from surefoot.voxels.commands import conversion

    job = conversion.plan(source, output, inputs.options_of(context))
    inputs.run(job, conversion.convert, [job.output])
