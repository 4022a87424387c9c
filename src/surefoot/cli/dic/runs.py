"""A whole test, with one camera or two: from the checks before its run to the report after it."""

import time
import warnings
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import surefoot as sf
from surefoot.cli.dic import inputs, speckles
from surefoot.cli.dic.summaries import print_outcome, print_readings, say
from surefoot.cli.options import check_outputs

if TYPE_CHECKING:
    from surefoot.dic import Calibration, Settings
    from surefoot.dic.gauges.kinds import AnySeries
    from surefoot.dic.gauges.stresses import Logged
    from surefoot.io import Frames


def run_test(
    *,
    frames: list[Path],
    output: Path,
    settings: Path | None,
    still: Path | None,
    region: tuple[int, int, int, int] | None,
    mask: Path | None,
    overwrite: bool,
    device: str | None,
    memory: str | None,
    threads: int | None,
    calibration: list[Path] | None = None,
    unit: str | None = None,
    progress: bool = True,
    **options: Any,
) -> None:
    """Takes all parameters of `track` or of `stereo`. Those that are not named here are fields of `Settings`."""
    from surefoot.dic import hdf5, outcomes, previews
    from surefoot.io.paths import destination

    typed = inputs.two_cameras(frames) if calibration else [frames]
    rig = inputs.calibration_in(calibration, unit) if calibration else None
    given = inputs.settings_of(settings, region, mask, **options)
    output = destination(output, suffixes=hdf5.SUFFIXES)
    page = destination(output.with_suffix(".html"))
    with ExitStack() as stack:
        cameras = [stack.enter_context(closing(inputs.frames_in(paths))) for paths in typed]
        run = stack.enter_context(sf.using(device=device, memory=memory, threads=threads, progress=progress))
        resuming = inputs.is_unfinished(output) and not overwrite
        read = [*(file for each in cameras for file in each.files), *(calibration or ()), settings, still, *given.files]
        check_outputs([output, page], read, overwrite=overwrite or resuming)
        if resuming and page.exists():
            raise sf.InputError(f"{page} exists: move or delete it to resume, or pass --overwrite to start anew")
        if len(cameras[0]) < 2 and not rig:  # Two cameras measure a shape from one frame.
            raise sf.InputError(f"{cameras[0].names[0]} is the only frame: name a folder, a glob, a stack or a video")
        for heading, each in zip(("Camera 0", "Camera 1") if rig else ("Frames",), cameras, strict=True):
            count = f"{len(each):,}{' frames' * bool(rig)}"
            say(heading, f"{count}, from {each.names[0]} (the reference) to {each.names[-1]}")
        chosen = speckles.completed(given, cameras[0], still)
        if chosen.region is None:
            say("Note", "no region was given, so strain is unreliable near the specimen's edges")
        logged = previews.check(cameras, rig, chosen)
        begin = time.perf_counter()
        series = _run(cameras, rig, output, page, chosen, overwrite)
        say("Tracked", f"on {run.device} in {time.perf_counter() - begin:.1f} s")
        say("Result", output)
        print_outcome(series, outcome := outcomes.of(series))
        _report(series, logged, output, page)
    if series.problems:
        raise sf.Error(
            f"{len(series.problems):,} of {len(series):,} frames could not be used, and are marked in the result: "
            "the others are good as they are, or restore these files and track again with --overwrite"
        )
    if not outcome.frame and len(series) > 1:
        raise sf.Error(f"no point could be followed beyond the first frame: {outcome.cure}")


def _run(
    cameras: list["Frames"], rig: "Calibration | None", output: Path, page: Path, settings: "Settings", overwrite: bool
) -> "AnySeries":
    from surefoot.dic.previews import tracked

    def started(finished: int) -> None:
        if overwrite:  # Now, since a run that resumes this one may replace no page.
            page.unlink(missing_ok=True)
        if finished:
            say("Resuming", f"after {finished:,} of {len(cameras[0]):,} frames")

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"frame \d+ is marked")  # The summary names them.
            return tracked(cameras, rig, output=output, settings=settings, overwrite=overwrite, on_start=started)
    except (KeyboardInterrupt, SystemExit):
        say("Stopped", f"finished frames are kept: the same command{' without --overwrite' * overwrite} resumes")
        raise


def _report(series: "AnySeries", logged: "Logged | None", output: Path, page: Path) -> None:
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
