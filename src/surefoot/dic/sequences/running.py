"""Tracking a whole test."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, Literal, TypeVar, cast

from surefoot.dic import files
from surefoot.dic.sequences import pipeline, planning, storing
from surefoot.dic.sequences.frames import Frame, Header, InMemory
from surefoot.dic.sequences.pipeline import Reader
from surefoot.dic.sequences.series import BaseSeries, Series
from surefoot.dic.settings.model import Region, Settings
from surefoot.dic.tracking.tracker import Tracker
from surefoot.io.frames import Frames, open_frames
from surefoot.io.paths import PathLike
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call

Result = TypeVar("Result", bound=BaseSeries[Any])


def track(
    frames: Any,
    output: PathLike | None = None,
    *,
    settings: Settings | PathLike | None = None,
    radius: int | None = None,
    step: int | None = None,
    window: int | None = None,
    measure: Literal["green", "engineering", "hencky"] | None = None,
    region: Region | Sequence[float] | None = None,
    mask: Array | None = None,
    scale: float | None = None,
    frame_rate: float | None = None,
    times: Sequence[float] | None = None,
    overwrite: bool = False,
    axes: str | None = None,
    on_start: Callable[[int], object] | None = None,
    **options: Any,
) -> Series:
    """Follow the points of a speckled specimen through all frames of a test.

    Parameters
    ----------
    frames : str, Path, list of paths, array or sequence of arrays
        A folder, a glob, a stack, a video or images: whatever `surefoot.io.open_frames` takes or returns. A frame
        after the first that cannot be read, or has another size, gets a warning and the status `NO_IMAGE`.
    output : str or Path, optional
        An ``.h5`` file, which makes memory independent of the number of frames. If the run is stopped, the same call
        goes on from the last frame that was finished. By default the result is in memory.
    settings : Settings, str or Path, optional
        Or their TOML file. Each option below that is given overrides them.
    radius, step : int, optional
        As in `correlate`. By default 15 and 5.
    window, measure : optional
        As in `strain`. By default 5 and "green".
    region : Region or (x0, y0, x1, y1), optional
        The outline of the specimen in the first frame. The grid covers it, and other pixels leave every subset.
    mask : array, (rows, columns), optional
        True or non-zero on the specimen in the first frame. With a region, the specimen is where both are.
    scale : float, optional
        Millimetres a pixel, for gauges, reports and exports. Fields stay in pixels.
    frame_rate : float, optional
        Frames a second. A video has its own times. If the files' numbers have gaps, give `times_follow` too.
    times : sequence of float, optional
        Seconds, one for each frame, in place of `frame_rate`.
    overwrite : bool
        Start anew: give up an unfinished run, and replace a finished result.
    axes : "cyx", optional
        For frames with their channels first. "ncyx" means the same.
    on_start : callable, optional
        Called once all checks have passed, with the number of frames that an earlier run finished: 0 unless resuming.
    **options
        Any other field of `Settings`, such as `order`, `min_zncc`, `max_jump`, `extensometers` or `load`.

    Returns
    -------
    Series
        A `Field` for each frame, relative to the first.

    Raises
    ------
    InputError
        If no point of the first frame can be tracked; or, without `overwrite`, if `output` is finished already, or was
        begun with other settings or frames.
    Error
        If the disk is full. No finished frame is lost.

    Examples
    --------
    >>> series = sf.dic.track("frames", "result.h5", radius=12, scale=0.02)  # doctest: +SKIP
    >>> series[-1].saved_strain.exx  # doctest: +SKIP
    """
    options |= {"radius": radius, "step": step, "window": window, "measure": measure, "region": region}
    options |= {"scale": scale, "frame_rate": frame_rate, "times": times}
    job = Job(output, settings, options, overwrite, axes, on_start)

    with closing(open_frames(frames)) as source, open_call(first := source[0], mask) as call:
        header = planning.plan(call, source, first, job.settings, mask, job.axes)
        return job.run(call, [source], header, mask is not None, Tracker, Series)


class Job:
    """What `track` and `stereo` have in common. Making one checks their options."""

    def __init__(
        self,
        output: PathLike | None,
        settings: Settings | PathLike | None,
        options: Mapping[str, Any],
        overwrite: bool,
        axes: str | None,
        on_start: Callable[[int], object] | None,
    ) -> None:
        self.settings, self.axes = planning.completed(settings, options), planning.frame_axes(axes)
        self._overwrite, self._started = checks.flag("overwrite", overwrite), checks.function("on_start", on_start)
        self._target = None if output is None else storing.target_of(output, self._overwrite)

    def run(
        self,
        call: Call,
        cameras: Sequence[Frames],
        header: Header,
        masked: bool,
        tracker: type[Tracker],
        series: type[Result],
    ) -> Result:
        reader = Reader(call, cameras, header, self.axes, resumable=self._target is not None)
        if self._target is None:
            return series(*_in_memory(reader, tracker, self._started))
        storing.run(reader, tracker, self._target, self._overwrite, masked, self._started)
        return cast(Result, files.load(self._target))


def _in_memory(reader: Reader, kind: type[Tracker], started: Callable[[int], object]) -> tuple[Header, InMemory]:
    reader.call.check_result(len(reader) * reader.header.frame_bytes, "give an output file, or a larger step")
    started(0)
    tracker, kept = kind(reader.call, reader.header), dict[int, Frame]()
    pipeline.run(reader, tracker, 0, lambda index, frame, _: kept.update({index: frame}), lambda: None)
    return tracker.header, InMemory([kept[index] for index in range(len(reader))])
