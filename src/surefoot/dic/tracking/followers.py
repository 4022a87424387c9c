"""Following the points of a grid from frame to frame. docs/tracking.md tells how."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from surefoot.dic import splines
from surefoot.dic.images import normalised
from surefoot.dic.matches import CODES, UNCERTAINTY, VALUES, WARP, ZNCC, Matches
from surefoot.dic.rules import Method, Probe
from surefoot.dic.sequences.frames import Frame, Header
from surefoot.dic.status import Status
from surefoot.dic.tracking import cracks, searching
from surefoot.dic.tracking.arrivals import Arrivals
from surefoot.dic.tracking.attempts import Attempts
from surefoot.dic.tracking.deliveries import UNDER_WAY
from surefoot.dic.tracking.history import A_PART, PATIENCE, UNSOUND, History, share_lost, share_of
from surefoot.dic.tracking.keyframes import MOST_KEYFRAMES, WORN, Solved, least_zncc, moving_on
from surefoot.dic.tracking.states import Lead, State, States
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call

FEW_DECAYED = 4  # points that call for another keyframe, since the hot spot is what a test is run for
MANY_LOST = 0.01  # of the points, in one frame: worth a search, or another keyframe
WORKING = 8  # states beside keyframes and deliveries: three earlier frames, two guesses, a new keyframe, two tries

Search = Callable[[Solved], Lead | None]


class Outcome(NamedTuple):
    state: State
    status: HostArray
    decayed: HostArray  # of the last frame's points
    lost: HostArray  # of them too, for no reason that is known

    @property
    def trouble(self) -> int:
        return int(np.count_nonzero(self.decayed | self.lost))


class Follower:
    """Follows the grid in one camera's images. The last camera's states have room for all that a frame derives."""

    history: History  # from frame 0 on

    def __init__(self, call: Call, header: Header, camera: int) -> None:
        self.call, self.header, self.camera, self.grid, chosen = call, header, camera, header.grid, header.settings
        assert chosen.radius
        limits = chosen.max_iterations, chosen.tolerance, chosen.min_zncc, chosen.max_uncertainty
        self.method, self.degree = Method(chosen.radius, chosen.order, *limits), splines.DEGREES[chosen.interpolation]
        self.probe, self.arrivals = Probe.of(chosen.radius, self.grid.step, chosen.max_jump), Arrivals(call)
        cameras, numbers, _ = header.contents
        derived = len(numbers) - cameras * len(VALUES) if camera == cameras - 1 else 0
        self.states = States(call, self.grid.shape, MOST_KEYFRAMES + WORKING + UNDER_WAY, derived)
        self._zncc = call.host_result(self.grid.shape, np.float32)  # Fresh pages would take longer than the copy.

    def resume(
        self, memo: Mapping[str, Any], frame_at: Callable[[int], Frame], images_at: Callable[[int], Sequence[Array]]
    ) -> None:
        self.history = History.recalled(self.call, self.header, self.camera, self.states, memo, frame_at, images_at)

    def take(self, index: int, image: Array, upcoming: Array | None, busy: Sequence[State]) -> State:
        """The next frame's matches. The `busy` states are left as they are."""
        arrival, meanwhile = self.arrivals.of(image), cache(partial(self.arrivals.expect, upcoming))
        with Attempts(self.call, self.grid, self.method, self.degree, arrival, meanwhile) as attempts:
            return self._follow(attempts, index, busy) if index else self._begin(attempts)

    def begin_from(self, image: Array, matches: Matches) -> None:
        """Take frame 0 of another camera than the grid's, with the grid's matches in it."""
        call, state = self.call, self.states.take()
        state.fill(call, matches)
        cracks.mark(call, state, self.probe)
        first = Solved(0, normalised(call, image), state, state.status(call) == int(Status.OK))
        self.history = History(call, self.header, self.camera, self.states, first)

    def _begin(self, attempts: Attempts) -> State:
        """Frame 0 is matched against itself, which shows the points that can be measured at all."""
        call, shape, rest, out = self.call, self.grid.shape, self.states.take(), self.states.take()
        rest.fill(call, Matches(np.zeros((len(VALUES), *shape), np.float32), np.zeros((len(CODES), *shape), np.uint8)))
        first = Solved(0, normalised(call, attempts.image.pixels, self.header.mask), rest, np.ones(shape, bool))
        attempts.method = replace(self.method, alone=True)
        first.matched = attempts.first([first], Lead(rest, rest, first.matched), rest, out) == int(Status.OK)
        first.state = out
        values, codes = (found := out.matches(call)).values.copy(), found.codes.copy()
        values[: len(WARP)] = values[UNCERTAINTY] = np.where(first.matched, 0, np.nan)  # and not rounding errors
        out.fill(call, Matches(values, codes))
        self.history = History(call, self.header, self.camera, self.states, first)
        return out

    def _follow(self, attempts: Attempts, index: int, busy: Sequence[State]) -> State:
        history = self.history
        self.states.keep_only([*(each.state for each in history.frames), *busy])
        solve = partial(self._solve, attempts, index, cache(partial(self._search, attempts, index)))
        outcome, references = solve(history.keyframes), set(history.frames)
        for keyframes in self._other_keyframes(outcome):
            other = solve(keyframes)
            references.update(keyframes)
            if 2 * other.trouble <= outcome.trouble:
                outcome = other
                history.refer_to(keyframes)
                break
            self.states.give_back(other.state)
        for reference in references.difference(history.keyframes):
            self.call.drop(reference.planes)
        history.add(Solved(index, attempts.image, outcome.state, outcome.status == int(Status.OK)), outcome.status)
        return outcome.state

    def _other_keyframes(self, outcome: Outcome) -> Iterator[list[Solved]]:
        """What may cure the frame just solved. Neither does if the trouble is blur, a flash or a hand in the way."""
        keyframes, last = self.history.keyframes, self.history.last
        if np.count_nonzero(outcome.decayed) < FEW_DECAYED and share_of(last, outcome.lost) <= MANY_LOST:
            return
        worn = outcome.lost | (last.matched & (self._zncc < least_zncc(keyframes, WORN)))
        if len(keyframes) > 1 and 2 * np.count_nonzero(worn & keyframes[-1].matched) >= outcome.trouble:
            yield keyframes[:-1]  # The specimen has been unloaded, or what spoiled the view has passed.
        if last.index > keyframes[-1].index:
            staying, members = moving_on(keyframes, last.matched, worn, self.probe.reach)
            yield [*staying, self.history.keyframe(last, members)]

    def _solve(self, attempts: Attempts, index: int, search: Search, keyframes: Sequence[Solved]) -> Outcome:
        before, last, fullest, out = self.history.recent[0], self.history.last, self.history.fullest, self.states.take()
        lead = Lead(last.state, before.state, last.matched, (index - last.index) / max(last.index - before.index, 1))
        status = attempts.first(keyframes, lead, last.state, out)
        gone = last.matched & (status == int(Status.OUT_OF_IMAGE))  # or only the guess is, if the motion has stopped
        if (share_lost(last, status) > MANY_LOST or share_of(last, gone) > UNSOUND) and (found := search(last)):
            status = attempts.retry(keyframes, lead, out, attempts.first(keyframes, found, last.state, out))
            status = attempts.retry(keyframes[-1:], found, out, status)  # The better guess says why a point fails.
        due = fullest.index < last.index and (index - fullest.index) % PATIENCE == 0
        if due and share_lost(fullest, status) > A_PART and (found := search(fullest)):
            status = attempts.retry(keyframes, found, out, status)
        if (((status == int(Status.OK)) != last.matched) & (status != int(Status.OUT_OF_IMAGE))).any():
            status = attempts.grow(keyframes, out, status)
        if cracks.mark(self.call, out, self.probe):
            status = out.status(self.call)

        self.call.commit([(self._zncc, out.values[ZNCC])])()
        at_stake = last.matched & (status != int(Status.OUT_OF_IMAGE)) & (status != int(Status.CRACK))
        decayed = at_stake & ~(self._zncc >= self.history.least_zncc)
        return Outcome(out, status, decayed, at_stake & (status != int(Status.OK)))

    def _search(self, attempts: Attempts, index: int, frame: Solved) -> Lead | None:
        matches = frame.state.matches(self.call)
        solver = attempts.solver(self.history.as_reference(frame, matches))
        features = (index - frame.index).bit_count() == 1  # ever more rarely, while the specimen stays out of sight
        if (found := searching.search(solver, self.grid, self.method, matches, features=features)) is None:
            return None
        (state := self.states.take()).fill(self.call, found)
        return Lead(state, state, frame.matched)
