"""Reading, solving and keeping frames at the same time. The call's own thread only solves."""

import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from surefoot.dic.images import accept_image
from surefoot.dic.sequences.frames import POINT_BYTES, Frame, Header, fingerprint
from surefoot.dic.sequences.workers import in_order, thread_count
from surefoot.dic.status import Status
from surefoot.dic.tracking.tracker import Tracker
from surefoot.io.frames import Frames
from surefoot.runtime.arrays import Array
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError

READERS = 3  # They keep up with the writers. The C library's heap holds on to a few images for each, in the long run.


class Shot(NamedTuple):
    """What reading a frame gave."""

    image: Array | None
    problem: str = ""
    fingerprint: int = 0
    stamp: str = ""  # of its file, before it was read


@dataclass(frozen=True)
class Reader:
    call: Call
    frames: Frames
    header: Header
    axes: str | None
    resumable: bool  # Only then is an array worth a fingerprint, for which a GPU's must come to the host.

    @property
    def writers(self) -> int:
        """How many frames may be waiting to be kept while the next is solved."""
        return thread_count(self.call.threads, self.header.grid.size * POINT_BYTES)

    def shots(self, indices: Sequence[int]) -> Generator[Shot, None, None]:
        """Files are read ahead. Arrays stay on this thread, whose GPU and stream are the caller's."""
        threads = thread_count(min(self.call.threads, 1 if self.frames.in_order else READERS), self.header.image.nbytes)
        read = in_order(self._read, indices, threads) if self.frames.files else (self._read(each) for each in indices)
        with closing(read):
            yield from map(self._accepted, indices, read)

    def image(self, index: int) -> Array:
        if (shot := self._accepted(index, self._read(index))).problem:
            raise InputError(shot.problem)
        return shot.image

    def stamp(self, index: int) -> str:
        """Stays the same only while the frame's file is neither written, nor replaced, nor copied."""
        try:
            status = file.stat() if (file := self.frames.file_of(index)) else None
        except OSError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}" if status else ""

    def _read(self, index: int) -> Shot:
        stamp = self.stamp(index)
        try:
            image = self.frames[index]
        except InputError as error:
            return Shot(None, str(error))
        return Shot(image, "", fingerprint(image) if self.frames.files else 0, stamp)

    def _accepted(self, index: int, shot: Shot) -> Shot:
        if shot.problem:
            return shot
        name = self.frames.names[index]
        try:
            with self.call.passing_inputs():
                image = accept_image(self.call, name, shot.image, self.axes)
        except InputError as error:
            return Shot(None, str(error))
        (rows, columns), first = image.shape[:2], self.header.image.shape
        if (rows, columns) != first[:2]:
            return Shot(None, f"{name} is {columns} × {rows} pixels, but the first frame is {first[1]} × {first[0]}")
        if self.resumable and not self.frames.files:
            return Shot(image, "", fingerprint(self.call.fetch(image)))
        return shot._replace(image=image)


def run(
    reader: Reader, tracker: Tracker, start: int, keep: Callable[[int, Frame, str], None], begin: Callable[[], None]
) -> None:
    """Solve the frames from `start` on. Other threads `keep` each, with its index and its file's stamp.

    `begin` is called before the first is kept, and only if that one was worth solving.
    """
    call, count = reader.call, len(reader.frames)

    def solve(index: int, pair: tuple[Shot, Shot]) -> Callable[[], None]:
        shot, upcoming = pair
        if shot.problem and index == 0:
            raise InputError(shot.problem)
        if shot.problem:
            user = 7 if reader.resumable else 6
            warnings.warn(f"frame {index} is marked as having no image: {shot.problem}", stacklevel=user)
        finish = tracker.skip(shot.problem) if shot.problem else tracker.take(index, shot.image, upcoming.image)
        first = _checked(finish()) if index == 0 else None
        if index == start:
            begin()
        mark, stamp = shot.fingerprint, shot.stamp

        def kept() -> None:
            frame = first or finish()
            keep(index, replace(frame, note=replace(frame.note, fingerprint=mark)), stamp)

        return kept

    indices = range(start, count)
    report(call, "tracking", start, count)
    with (
        closing(reader.shots(indices)) as shots,
        closing(
            in_order(lambda kept: kept(), map(solve, indices, pairwise(chain(shots, [Shot(None)]))), reader.writers)
        ) as done,
    ):
        for finished, _ in enumerate(done, start + 1):
            report(call, "tracking", finished, count)


def report(call: Call, stage: str, done: int, total: int) -> None:
    if call.progress:
        call.progress(stage, done, total)


def _checked(first: Frame) -> Frame:
    counts = np.bincount(first.codes[0].ravel(), minlength=len(Status))
    if not counts[Status.OK]:
        counts[Status.MASKED] = 0
        usual = Status(int(counts.argmax()) or Status.MASKED)
        raise InputError(f"no point of the first frame can be tracked, and most are '{usual.label}': {usual.cure}")
    return first
