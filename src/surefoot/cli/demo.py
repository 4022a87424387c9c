from pathlib import Path
from typing import Annotated

import typer

import surefoot as sf
from surefoot.cli.dic.pairs import print_statuses
from surefoot.cli.options import Device, Memory


def demo(
    folder: Annotated[Path, typer.Option("--output", "-o", help="Where to leave the files.")] = Path("surefoot-demo"),
    device: Device = None,
    memory: Memory = None,
) -> None:
    """Measure a generated plate with a hole, and draw its strain."""
    from surefoot.demo import run

    typer.echo("Correlating a plate with a hole. The first run compiles its kernels, which can take half a minute.")
    with sf.using(device=device, memory=memory):
        outcome = run(folder)
    model = next(found.model for found in sf.devices() if found.name == outcome.device)
    count = outcome.field.u.size
    typer.echo(f"Device   {outcome.device} ({model})")
    typer.echo(f"Speed    {count / outcome.seconds:,.0f} points/s ({count:,} in {outcome.seconds:.3f} s)")
    typer.echo(f"Error    {outcome.error:.4f} px RMS against the truth")
    print_statuses(outcome.field)
    typer.echo(f"Picture  {outcome.picture}")
