import re
from pathlib import Path
from typing import Annotated

import typer

import surefoot as sf
from surefoot.cli.options import width_and_height
from surefoot.cli.voxels import inputs

_AXES = "x, y, z, -x, -y or -z"


@inputs.with_shared_options
def render(
    context: typer.Context,
    source: inputs.Source,
    output: Annotated[Path, typer.Argument(metavar="OUTPUT", help=".png, .jpg, .tif or .bmp.")],
    mode: Annotated[str, typer.Option(help="auto, surface, fog, blocks or section.")] = "auto",
    size: Annotated[str, typer.Option(metavar="WxH", help="In pixels.")] = "800x600",
    azimuth: Annotated[float | None, typer.Option(help="Degrees to the right of the front. By default 35.")] = None,
    elevation: Annotated[float | None, typer.Option(help="Degrees above level. By default 25.")] = None,
    up: Annotated[str | None, typer.Option(help=f"The axis that points up: {_AXES}.")] = None,
    zoom: Annotated[float | None, typer.Option(help="How much larger the input appears.")] = None,
    orthographic: Annotated[bool | None, typer.Option("--orthographic", help="Without perspective.")] = None,
    plane: Annotated[
        str | None,
        typer.Option(help=f"Of a section, or to cut one side away: {_AXES} for the middle, or such as z=12.5."),
    ] = None,
    color: Annotated[
        str | None, typer.Option("--color", "--colour", help="A channel's name, or a colour such as teal or #c0ffee.")
    ] = None,
    colormap: Annotated[str | None, typer.Option(help="One of Matplotlib's, such as viridis or gray.")] = None,
    color_range: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="The values at the colour map's ends.")
    ] = None,
    value_range: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="The values at which fog is clear, and densest."),
    ] = None,
    density: Annotated[
        float | None, typer.Option(help="The extinction of the densest fog, per unit of length.")
    ] = None,
    backdrop: Annotated[str | None, typer.Option("--background", help="A colour, or transparent.")] = None,
    shadows: Annotated[bool, typer.Option(help="Whether the light casts shadows.")] = True,
    samples: Annotated[int | None, typer.Option(help="Rays for each pixel. By default 4.")] = None,
    depth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write each pixel's depth, as float32 .tif or .npy.")
    ] = None,
) -> None:
    """Draw a mesh, a scan, a point cloud or a grid.

    Without --voxel-size, a mesh or a cloud gets the size that 'surefoot voxels info' suggests.
    """
    from surefoot.voxels.commands import pictures

    parsed = {"size": width_and_height("--size", size), "plane": _plane(plane)}
    job = pictures.plan(source, output, inputs.options_of(context) | parsed)
    inputs.run(job, pictures.draw, [job.output, *job.given("depth").values()])


def _plane(text: str | None) -> object:
    if text is None or re.fullmatch(r"-?[xyz]", text):
        return text
    if not (found := re.fullmatch(r"(-?([xyz]))=(.+)", text)) or len(at := inputs.numbers_in(found[3])) != 1:
        raise sf.InputError(f"--plane is {text!r}: give {_AXES}, or one with its place, such as z=12.5")
    return [at[0] if axis == found[2] else 0 for axis in "xyz"], found[1]
