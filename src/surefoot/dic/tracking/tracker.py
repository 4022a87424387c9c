"""Following the points of a grid from frame to frame. docs/tracking.md tells how."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from surefoot.dic import splines
from surefoot.dic.images import normalised
from surefoot.dic.matches import CODES, UNCERTAINTY, VALUES, WARP, ZNCC, Matches
from surefoot.dic.rules import Method, Probe
from surefoot.dic.sequences.frames import Frame, Header, Note
from surefoot.dic.status import Status
from surefoot.dic.strains import fit_grid
from surefoot.dic.tracking import cracks, searching
from surefoot.dic.tracking.arrivals import Arrivals
from surefoot.dic.tracking.attempts import Attempts
from surefoot.dic.tracking.deliveries import Delivery
from surefoot.dic.tracking.keyframes import MOST_KEYFRAMES, Solved, moved_on
from surefoot.dic.tracking.outlines import Outline
from surefoot.dic.tracking.states import Lead, State, States
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call

# A point has decayed when its correlation has fallen by DECAY since the first frame on this reference, and by
# NOISY_DECAY of what it lacked of 1 then, which is five times the scatter that noise gives it.
DECAY, NOISY_DECAY = 0.01, 0.3
FEW_DECAYED = 4  # points, since the hot spot is what a test is run for
MANY_LOST = 0.01  # of the points, in one frame: worth a search, or another reference
# A frame that keeps less of the points is not built on, in case that passes: for PATIENCE frames, or if it is blank.
SOUND, BLANK, PATIENCE = 0.75, 0.05, 8
UNDER_WAY = 2  # frames that may still be on their way to the host
WORKING = 5  # states beside those: the last two frames, a search's guesses, and two tries


class Outcome(NamedTuple):
    state: State
    status: HostArray
    decayed: HostArray


class Tracker:
    """Takes the frames of a test in order. It holds on to a few of their images, which must not be written to.

    All that it carries from frame to frame follows from a few finished frames, which each frame's memo names.
    """

    def __init__(self, call: Call, header: Header) -> None:
        self.call, self.header, self.grid, chosen = call, header, header.grid, header.settings
        assert chosen.radius and chosen.window
        limits = chosen.max_iterations, chosen.tolerance, chosen.min_zncc, chosen.max_uncertainty
        self.method, self.degree = Method(chosen.radius, chosen.order, *limits), splines.DEGREES[chosen.interpolation]
        self.probe, self.window = Probe.of(chosen.radius, self.grid.step, chosen.max_jump), chosen.window
        self.states = States(call, self.grid.shape, MOST_KEYFRAMES + WORKING + UNDER_WAY)
        self.keyframes: list[Solved] = []  # oldest first
        self.recent: deque[Solved] = deque(maxlen=2)
        self.baseline: tuple[int, HostArray] | None = None  # the first frame on the reference; each point's least ZNCC
        self.under_way: deque[Delivery] = deque()
        self.working: list[State] = []
        self.arrivals = Arrivals(call)
        self._zncc = call.host_result(self.grid.shape, np.float32)  # Fresh pages would take longer than the copy.

    def resume(self, index: int, frame_at: Callable[[int], Frame], image_at: Callable[[int], Array]) -> None:
        """Go on as if the frames up to `index` had just been taken. Only a few of them are asked for."""

        @cache
        def solved(index: int) -> Solved:
            frame, state = frame_at(index), self._spare()
            state.fill(self.call, matches := Matches(frame.values, frame.codes))
            return Solved(index, normalised(self.call, image_at(index)), state, matches.ok)

        memo = frame_at(index).note.memo
        with self.call.quietly(), self.call.scratch():
            self._start_from(solved(0))
            self.keyframes = [self._as_reference(solved(index)) for index in memo["keyframes"]]
            self.recent = deque(map(solved, memo["recent"]), maxlen=2)
        if (first := memo["baseline"]) is not None:
            self._set_baseline(first, frame_at(first).values[ZNCC])

    def take(self, index: int, image: Array, upcoming: Array | None = None) -> Callable[[], Frame]:
        """Solve the next frame, which `accept_image` has passed. Any thread may then ask for it.

        `upcoming` is the image after it, which is sent to a GPU while that is busy with this one.
        """
        call, self.working = self.call, []
        if len(self.under_way) > UNDER_WAY - 1:
            self.under_way.popleft()()
        with call.quietly(), call.scratch():
            arrival, meanwhile = self.arrivals.of(image), cache(partial(self.arrivals.expect, upcoming))
            with Attempts(call, self.grid, self.method, self.degree, arrival, meanwhile) as attempts:
                state = self._follow(attempts, index) if index else self._begin(attempts)
            inputs, spacing = (state.values[0], state.values[3], state.marks[0]), (float(self.grid.step),) * 2
            fit_grid(call, inputs, spacing, self.window, self.header.settings.measure, state.strain)
        self.under_way.append(Delivery(call, state, self._note()))
        return self.under_way[-1]

    def skip(self, problem: str) -> Callable[[], Frame]:
        """Pass over a frame after the first that has no usable image."""
        return partial(Frame.without_image, self.grid.shape, self._note(problem))

    def _note(self, problem: str = "") -> Note:
        keyframes, recent = ([each.index for each in frames] for frames in (self.keyframes, self.recent))
        memo = {"keyframes": keyframes, "recent": recent, "baseline": self.baseline and self.baseline[0]}
        return Note(keyframes[-1], problem, memo)

    def _spare(self) -> State:
        held: list[Solved | Delivery] = [*self.keyframes, *self.recent, *self.under_way]
        self.working.append(self.states.spare([*self.working, *(each.state for each in held)]))
        return self.working[-1]

    def _begin(self, attempts: Attempts) -> State:
        """Frame 0 is matched against itself, which shows the points that can be measured at all."""
        call, shape, rest, out = self.call, self.grid.shape, self._spare(), self._spare()
        rest.fill(call, Matches(np.zeros((len(VALUES), *shape), np.float32), np.zeros((len(CODES), *shape), np.uint8)))
        first = self._as_reference(Solved(0, attempts.image, rest, np.ones(shape, bool)))
        attempts.method = replace(self.method, alone=True)
        first.matched = attempts.begin(first, Lead(rest, rest), rest, out) == int(Status.OK)
        values, codes = (found := out.matches(call)).values.copy(), found.codes.copy()
        values[: len(WARP)] = values[UNCERTAINTY] = np.where(first.matched, 0, np.nan)  # and not rounding errors
        out.fill(call, Matches(values, codes))
        first.state = out
        self._start_from(first)
        return out

    def _start_from(self, first: Solved) -> None:
        self.outline = Outline(self.grid, first.matched, self.header.mask, first.image.shape, self.method.radius)
        self.keyframes, self.recent = [first], deque([first], maxlen=2)

    def _as_reference(self, frame: Solved) -> Solved:
        if frame.image.mask is None:
            mask = self.outline.at(frame.state.matches(self.call)) if frame.index else self.header.mask
            frame.image = frame.image if mask is None else normalised(self.call, frame.image.pixels, mask)
        return frame

    def _follow(self, attempts: Attempts, index: int) -> State:
        last, references = self.recent[-1], {*self.keyframes, self.recent[-1]}
        search = cache(partial(self._search, attempts, index))
        outcome = self._solve(attempts, index, self.keyframes, search)
        for keyframes in self._other_keyframes() if self.baseline and self._has_decayed(outcome) else ():
            other = self._solve(attempts, index, keyframes, search)
            if 2 * self._count_troubled(other) <= self._count_troubled(outcome):
                outcome, self.keyframes, self.baseline = other, keyframes, None
                break
            self.working.remove(other.state)
        for reference in references - {*self.keyframes}:
            self.call.drop(reference.planes)

        kept = 1 - _count(self._unmatched(outcome.status)) / max(_count(last.matched), 1)
        matched = outcome.status == int(Status.OK)
        if matched.any() and kept >= (SOUND if index - last.index <= PATIENCE else BLANK):
            self.recent.append(Solved(index, attempts.image, outcome.state, matched))
            if self.baseline is None:
                self._set_baseline(index, self.call.fetch(outcome.state.values[ZNCC]))
        return outcome.state

    def _other_keyframes(self) -> Iterator[list[Solved]]:
        """What may cure a frame that has decayed. Neither does if the trouble is blur, a flash or a hand in the way."""
        if len(self.keyframes) > 1:
            yield self.keyframes[:-1]  # The specimen has been unloaded, or what spoiled the view has passed.
        if self.recent[-1] is not self.keyframes[-1]:
            yield moved_on(self.keyframes, self._as_reference(self.recent[-1]))

    def _solve(
        self, attempts: Attempts, index: int, keyframes: Sequence[Solved], search: Callable[[], Lead | None]
    ) -> Outcome:
        before, last, out = self.recent[0], self.recent[-1], self._spare()
        lead = Lead(last.state, before.state, (index - last.index) / max(last.index - before.index, 1))
        status = attempts.begin(keyframes[-1], lead, last.state, out)
        if self._are_many(self._unmatched(status)) and (found := search()):
            status = attempts.retry(keyframes[-1:], lead, out, attempts.begin(keyframes[-1], found, last.state, out))
            lead = found
        status = attempts.retry(keyframes[:-1], lead, out, status)
        if (((status == int(Status.OK)) != last.matched) & (status != int(Status.OUT_OF_IMAGE))).any():
            status = attempts.grow(keyframes, out, status)
        if cracks.mark(self.call, out, self.probe):
            status = out.status(self.call)
        self.call.commit([(self._zncc, out.values[ZNCC])])()
        return Outcome(out, status, ~(self._zncc >= (self.baseline[1] if self.baseline else -1)))

    def _search(self, attempts: Attempts, index: int) -> Lead | None:
        last = self._as_reference(self.recent[-1])
        features = (index - last.index).bit_count() == 1  # ever more rarely, while the specimen stays out of sight
        found = searching.search(
            attempts.solver(last), self.grid, self.method, last.state.matches(self.call), features=features
        )
        if found is None:
            return None
        (state := self._spare()).fill(self.call, found)
        return Lead(state, state)

    def _set_baseline(self, index: int, zncc: HostArray) -> None:
        self.baseline = index, np.nan_to_num(zncc - np.maximum(DECAY, NOISY_DECAY * (1 - zncc)))

    def _unmatched(self, status: HostArray) -> HostArray:
        return self.recent[-1].matched & ((status == int(Status.NOT_CONVERGED)) | (status == int(Status.POOR_MATCH)))

    def _are_many(self, points: HostArray) -> bool:
        return _count(points) > MANY_LOST * _count(self.recent[-1].matched)

    def _troubled(self, outcome: Outcome) -> tuple[HostArray, HostArray]:
        """The last frame's points that have decayed, and those that are lost for no reason that is known."""
        at_stake = self.recent[-1].matched & (outcome.status != int(Status.OUT_OF_IMAGE))
        at_stake &= outcome.status != int(Status.CRACK)
        return at_stake & outcome.decayed, at_stake & (outcome.status != int(Status.OK))

    def _has_decayed(self, outcome: Outcome) -> bool:
        decayed, lost = self._troubled(outcome)
        return _count(decayed) >= FEW_DECAYED or self._are_many(lost)

    def _count_troubled(self, outcome: Outcome) -> int:
        return _count(np.logical_or(*self._troubled(outcome)))


def _count(points: HostArray) -> int:
    return int(np.count_nonzero(points))
