import time
import warnings
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import surefoot as sf
from surefoot.cli.dic import inputs, options, speckles
from surefoot.cli.dic.summaries import print_outcome, print_readings, say
from surefoot.cli.options import Device, Memory, Threads, check_outputs

if TYPE_CHECKING:
    from surefoot.dic import Series, Settings
    from surefoot.dic.gauges.stresses import Logged
    from surefoot.io import Frames


def track(
    frames: Annotated[list[Path], typer.Argument(help="A folder, a glob, a TIFF stack, a video or a .txt list.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The result, an .h5 file. The report goes beside it.")],
    settings: options.SettingsFile = None,
    still: Annotated[Path | None, typer.Option(help="A second image of the unloaded specimen, for its noise.")] = None,
    region: options.Rectangle = None,
    mask: options.Mask = None,
    scale: Annotated[float | None, typer.Option(help="Millimetres a pixel.")] = None,
    frame_rate: Annotated[float | None, typer.Option(help="Frames a second.")] = None,
    times_follow: Annotated[
        str | None, typer.Option(help="numbers or order: what the frame rate counts, if the files' numbers have gaps.")
    ] = None,
    radius: options.Radius = None,
    step: options.Step = None,
    window: options.Window = None,
    measure: options.Measure = None,
    order: options.Order = None,
    interpolation: options.Interpolation = None,
    max_iterations: options.MaxIterations = None,
    tolerance: options.Tolerance = None,
    min_zncc: options.MinZncc = None,
    max_uncertainty: options.MaxUncertainty = None,
    max_jump: Annotated[float | None, typer.Option(help="The jump, in pixels, from which there is a crack.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Start anew, and replace outputs that exist.")] = False,
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
) -> None:
    """Track a whole test, and write its result and report.

    Options override the settings file. Radius, step and window are suggested if both leave them out. A run that was
    stopped is resumed.
    """
    from surefoot.dic import hdf5, outcomes, previews
    from surefoot.io.paths import destination

    given = inputs.settings_of(
        settings,
        region,
        mask,
        scale=scale,
        frame_rate=frame_rate,
        times_follow=times_follow,
        radius=radius,
        step=step,
        window=window,
        measure=measure,
        order=order,
        interpolation=interpolation,
        max_iterations=max_iterations,
        tolerance=tolerance,
        min_zncc=min_zncc,
        max_uncertainty=max_uncertainty,
        max_jump=max_jump,
    )
    output = destination(output, suffixes=hdf5.SUFFIXES)
    page = destination(output.with_suffix(".html"))
    with (
        closing(inputs.frames_in(frames)) as source,
        sf.using(device=device, memory=memory, threads=threads, progress=True) as run,
    ):
        resuming = inputs.is_unfinished(output) and not overwrite
        check_outputs([output, page], [*source.files, settings, still, *given.files], overwrite=overwrite or resuming)
        if resuming and page.exists():
            raise sf.InputError(f"{page} exists: move or delete it to resume, or pass --overwrite to start anew")
        if len(source) < 2:
            raise sf.InputError(f"{source.names[0]} is the only frame: name a folder, a glob, a stack or a video")
        say("Frames", f"{len(source):,}, from {source.names[0]} (the reference) to {source.names[-1]}")
        chosen = speckles.completed(given, source, still)
        if chosen.region is None:
            say("Note", "no region was given, so strain is unreliable near the specimen's edges")
        logged = previews.check(source, chosen)
        begin = time.perf_counter()
        series = _run(source, output, page, chosen, overwrite)
        say("Tracked", f"on {run.device} in {time.perf_counter() - begin:.1f} s")
        say("Result", output)
        print_outcome(series, outcome := outcomes.of(series))
        _report(series, logged, output, page)
    if series.problems:
        raise sf.Error(
            f"{len(series.problems):,} of {len(series):,} frames could not be used, and are marked in the result: "
            "the others are good as they are, or restore these files and track again with --overwrite"
        )
    if not outcome.frame:
        raise sf.Error(f"no point could be followed beyond the first frame: {outcome.cure}")


def _run(frames: "Frames", output: Path, page: Path, settings: "Settings", overwrite: bool) -> "Series":
    def started(finished: int) -> None:
        if overwrite:  # Now, since a run that resumes this one may replace no page.
            page.unlink(missing_ok=True)
        if finished:
            say("Resuming", f"after {finished:,} of {len(frames):,} frames")

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"frame \d+ is marked")  # The summary names them.
            return sf.dic.track(frames, output, settings=settings, overwrite=overwrite, on_start=started)
    except (KeyboardInterrupt, SystemExit):
        say("Stopped", f"finished frames are kept: the same command{' without --overwrite' * overwrite} resumes")
        raise


def _report(series: "Series", logged: "Logged | None", output: Path, page: Path) -> None:
    from surefoot.dic.gauges import readings
    from surefoot.dic.reports import reporting

    safe = f"{output} is complete, and 'surefoot dic report' makes its report with no new tracking"
    try:
        print_readings(found := readings.given(series, logged))
        reporting.write(found, page)
    except sf.Error as error:
        raise sf.Error(f"{error}. {safe}") from error
    except BaseException:
        say("Stopped", safe)
        raise
    say("Report", page)
