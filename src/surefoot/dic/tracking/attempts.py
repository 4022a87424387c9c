"""Solving the points of one frame against keyframes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from surefoot.dic.matches import MATCH_BYTES, START_BYTES
from surefoot.dic.points import Grid
from surefoot.dic.rules import CRACK_DONORS, Method
from surefoot.dic.solver import Solver, backend
from surefoot.dic.status import Status
from surefoot.dic.tracking.arrivals import Arrival
from surefoot.dic.tracking.keyframes import Solved
from surefoot.dic.tracking.states import STATE_BYTES, Lead, State
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call, Kept

LINK_BYTES = 2 * STATE_BYTES + START_BYTES + MATCH_BYTES  # a point: the keyframe's and the new; a start; its match
# Of an image, on the CPU and on a GPU. There, windows need the starts on the host, which costs more than an image.
LEAST_READ = 1 / 4, 1 / 64


class Link(NamedTuple):
    """What a pass needs of a keyframe."""

    solver: Solver
    state: State


class Attempts:
    """For a ``with`` statement, within which the frame's image is prepared once for all keyframes."""

    def __init__(
        self, call: Call, grid: Grid, method: Method, degree: int, arrival: Arrival, meanwhile: Callable[[], None]
    ) -> None:
        self.call, self.grid, self.method, self.degree, self.image = call, grid, method, degree, arrival.image
        self._arrival, self._meanwhile = arrival, meanwhile  # the host's work, for while kernels run
        self._planes: Kept[object] = Kept()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.call.drop(self._planes)
        self.call.drop(self._arrival.copy)

    def solver(self, reference: Solved) -> Solver:
        solver = Solver(self.call, reference.image, self._arrival.nearest, self.degree)
        solver.before, solver.after = reference.planes, self._planes
        solver.expect(self.grid, self.method, LEAST_READ[self.call.device.gpu is not None])
        reference.planes, self._planes = solver.before, solver.after
        solver.deformed = self.image  # The copy may be given up at any time.
        return solver

    def first(self, keyframes: Sequence[Solved], lead: Lead, last: State, out: State) -> HostArray:
        """Try every point. One that has no start keeps the status that it had in `last`. Returns the statuses."""
        status = self._attempt(links := self._links(keyframes[::-1]), lead, last, out)
        return self.retry(keyframes[: -len(links)], lead, out, status)

    def retry(self, keyframes: Sequence[Solved], lead: Lead, out: State, status: HostArray) -> HostArray:
        """Try the points that failed, against each keyframe from the newest on."""
        if not (keyframes and status.any()):
            return status
        import cv2

        hopeful = cv2.dilate(lead.donors.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        points, left = np.flatnonzero(hopeful & (status != int(Status.OK))), list(keyframes)
        while due := _next_for(points, left):
            while links := self._links(due):
                status, due = self._attempt(links, lead, out, out), due[len(links) :]
            points = points[status.ravel()[points] != int(Status.OK)]
        return status

    def grow(self, keyframes: Sequence[Solved], out: State, status: HostArray) -> HostArray:
        """Retry from neighbours, in rounds, until a round gains no point."""
        gained, round = status == int(Status.OK), 0
        while gained.any():
            failed, round = status != int(Status.OK), round + 1
            status = self.retry(keyframes, Lead(out, out, gained, round=round), out, status)
            gained = failed & (status == int(Status.OK))
        return status

    def _links(self, keyframes: Sequence[Solved]) -> list[Link]:
        """As many as one pass can take. On a GPU that saves waits, as long as no link prepares windows."""
        links: list[Link] = []
        for keyframe in keyframes:
            solver = self.solver(keyframe)
            if solver.prepared or not links:
                links.append(Link(solver, keyframe.state))
            if not solver.prepared or self.call.device.gpu is None:
                break
        return links

    def _attempt(self, links: Sequence[Link], lead: Lead, prior: State, out: State) -> HostArray:
        """Each link in turn. A round reads only what earlier ones wrote, so it can write in place, in any pieces."""
        call, kernels, shape, method = self.call, backend(self.call), self.grid.shape, self.method
        halo, prepared = 1 if prior is out else CRACK_DONORS, links[0].solver.prepared

        def needs(box: Box) -> int:
            count, around = boxes.volume(box), boxes.volume(boxes.widen(box, halo, shape))
            each = count * LINK_BYTES + kernels.scratch_bytes(call, method, count)
            return len(links) * each + (count + 2 * around) * STATE_BYTES

        def compute(box: Box, _: None) -> pieces.Piece:
            wide, grid, anew = boxes.widen(box, halo, shape), self.grid.part(box), prior is not out
            windows = lead.state.values[:, *wide], lead.trail.values[:, *wide], lead.state.spare[wide]
            guide = tuple(map(call.read, windows)), boxes.within(box, wide), lead.pace, lead.round
            so_far = call.read(prior.values[:, *box]), call.read(prior.marks[:, *box])
            for solver, state in links:
                base = call.read(state.values[:, *box])
                starts = kernels.propose(call, grid, *guide, base, so_far, anew)
                so_far = kernels.merge(call, starts, solver.solve_piece(starts, method), base, so_far, anew, lead.round)
                anew = False
            if links[0].solver.prepared:
                self._meanwhile()
            return pieces.Piece([(out.values[:, *box], so_far[0]), (out.marks[:, *box], so_far[1])])

        steps = (2 * method.radius + 1) ** 2 * method.max_iterations
        largest = pieces.LARGEST_PIECE if prepared else call.ledger.room // 4  # The rest is for windows.
        pieces.run(call, pieces.Pass("correlating", shape, needs, compute, steps, in_order=True, largest=largest))
        return out.status(call)


def _next_for(points: HostArray, keyframes: list[Solved]) -> list[Solved]:
    """Take keyframes off the end until each point has one, or none is left. Returns those that hold any."""
    due, served = [], np.zeros(points.size, bool)
    while keyframes and not served.all():
        if (held := (keyframe := keyframes.pop()).matched.ravel()[points]).any():
            due.append(keyframe)
            served |= held
    return due
