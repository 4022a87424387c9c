"""Reading, solving and keeping frames at the same time. The call's own thread only solves."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple

from surefoot.dic.images import accept_image
from surefoot.dic.sequences.frames import Frame, Header, fingerprint
from surefoot.dic.sequences.planning import check_trackable
from surefoot.dic.sequences.workers import in_order, thread_count
from surefoot.dic.tracking.tracker import Tracker
from surefoot.io.frames import Frames
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError, warn

READERS = 3  # a camera. They keep up with the writers. The C library's heap holds on to a few images for each.


class Shot(NamedTuple):
    """What reading a frame gave."""

    images: Sequence[Array] = ()  # one for each camera, unless there is a problem
    problem: str = ""
    fingerprint: int = 0
    stamp: str = ""  # of its files, before they were read


@dataclass(frozen=True)
class Reader:
    call: Call
    cameras: Sequence[Frames]
    header: Header
    axes: str | None
    resumable: bool  # Only then is an array worth a fingerprint, for which a GPU's must come to the host.

    @property
    def writers(self) -> int:
        """How many frames may be waiting to be kept while the next is solved."""
        return thread_count(self.call.threads, self.header.frame_bytes)

    def __len__(self) -> int:
        return len(self.header.names)

    def shots(self, indices: Sequence[int]) -> Generator[Shot, None, None]:
        """Files are read ahead. Arrays stay on this thread, whose GPU and stream are the caller's."""
        most = 1 if any(frames.in_order for frames in self.cameras) else READERS * len(self.cameras)
        threads = thread_count(min(self.call.threads, most), self.header.image.nbytes * len(self.cameras))
        read = in_order(self._read, indices, threads) if self._from_files else (self._read(each) for each in indices)
        with closing(read):
            yield from map(self._accepted, indices, read)

    def images(self, index: int) -> Sequence[Array]:
        if (shot := self._accepted(index, self._read(index))).problem:
            raise InputError(shot.problem)
        return shot.images

    def stamp(self, index: int) -> str:
        """Stays the same only while the frame's files are neither written, nor replaced, nor copied."""
        try:
            found = [file.stat() for frames in self.cameras if self._from_files and (file := frames.file_of(index))]
        except OSError:
            return ""
        return " ".join(f"{each.st_size} {each.st_mtime_ns} {each.st_ctime_ns} {each.st_ino}" for each in found)

    @property
    def _from_files(self) -> bool:
        return all(frames.files for frames in self.cameras)

    def _read(self, index: int) -> Shot:
        stamp = self.stamp(index)
        try:
            images = [frames[index] for frames in self.cameras]
        except InputError as error:
            return Shot(problem=str(error))
        return Shot(images, "", _fingerprint(images) if self._from_files else 0, stamp)

    def _accepted(self, index: int, shot: Shot) -> Shot:
        if shot.problem:
            return shot
        try:
            images = [self._accept(camera, index, image) for camera, image in enumerate(shot.images)]
        except InputError as error:
            return Shot(problem=str(error))
        if self.resumable and not self._from_files:
            return Shot(images, "", _fingerprint(map(self.call.fetch, images)))
        return shot._replace(images=images)

    def _accept(self, camera: int, index: int, given: Array) -> Array:
        name = self.cameras[camera].names[index] + f" of camera {camera}" * (len(self.cameras) > 1)
        with self.call.passing_inputs():
            image = accept_image(self.call, name, given, self.axes)
        (rows, columns), first = image.shape[:2], self.header.image_shapes[camera]
        if (rows, columns) != first:
            raise InputError(f"{name} is {columns} × {rows} pixels, but the first frame is {first[1]} × {first[0]}")
        return image


def _fingerprint(images: Iterable[HostArray]) -> int:
    return sum(fingerprint(image) << 32 * camera for camera, image in enumerate(images))


def run(
    reader: Reader, tracker: Tracker, start: int, keep: Callable[[int, Frame, str], None], begin: Callable[[], None]
) -> None:
    """Solve the frames from `start` on. Other threads `keep` each, with its index and its file's stamp.

    `begin` is called before the first is kept, and only if that one was worth solving.
    """
    call, count = reader.call, len(reader)

    def solve(index: int, pair: tuple[Shot, Shot]) -> Callable[[], None]:
        shot, upcoming = pair
        if shot.problem and index == 0:
            raise InputError(shot.problem)
        if shot.problem:
            warn(f"frame {index} is marked as having no image: {shot.problem}")
        finish = tracker.skip(shot.problem) if shot.problem else tracker.take(index, shot.images, upcoming.images)
        if index == 0:
            check_trackable(finish().array("status"))
        if index == start:
            begin()
        mark, stamp = shot.fingerprint, shot.stamp

        def kept() -> None:
            frame = finish()
            keep(index, replace(frame, note=replace(frame.note, fingerprint=mark)), stamp)

        return kept

    indices = range(start, count)
    report(call, "tracking", start, count)
    with (
        closing(reader.shots(indices)) as shots,
        closing(
            in_order(lambda kept: kept(), map(solve, indices, pairwise(chain(shots, [Shot()]))), reader.writers)
        ) as done,
    ):
        for finished, _ in enumerate(done, start + 1):
            report(call, "tracking", finished, count)


def report(call: Call, stage: str, done: int, total: int) -> None:
    if call.progress:
        call.progress(stage, done, total)
