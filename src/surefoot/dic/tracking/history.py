"""The few earlier frames that tracking builds on. All follows from finished frames, which a memo names."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from surefoot.dic.images import normalised
from surefoot.dic.matches import ZNCC, Matches
from surefoot.dic.sequences.frames import Frame, Header
from surefoot.dic.status import Status
from surefoot.dic.tracking.keyframes import DECAYED, Solved, least_zncc, packed, unpacked
from surefoot.dic.tracking.outlines import Outline
from surefoot.dic.tracking.states import States, load
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call

# A frame that loses more of the points is not built on, in case that passes: for PATIENCE frames, or if it is blank.
UNSOUND, BLANK, PATIENCE = 0.25, 0.95, 8
A_PART = 0.1  # of the points: if more are lost, they may have no neighbour left to be found from


class History:
    def __init__(self, call: Call, header: Header, camera: int, states: States, first: Solved) -> None:
        assert header.settings.radius
        self.call, self._camera, self._states, self._mask = call, camera, states, header.mask
        self._outline = Outline(header.grid, first.matched, header.mask, header.image.shape[:2], header.settings.radius)
        self.recent = deque([first], maxlen=2)
        self.fullest = first  # the latest frame that lacks no part of the specimen
        self.keyframes: list[Solved] = []  # oldest first
        self._members: dict[Solved, str] = {}
        self.refer_to([self.as_reference(first)])

    @classmethod
    def recalled(
        cls,
        call: Call,
        header: Header,
        camera: int,
        states: States,
        memo: Mapping[str, Any],
        frame_at: Callable[[int], Frame],
        images_at: Callable[[int], Sequence[Array]],
    ) -> "History":
        @cache
        def solved(index: int) -> Solved:
            (state := states.take()).fill(call, matches := frame_at(index).matches(camera))
            return Solved(index, normalised(call, images_at(index)[camera]), state, matches.ok)

        history, keyframes, firsts = cls(call, header, camera, states, solved(0)), [solved(0)], [memo["baseline"]]
        for index in memo["keyframes"][1:]:
            members, first = memo[f"keyframe {index}"]
            keyframes.append(history.keyframe(solved(index), unpacked(members, header.grid.shape)))
            firsts.append(first)
        for keyframe, first in zip(keyframes, firsts, strict=True):
            keyframe.baseline = None if first is None else (first, frame_at(first).matches(camera).zncc.copy())
        history.refer_to(keyframes)
        history.recent = deque(map(solved, memo["recent"]), maxlen=2)
        history.fullest = solved(memo.get("fullest", history.last.index))
        return history

    @property
    def last(self) -> Solved:
        return self.recent[-1]

    @property
    def frames(self) -> Iterator[Solved]:
        yield from (*self.keyframes, *self.recent, self.fullest)

    def memo(self) -> dict[str, Any]:
        keyframes, recent = ([each.index for each in frames] for frames in (self.keyframes, self.recent))
        firsts = [keyframe.baseline and keyframe.baseline[0] for keyframe in self.keyframes]
        memo: dict[str, Any] = {"keyframes": keyframes, "recent": recent, "baseline": firsts[0]}
        for keyframe, first in zip(self.keyframes[1:], firsts[1:], strict=True):
            memo[f"keyframe {keyframe.index}"] = [self._members[keyframe], first]
        return memo if self.fullest is self.last else memo | {"fullest": self.fullest.index}

    def as_reference(self, frame: Solved, matches: Matches | None = None) -> Solved:
        """`matches` are the frame's, if they have been fetched already."""
        if frame.image.mask is None:
            mask = self._mask
            if frame.index or self._camera:
                mask = self._outline.at(matches or frame.state.matches(self.call), frame.image.shape)
            frame.image = frame.image if mask is None else normalised(self.call, frame.image.pixels, mask)
        return frame

    def keyframe(self, frame: Solved, members: HostArray) -> Solved:
        """Its state has no marks."""
        matches, state = frame.state.matches(self.call), self._states.take()
        u = np.where(members, matches.values[:1], np.float32(np.nan))
        load(self.call, [(state.values[:1], u), (state.values[1:], frame.state.values[1:])])
        return Solved(frame.index, self.as_reference(frame, matches).image, state, members)

    def refer_to(self, keyframes: Sequence[Solved]) -> None:
        self.keyframes, self.least_zncc = list(keyframes), least_zncc(keyframes, DECAYED)
        self._members = {each: self._members.get(each) or packed(each.matched) for each in keyframes[1:]}

    def add(self, frame: Solved, status: HostArray) -> None:
        """Build on a finished frame, if it is sound."""
        patient = frame.index - self.last.index <= PATIENCE
        if not frame.matched.any() or share_lost(self.last, status) > (UNSOUND if patient else BLANK):
            return
        lost = share_lost(self.fullest, status)
        if not lost or (lost < A_PART and frame.index - self.fullest.index >= PATIENCE):
            self.fullest = frame
        self.recent.append(frame)
        if fresh := [keyframe for keyframe in self.keyframes if keyframe.baseline is None]:
            for keyframe in fresh:
                keyframe.baseline = frame.index, self.call.fetch(frame.state.values[ZNCC]).copy()
            self.refer_to(self.keyframes)


def share_of(frame: Solved, points: HostArray) -> float:
    return int(np.count_nonzero(points)) / max(int(np.count_nonzero(frame.matched)), 1)


def share_lost(frame: Solved, status: HostArray) -> float:
    """Of the frame's points: those that are lost now, though they have texture, and are in view as far as is known."""
    return share_of(frame, frame.matched & ((status == int(Status.NOT_CONVERGED)) | (status == int(Status.POOR_MATCH))))
