"""A test before its run: the first frame alone, and the faults that would otherwise show only at the end."""

from dataclasses import replace

from surefoot.dic.gauges.readings import readings
from surefoot.dic.gauges.stresses import Curve, Logged, logged_load
from surefoot.dic.sequences import planning
from surefoot.dic.sequences.running import track
from surefoot.dic.sequences.series import Series
from surefoot.dic.settings.model import Settings
from surefoot.io.frames import Frames
from surefoot.runtime.entry import open_call


def first_frame(frames: Frames, settings: Settings) -> Series:
    """A series of the first frame, with the settings' region and gauges, and without their times and load."""
    alone = track([frames[0]], settings=replace(settings, times=None, frame_rate=None, load=None))
    return Series(replace(alone.header, names=frames.names[:1], numbers=frames.numbers[:1]), alone.storage)


def check(frames: Frames, settings: Settings) -> Logged | None:
    """Raise what `readings` would, once all frames were tracked with these settings. Returns what the log says."""
    first = first_frame(frames, settings)
    readings(first)
    if not settings.load:
        return None
    with open_call(quick=True) as call:
        header = planning.plan(call, frames, first.image, planning.completed(settings, {}), None, None)
    logged = logged_load(header, settings.load)
    Curve(Series(header, first.storage), settings.load, logged)  # It reads no frame but the first.
    return logged
