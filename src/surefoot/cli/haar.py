import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
    check_outputs,
    placed,
    width_and_height,
)
from surefoot.cli.printing import as_typed, say, say_skipped, tell
from surefoot.runtime.sizes import counted

if TYPE_CHECKING:
    from surefoot.haar.training.reports import StageReport

app = typer.Typer(help="Haar-like features and cascades.", no_args_is_help=True, rich_markup_mode=None)

_KINDS = "Images, folder trees, IDX, .vec, TIFF or .npy stacks, lists of images, or annotation files."
Given = Annotated[list[Path], typer.Argument(metavar="SOURCE", help=_KINDS, readable=False)]
Window = Annotated[
    str | None, typer.Option(metavar="WxH", help="Resize each sample to this. For a .vec, the size it was made with.")
]
Labels = Annotated[Path | None, typer.Option(help="An IDX file with a label for each image of an IDX source.")]


@app.command()
def features(
    sources: Given,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv with each image's file and count.")],
    everything: Annotated[Path | None, typer.Option("--all", help="Also write every feature, as .npy or .csv.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The contrast that makes a feature strong; by default 200.")
    ] = None,
    window: Window = None,
    labels: Labels = None,
    value_range: ValueRange = None,
    overwrite: Overwrite = False,
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
) -> None:
    """Count the strong Haar-like features of small images, or list them all."""
    from surefoot.haar.commands import features as job
    from surefoot.io import ranges

    ranges.check(value_range)
    plan = job.plan(sources, output, everything, labels, _size("--window", window))
    check_outputs(plan.outputs(), [*plan.sources.files(), labels], overwrite=overwrite)
    begin = time.perf_counter()
    with sf.using(device=device, memory=memory, threads=threads) as run:
        outcome = job.run(plan, _given(threshold=threshold), value_range, tell)
    say_skipped(plan.sources.passed_over)
    found = f"{counted(outcome.found, 'feature')} in {counted(outcome.done, 'image')}"
    say("Found", f"{found} on {run.device} in {time.perf_counter() - begin:.2f} s")
    say("Counts", plan.counts)
    if plan.features:
        say("Features", plan.features)
    outcome.require_all(f"the others are in {plan.counts}")


