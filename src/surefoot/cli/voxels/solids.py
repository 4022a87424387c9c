from pathlib import Path
from typing import Annotated

import typer

from surefoot.cli.voxels import inputs


@inputs.with_shared_options
def mesh(
    context: typer.Context,
    source: inputs.Source,
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help=".stl, .ply, .obj, .off, .glb or .3mf.")],
    unit: inputs.Unit = None,
) -> None:
    """Make a closed mesh of a scan, a grid, a point cloud or another mesh."""
    from surefoot.voxels.commands import conversion

    job = conversion.plan_mesh(source, output, inputs.options_of(context))
    inputs.run(job, conversion.convert, [job.output])


@inputs.with_shared_options
def slice_up(
    context: typer.Context,
    source: inputs.Source,
    output: Annotated[Path, typer.Argument(metavar="FOLDER", help="For layer_0001.png and the rest. It is created.")],
    axis: Annotated[str, typer.Option("--up", help="The axis that points up: x, y, z, -x, -y or -z.")] = "z",
    height: Annotated[
        float | None, typer.Option(help="Of a layer, in the input's units. By default a voxel's.")
    ] = None,
    pixel_size: Annotated[float | None, typer.Option(help="In the input's units. By default a voxel's side.")] = None,
    antialias: Annotated[bool, typer.Option("--antialias", help="Make the pixels on an edge grey.")] = False,
    unit: inputs.Unit = None,
) -> None:
    """Write a PNG for each layer of a solid, for printing: white inside, from the bottom up."""
    from surefoot.io import layers
    from surefoot.voxels.commands import printing

    job = printing.plan(source, output, inputs.options_of(context))
    inputs.run(job, printing.slice_up, layers.earlier(job.output))
