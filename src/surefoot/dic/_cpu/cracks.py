"""Jumps in a field of displacements. `_gpu/cracks.cu` takes the same steps.

A subset that straddles a small crack still correlates well, and gives a displacement between those of the two sides.
So the test asks two points on either side, along a row, a column or a diagonal, whose subsets lie clear of the crack.
Their displacements differ by no more than the larger of their strains explains, unless the strain peaks between them.
A broad peak, such as a neck, goes on falling beyond them. What that leaves unexplained is a jump. It must be
the larger unless the subset between them has a larger residual than theirs: paint that wears makes a field rough too.

Near an edge, the points on one side are missing. A subset there is taken to straddle a crack if both its strain and its
residual stand out from those of a calm point on the other.
"""

import numpy as np

from surefoot.dic import rules
from surefoot.dic.matches import UNCERTAINTY, ZNCC
from surefoot.dic.rules import Probe
from surefoot.runtime import boxes, jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call

LEAST_POINTS = 2**13  # for one thread


def find_jumps(call: Call, values: HostArray, status: HostArray, box: Box, probe: Probe) -> HostArray:
    """For each point of `box`: 0, JUMP or STRADDLE, or the sum of these."""
    seeds = call.empty(boxes.shape_of(box), np.uint8)

    def work(first: int, stop: int) -> None:
        _find_jumps(values, status, box[0].start + first, box[1].start, probe, seeds[first:stop])

    call.spread(work, len(seeds), least=LEAST_POINTS // seeds.shape[1] + 1)
    return seeds


def mark_cracks(
    call: Call, seeds: HostArray, box: Box, reach: int, values: HostArray, status: HostArray
) -> tuple[HostArray, HostArray]:
    """The values and statuses of `box` of the seeds, less the seeds and the points under `reach` points from a JUMP."""
    import cv2

    kept, marked = call.empty(values.shape, np.float32), call.empty(status.shape, np.uint8)
    call.charge(2 * seeds.size + 2 * status.size)
    near = (cv2.dilate(seeds & rules.JUMP, np.ones((2 * reach - 1,) * 2, np.uint8)) | seeds)[box] > 0
    near &= (status == rules.OK) | (status == rules.NOT_CONVERGED) | (status == rules.POOR_MATCH)
    kept[...], marked[...] = values, status
    np.copyto(kept, np.nan, where=near)
    kept[ZNCC], marked[near] = values[ZNCC], rules.CRACK
    return kept, marked


@jit.kernel
def _find_jumps(values: HostArray, status: HostArray, top: int, left: int, probe: Probe, seeds: HostArray) -> None:
    for y in range(top, top + seeds.shape[0]):
        for x in range(left, left + seeds.shape[1]):
            found = 0
            for dy, dx in ((0, 1), (1, -1), (1, 0), (1, 1)):
                down, across = dy * probe.reach, dx * probe.reach
                if _has(values, y - down, x - across) and _has(values, y + down, x + across):
                    found |= rules.JUMP * _jumps(values, status, y, x, dy, dx, probe)
                for side in (1, -1):
                    found |= rules.STRADDLE * _stands_out(values, y, x, side * down, side * across, probe)
            seeds[y - top, x - left] = found


@jit.helper
def _has(values: HostArray, y: int, x: int) -> bool:
    return 0 <= y < values.shape[1] and 0 <= x < values.shape[2] and not np.isnan(values[0, y, x])


@jit.helper
def _change(values: HostArray, y: int, x: int, down: int, across: int) -> float:
    """Of the gradient, from one point to another; 0 if that is missing."""
    squares = 0.0
    if _has(values, y + down, x + across):
        for plane in (1, 2, 4, 5):
            squares += (values[plane, y + down, x + across] - values[plane, y, x]) ** 2
    return np.sqrt(squares)


@jit.helper
def _strain(values: HostArray, y: int, x: int) -> float:
    """The norm of Green's."""
    ux, uy, vx, vy = values[1, y, x], values[2, y, x], values[4, y, x], values[5, y, x]
    exx, eyy, exy = ux + (ux * ux + vx * vx) / 2, vy + (uy * uy + vy * vy) / 2, (uy + vx + ux * uy + vx * vy) / 2
    return np.sqrt(exx * exx + eyy * eyy + 2 * exy * exy)


@jit.helper
def _jumps(values: HostArray, status: HostArray, y: int, x: int, dy: int, dx: int, probe: Probe) -> bool:
    down, across = dy * probe.reach, dx * probe.reach

    def value(plane: int, k: int) -> float:
        return values[plane, y + k * down, x + k * across]

    def rise(plane: int, k: int) -> float:
        return probe.step * (value(plane + 1, k) * across + value(plane + 2, k) * down)

    before, after = _has(values, y - 2 * down, x - 2 * across), _has(values, y + 2 * down, x + 2 * across)
    misfit, flanks = 1 - value(ZNCC, 0), (1 - value(ZNCC, -1), 1 - value(ZNCC, 1))
    # Points that have moved on to a newer keyframe fit better for that alone, but keep their uncertainty.
    doubtful = value(UNCERTAINTY, 0) > rules.DOUBT * (value(UNCERTAINTY, -1) + value(UNCERTAINTY, 1)) / 2
    stark = doubtful and misfit > rules.MISFIT * max(flanks)  # A neck's subsets fit best in its middle.
    broad, squares = rules.BROADEST_PEAK if stark else rules.BROAD_PEAK, 0.0
    for plane in (0, 3):
        a, b, mean = rise(plane, -1), rise(plane, 1), (value(plane, 1) - value(plane, -1)) / 2
        excess = mean - min(max(mean, min(a, b)), max(a, b))
        if before or after:
            fall = (a - rise(plane, -2) if before else 0.0) + (b - rise(plane, 2) if after else 0.0)
            peak = broad * max(-fall if excess < 0 else fall, 0.0) / (2 if before and after else 1)
        else:
            peak = rules.UNSEEN_PEAK * max(abs(a), abs(b))
        squares += max(2 * abs(excess) - peak, 0.0) ** 2
    least = max(probe.max_jump, rules.JUMP_NOISE * np.hypot(value(UNCERTAINTY, -1), value(UNCERTAINTY, 1)))
    fits = not doubtful or misfit < rules.MISFIT * (flanks[0] + flanks[1]) / 2
    if status[y, x] == rules.MASKED or (_has(values, y, x) and fits):
        least *= rules.UNCONFIRMED
    if not squares > least**2:
        return False
    bend = 0.0
    for k in (-1, 1):
        for to in ((k * down, k * across), (across, -down), (-across, down)):
            bend = max(bend, _change(values, y + k * down, x + k * across, to[0], to[1]))
    masked = 0  # The two sides of a hole that no subset spans may move as they like.
    for k in range(1 - probe.reach, probe.reach):
        masked += status[y + k * dy, x + k * dx] == rules.MASKED
    least += (rules.STARK_ROUGHNESS if stark else rules.ROUGHNESS) * bend * probe.reach * probe.step
    return squares > least**2 and masked * probe.step <= probe.radius


@jit.helper
def _stands_out(values: HostArray, y: int, x: int, down: int, across: int, probe: Probe) -> bool:
    if not _has(values, y, x) or (_has(values, y - down, x - across) and _has(values, y - 2 * down, x - 2 * across)):
        return False
    for k in range(1, rules.FURTHEST_CALM + 1):
        row, column = y + k * down, x + k * across
        if _has(values, row, column) and _has(values, row + down, column + across):
            calm = k * (rules.STEEPENING * _change(values, row, column, down, across) + _strain(values, row, column))
            jump = (_change(values, y, x, k * down, k * across) - calm) * probe.radius / rules.STEP_SLOPE
            if jump > probe.max_jump and 1 - values[ZNCC, y, x] > rules.MISFIT * (1 - values[ZNCC, row, column]):
                return True
    return False