@app.command()
def train(
    # Only one, or the shell would make positives of all but the first of "--negatives neg/*".
    positives: Annotated[
        Path, typer.Argument(help="A folder tree, an annotation file, a list, or an IDX or .vec file.", readable=False)
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The cascade, an .xml that OpenCV loads too.")],
    backgrounds: Annotated[
        list[Path] | None,
        typer.Option(metavar="SOURCE", readable=False, help="Whole images without the object: a folder or a list."),
    ] = None,
    negatives: Annotated[
        list[Path] | None,
        typer.Option(metavar="SOURCE", readable=False, help="Windows without the object, given like the positives."),
    ] = None,
    more_positives: Annotated[
        list[Path] | None, typer.Option(metavar="SOURCE", readable=False, help="Another source of positives.")
    ] = None,
    labels: Labels = None,
    positive: Annotated[
        list[int] | None, typer.Option(metavar="LABEL", help="With --labels: the object's. The rest are negatives.")
    ] = None,
    window: Window = None,
    stages: Annotated[int | None, typer.Option(help="At most; by default 20.")] = None,
    hit_rate: Annotated[
        float | None, typer.Option(help="The share of positives that a stage must keep; by default 0.995.")
    ] = None,
    false_alarm_rate: Annotated[
        float | None, typer.Option(help="The share of negatives that a stage may keep; by default 0.5.")
    ] = None,
    min_stumps: Annotated[int | None, typer.Option(help="In a stage; by default 1.")] = None,
    max_stumps: Annotated[int | None, typer.Option(help="In a stage; by default 100.")] = None,
    negatives_per_stage: Annotated[
        int | None, typer.Option(help="By default twice the positives, or 5000; without backgrounds, all.")
    ] = None,
    max_features: Annotated[
        int | None, typer.Option(help="If the window has more, a stage tries a sample; by default 400000.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="For the choice of samples; by default 0.")] = None,
    value_range: ValueRange = None,
    overwrite: Overwrite = False,
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
) -> None:
    """Train a cascade. If it is interrupted, the same command resumes it."""
    from surefoot.haar.commands import training as job
    from surefoot.io import ranges

    ranges.check(value_range)
    size = _size("--window", window)
    sets = [positives, *(more_positives or [])], negatives or [], backgrounds or []
    plan = job.plan(*sets, output, labels=labels, chosen=positive or [], window=size)
    inputs = [labels, *(path for each in plan.sets() for path in each.files())]
    check_outputs([plan.cascade], inputs, overwrite=overwrite)
    check_outputs([plan.checkpoint], inputs, overwrite=True)
    options = _given(stages=stages, hit_rate=hit_rate, false_alarm_rate=false_alarm_rate, max_features=max_features)
    options |= _given(seed=seed)
    options |= _given(min_stumps=min_stumps, max_stumps=max_stumps, negatives_per_stage=negatives_per_stage)
    job.check_options(options)
    begin = time.perf_counter()
    with sf.using(device=device, memory=memory, threads=threads, progress=True) as run:
        samples = job.load(plan, value_range, tell)
        for each in plan.sets():
            say_skipped(each.passed_over)
        say("Read", job.describe(samples))
        try:
            cascade = job.run(plan, samples, options, _print_stage)
        except KeyboardInterrupt:
            if plan.checkpoint.exists():
                tell(f"The finished stages are in {plan.checkpoint}: run the same command to resume")
            raise
    assert cascade.training is not None
    say("Ended", as_typed(cascade.training.reason))
    size_of = f"{counted(len(cascade.stages), 'stage')} with {counted(sum(cascade.stages), 'stump')}"
    say("Trained", f"{size_of} on {run.device} in {time.perf_counter() - begin:.2f} s")
    say("Result", plan.cascade)
    if plan.checkpoint.exists():
        say("Kept", f"{plan.checkpoint}, which has more stages")


@app.command()
def detect(
    cascade: Annotated[Path, typer.Argument(help="An .xml from train, or from OpenCV.")],
    sources: Given,
    output: Annotated[Path, typer.Option("--output", "-o", help="The boxes, as .json or .csv.")],
    picture: Annotated[
        Path | None,
        typer.Option(help="A folder for marked pictures. For one image also a file; by default the output plus .png."),
    ] = None,
    no_picture: Annotated[bool, typer.Option("--no-picture", help="Draw none, even for one image.")] = False,
    scale_factor: Annotated[float | None, typer.Option(help="From one size to the next; by default 1.1.")] = None,
    min_neighbors: Annotated[
        int | None, typer.Option(help="A box needs more hits than this; by default 3. 0 keeps every hit.")
    ] = None,
    min_size: Annotated[str | None, typer.Option(metavar="WxH", help="Of an object, in pixels.")] = None,
    max_size: Annotated[str | None, typer.Option(metavar="WxH", help="Of an object, in pixels.")] = None,
    value_range: ValueRange = None,
    overwrite: Overwrite = False,
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    workers: Workers = None,
) -> None:
    """Find objects in images, and mark them."""
    from surefoot.haar.commands import detection as job
    from surefoot.io import ranges

    ranges.check(value_range)
    options = _given(scale_factor=scale_factor, min_neighbors=min_neighbors)
    options |= _given(min_size=_size("--min-size", min_size), max_size=_size("--max-size", max_size))
    plan = job.plan(cascade, sources, output, picture, draw=not no_picture)
    check_outputs([plan.table, *plan.pictures], [cascade, *plan.sources.files()], overwrite=overwrite)
    begin = time.perf_counter()
    with placed(device, memory, threads, scheduler, workers) as run:
        outcome = job.run(plan, options, value_range, tell)
    say_skipped(plan.sources.passed_over)
    found = f"{counted(outcome.found, 'box')} in {counted(outcome.done, 'image')}"
    say("Found", f"{found} on {run.device} in {time.perf_counter() - begin:.2f} s")
    say("Result", plan.table)
    if not no_picture:
        say("Marked", plan.picture or "none: pass --picture FOLDER for a picture of each image")
    outcome.require_all(f"the others are in {plan.table}")


def _size(option: str, text: str | None) -> tuple[int, int] | None:
    return None if text is None else width_and_height(option, text)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _print_stage(stage: "StageReport") -> None:
    kept = f"keeps {stage.hit_rate:.2%} of {stage.positives:,} positives"
    kept += f" and {stage.false_alarm_rate:.2%} of {stage.negatives:,} negatives"
    time_taken = "from the checkpoint" if stage.resumed else f"{stage.seconds:.2f} s"
    stumps = f"{stage.stumps:>3} {'stump ' if stage.stumps == 1 else 'stumps'}"
    print(f"Stage {stage.number:<3} {stumps}  {kept}  ({time_taken})", flush=True)
