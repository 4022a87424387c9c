from pathlib import Path
from typing import Annotated

import typer

import surefoot as sf
from surefoot.cli.options import Device, Memory, Threads


def demo(
    folder: Annotated[Path, typer.Option("--output", "-o", help="Where to leave the files.")] = Path("surefoot-demo"),
    full: Annotated[
        bool, typer.Option("--full", help="Run the cases that crashed the peers: unlimited, and in 256MiB or --memory.")
    ] = False,
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
) -> None:
    """Run all five jobs, and leave a page of pictures, checks and timings."""
    from surefoot.demo import run

    with sf.using(device=device, memory=memory, threads=threads):
        if not run(folder, full=full, say=typer.echo):
            raise typer.Exit(1)
