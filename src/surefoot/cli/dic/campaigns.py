import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

import surefoot as sf
from surefoot.cli.dic import inputs, runs, summaries
from surefoot.cli.dic.summaries import say
from surefoot.cli.options import Device, Memory, Overwrite, Scheduler, SkipExisting, Threads, Workers, kept, placed
from surefoot.cli.printing import tell


class Test(NamedTuple):
    frames: Path
    settings: Path | None
    output: Path


def campaign(
    tests: Annotated[list[Path], typer.Argument(metavar="TEST...", help="Each a folder, a TIFF stack or a video.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for each test's NAME.h5 and NAME.html.")],
    settings: Annotated[Path | None, typer.Option(help="For the tests that have no NAME.toml beside them.")] = None,
    overwrite: Overwrite = False,
    skip_existing: SkipExisting = False,
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    workers: Workers = None,
) -> None:
    """Track many tests, each as track does. On a cluster, a worker takes a whole test."""
    from surefoot.io import folders
    from surefoot.runtime import progress, tasks

    planned = _plan(tests, output, settings)
    outputs = [test.output for test in planned]
    existing = kept(outputs, overwrite=overwrite, skip_existing=skip_existing, is_whole=_is_finished)
    finished = [test for test in planned if test.output in existing]
    todo, failed, begin = [test for test in planned if test not in finished], 0, time.perf_counter()
    folders.create(output)
    with _told_when_stopped(), placed(device, memory, threads, scheduler, workers), progress.bar() as report:
        report("tracking tests", 0, len(todo))
        results = tasks.spread(partial(_track, overwrite), todo, large=False)
        for lines, fault in progress.counted(report, "tracking tests", results, len(todo)):
            print(*lines, sep="\n", flush=True)  # Unlike typer.echo, this goes above the progress bar.
            if fault:
                tell(f"error: {fault}")
                failed += 1
            print()
    if finished:
        say("Skipped", f"{len(finished):,} of {len(planned):,} tests, which are finished")
    for test in finished:
        _print_flaws(test.output)
    if todo:
        say("Campaign", f"{len(todo) - failed:,} of {len(todo):,} tracked in {time.perf_counter() - begin:.1f} s")
    if failed:
        raise sf.Error(f"{failed:,} of {len(todo):,} tests failed, as listed above")


def _is_finished(result: Path) -> bool:
    return result.exists() and not inputs.is_unfinished(result)


@contextmanager
def _told_when_stopped() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        say("Stopped", "finished tests and frames are kept: --skip-existing resumes")
        raise


def _print_flaws(result: Path) -> None:
    """Of a test that an earlier run finished."""
    if not result.with_suffix(".html").exists():
        say("Note", f"{result} has no report: 'surefoot dic report' makes it")
    if problems := inputs.series_in(result, None).problems:
        say("Note", f"{result} lacks {len(problems):,} of its frames, which could not be used: delete it to track anew")


def _plan(named: list[Path], folder: Path, shared: Path | None) -> list[Test]:
    """Paths are absolute, since a worker has another working folder."""
    from surefoot.io import folders
    from surefoot.io.paths import as_path

    planned: dict[str, Test] = {}
    folder = as_path(folder).absolute()
    for frames in dict.fromkeys(Path(os.path.abspath(folders.existing(path))) for path in named):  # noqa: PTH100
        if frames.suffix.lower() in (".toml", ".csv", ".tsv") or frames == folder:  # as a shell's * brings them
            continue
        name = frames.name if frames.is_dir() else frames.stem
        own = frames.with_name(f"{name}.toml")
        test = Test(frames, own if own.is_file() else shared and as_path(shared).absolute(), folder / f"{name}.h5")
        if (other := planned.setdefault(folders.folded(name), test)) is not test:
            raise sf.InputError(f"{other.frames} and {frames} would both become {test.output}: rename one")
    for file in dict.fromkeys(test.settings for test in planned.values()):
        inputs.settings_of(file)
    if not planned:
        raise sf.InputError("no test is named: give a folder, a stack or a video for each")
    return list(planned.values())


def _track(overwrite: bool, test: Test) -> tuple[list[str], str | None]:
    """What `track` would print, and its error if any."""
    # Only an earlier try of this task can have finished the test, and its report may be missing.
    anew = overwrite or _is_finished(test.output)
    options: dict[str, Any] = dict.fromkeys(("still", "region", "mask", "device", "memory", "threads"))
    options |= {"frames": [test.frames], "output": test.output, "settings": test.settings}
    with summaries.collected() as lines:
        say("Test", f"{test.frames}{f', with {test.settings}' if test.settings else ''}")
        try:
            runs.run_test(overwrite=anew, progress=False, **options)
        except sf.DeviceError:
            raise
        except sf.Error as error:
            return lines, f"{error} (in {test.frames.name})"
    return lines, None
