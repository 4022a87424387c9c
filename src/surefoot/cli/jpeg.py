import sys
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import surefoot as sf
from surefoot.cli.options import (
    Device,
    Memory,
    Overwrite,
    Scheduler,
    Threads,
    ValueRange,
    Workers,
    as_typed,
    check_outputs,
    placed,
)

if TYPE_CHECKING:
    from surefoot.jpeg.files import Plan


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
    skip_existing: Annotated[
        bool, typer.Option("--skip-existing", help="Keep outputs that exist, to resume a run.")
    ] = False,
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
    from surefoot.runtime.sizes import format_bytes

    if device and gpu is not None:
        raise sf.InputError("--device and -device exclude each other: pass one")
    if overwrite and skip_existing:
        raise sf.InputError("--overwrite and --skip-existing exclude each other: pass one")
    options = transcoding.Options(
        quality, subsampling, layout, optimize or bool(huffman), progressive, restart_interval, drop_alpha, value_range
    )
    plan = files.plan([*(sources or []), *(inputs or [])], output)
    check_outputs(plan.outputs.values(), plan.outputs, overwrite=True)
    existing = [] if overwrite else plan.existing()
    if existing and not skip_existing:
        raise sf.InputError(
            f"the output exists for {len(existing):,} of {_files(len(plan.outputs))}, as {plan.outputs[existing[0]]} "
            "does: pass --overwrite to replace what exists, or --skip-existing to keep it"
        )
    for path in existing:
        del plan.outputs[path]
    begin = time.perf_counter()
    with placed(device if gpu is None else f"cuda:{gpu}", memory, threads, scheduler, workers) as run:
        # Unlike typer.echo, print goes above the progress bar.
        outcome = scheduling.convert(plan, options, lambda line: print(as_typed(line), file=sys.stderr))
    _print_surprises(plan, outcome.converted)
    if existing:
        typer.echo(f"Skipped   {_files(len(existing))} whose output exists")
    if outcome.converted:
        size, seconds = format_bytes(outcome.written_bytes), time.perf_counter() - begin
        typer.echo(f"Converted {_files(len(outcome.converted))} to {size} on {run.device} in {seconds:.2f} s")
        typer.echo(f"Result    {output}")
    if outcome.failed and plan.folder:
        raise sf.Error(
            f"{len(outcome.failed):,} of {_files(len(plan.outputs))} could not be converted, as listed above"
        )
    if outcome.failed or plan.passed_over.unreadable:
        raise typer.Exit(1)


def _print_surprises(plan: "Plan", converted: set[Path]) -> None:
    for path, output in plan.renamed().items():
        if path in converted:
            typer.echo(f"Named     {output} for {path}")
    for path in plan.passed_over.avoided:
        typer.echo(f"Skipped   {path}: the output folder is never read")
    if others := plan.passed_over.others:
        endings = Counter(path.suffix.lower() or "no ending" for path in others)
        typer.echo(f"Skipped   {_files(len(others))} of other kinds: {', '.join(dict(endings.most_common(8)))}")


def _files(count: int) -> str:
    return "1 file" if count == 1 else f"{count:,} files"
