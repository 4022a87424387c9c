import time
from pathlib import Path
from typing import Annotated

import typer

import surefoot as sf
from surefoot.cli.options import (
    Device,
    Memory,
    Overwrite,
    Scheduler,
    SkipExisting,
    Threads,
    ValueRange,
    Workers,
    check_outputs,
    kept,
    placed,
)
from surefoot.cli.printing import say, say_skipped, tell
from surefoot.runtime.sizes import counted, format_bytes


def jpeg(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A folder; or for one file, a name that ends in .jpg.")
    ],
    sources: Annotated[
        list[Path] | None, typer.Argument(metavar="SOURCE", help="Files or folder trees.", readable=False)
    ] = None,
    quality: Annotated[int, typer.Option("--quality", "-q", help="1 to 100.")] = 90,
    subsampling: Annotated[
        str, typer.Option("--subsampling", "-s", help="444, 422, 420, 440, 411, 410, or 400 for grey.")
    ] = "420",
    optimize: Annotated[bool, typer.Option("--optimize", help="Fit the Huffman tables to each picture.")] = False,
    progressive: Annotated[bool, typer.Option("--progressive", help="Write progressive JPEG.")] = False,
    restart_interval: Annotated[int, typer.Option(help="Pixel blocks between restart markers; 0 for none.")] = 0,
    drop_alpha: Annotated[bool, typer.Option("--drop-alpha", help="Make transparent pixels opaque.")] = False,
    value_range: ValueRange = None,
    overwrite: Overwrite = False,
    skip_existing: SkipExisting = False,
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    workers: Workers = None,
    inputs: Annotated[
        list[Path] | None, typer.Option("-i", metavar="SOURCE", readable=False, help="As in NVIDIA's sample: a source.")
    ] = None,
    layout: Annotated[
        str, typer.Option("-fmt", help="As in the sample: rgb, bgr, rgbi or bgri; or yuv, to keep a JPEG in YCbCr.")
    ] = "rgb",
    huffman: Annotated[
        int, typer.Option("-huf", metavar="N", min=0, max=1, help="As in the sample: 1 is --optimize.")
    ] = 0,
    gpu: Annotated[
        int | None, typer.Option("-device", metavar="N", min=0, help="As in the sample: N is --device cuda:N.")
    ] = None,
) -> None:
    """Convert PNG, TIFF, BMP and JPEG files, or whole folders, to JPEG."""
    from surefoot.jpeg import files, scheduling, transcoding

    if device and gpu is not None:
        raise sf.InputError("--device and -device exclude each other: pass one")
    options = transcoding.Options(
        quality, subsampling, layout, optimize or bool(huffman), progressive, restart_interval, drop_alpha, value_range
    )
    plan = files.plan([*(sources or []), *(inputs or [])], output)
    check_outputs(plan.outputs.values(), plan.outputs, overwrite=True)
    existing = kept(plan.outputs.values(), overwrite=overwrite, skip_existing=skip_existing)
    plan.outputs = {path: output for path, output in plan.outputs.items() if output not in existing}
    begin = time.perf_counter()
    with placed(device if gpu is None else f"cuda:{gpu}", memory, threads, scheduler, workers) as run:
        outcome = scheduling.convert(plan, options, tell)
    for path, name in plan.renamed().items():
        if path in outcome.converted:
            say("Named", f"{name} for {path}")
    say_skipped(plan.passed_over, len(existing))
    if outcome.converted:
        done = f"{counted(len(outcome.converted), 'file')} to {format_bytes(outcome.written_bytes)}"
        say("Converted", f"{done} on {run.device} in {time.perf_counter() - begin:.2f} s")
        say("Result", output)
    if outcome.failed and plan.folder:
        failed = f"{len(outcome.failed):,} of {counted(len(plan.outputs), 'file')}"
        raise sf.Error(f"{failed} could not be converted, as listed above")
    if outcome.failed or plan.passed_over.unreadable:
        raise typer.Exit(1)
