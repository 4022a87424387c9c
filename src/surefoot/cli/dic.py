import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import surefoot as sf
from surefoot.cli.options import Device, Memory, Overwrite, Threads, check_outputs

if TYPE_CHECKING:
    from surefoot.dic import Field

app = typer.Typer(help="Digital image correlation.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def pair(
    reference: Annotated[Path, typer.Argument(help="The image before deformation.")],
    deformed: Annotated[Path, typer.Argument(help="The image after it.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The result: .h5, .csv or .vtk.")],
    picture: Annotated[Path | None, typer.Option(help="By default, the result's name plus .png.")] = None,
    radius: Annotated[int, typer.Option(help="Of a subset, in pixels: 3 to 100.")] = 15,
    step: Annotated[int, typer.Option(help="Pixels between points.")] = 5,
    order: Annotated[int, typer.Option(help="Of the shape function: 1 or 2.")] = 1,
    region: Annotated[
        tuple[int, int, int, int] | None, typer.Option(metavar="X0 Y0 X1 Y1", help="The first and the last point.")
    ] = None,
    mask: Annotated[Path | None, typer.Option(help="An image that is white on the specimen, and black off it.")] = None,
    points: Annotated[Path | None, typer.Option(help="A table of x and y, in place of a grid.")] = None,
    start: Annotated[str, typer.Option(help="auto, fft, features, or an earlier result's .h5 file.")] = "auto",
    interpolation: Annotated[str, typer.Option(help="cubic or quintic.")] = "cubic",
    max_iterations: Annotated[int, typer.Option(help="For each point.")] = 30,
    tolerance: Annotated[float, typer.Option(help="The step, in pixels, at which a point has converged.")] = 0.001,
    min_zncc: Annotated[float, typer.Option(help="The lowest correlation to accept.")] = 0.9,
    max_uncertainty: Annotated[float, typer.Option(help="The highest uncertainty to accept, in pixels.")] = 0.2,
    window: Annotated[int, typer.Option(help="Of the strain fit, in grid points.")] = 5,
    measure: Annotated[str, typer.Option(help="Of strain: green, engineering or hencky.")] = "green",
    overwrite: Overwrite = False,
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
) -> None:
    """Measure displacement and strain between two images."""
    from surefoot.dic import files, plots, strains
    from surefoot.io.paths import destination

    output = destination(output, suffixes=files.SUFFIXES)
    picture = destination(picture or f"{output}.png", suffixes=plots.SUFFIXES)
    earlier = Path(start) if Path(start).suffix else None
    check_outputs([output, picture], [reference, deformed, mask, points, earlier], overwrite=overwrite)
    fit: dict[str, Any] = {"window": window, "measure": measure}
    strains.check_options(**fit)

    before, after = sf.io.read_image(reference), sf.io.read_image(deformed)
    options: dict[str, Any] = {
        "mask": sf.io.read_mask(mask) if mask else None,
        "points": sf.io.read_points(points) if points else None,
        "start": sf.dic.load(earlier) if earlier else start,
        "interpolation": interpolation,
    }
    with sf.using(device=device, memory=memory, threads=threads, progress=True) as run:
        begin = time.perf_counter()
        field = sf.dic.correlate(
            before,
            after,
            radius=radius,
            step=step,
            order=order,
            region=region,
            max_iterations=max_iterations,
            tolerance=tolerance,
            min_zncc=min_zncc,
            max_uncertainty=max_uncertainty,
            **options,
        )
        typer.echo(f"Solved   {field.u.size:,} points on {run.device} in {time.perf_counter() - begin:.2f} s")
        strain = None if strains.is_line(field) else sf.dic.strain(field, **fit)
    print_statuses(field)
    field.save(output, strain=strain)
    typer.echo(f"Result   {output}")
    field.plot(strain=strain, image=before, path=picture)
    typer.echo(f"Picture  {picture}")
    if not field.valid.any():
        usual = max(counts := field.counts(), key=counts.__getitem__)
        raise sf.Error(f"no point could be measured, and most are '{usual.label}': {usual.cure}")


def print_statuses(field: "Field") -> None:
    for status, count in field.counts().items():
        if count:
            typer.echo(f"  {status.label:<14}{count:>11,}  {count / field.u.size:6.1%}")
