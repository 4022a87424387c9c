"""Values between the points of the grid, from the four corners of a cell."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from surefoot.dic.gauges.passes import Block
from surefoot.dic.sequences.series import Series
from surefoot.dic.status import Status
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

MIN_WEIGHT = 0.5  # of the bilinear weights, on valid corners: so nothing reaches over half a step past the last of them
_WARP = ("u", "ux", "uy", "v", "vx", "vy")
_SNAP = 9  # decimals of a step, so that a point that rounding moved off a grid line needs nothing beyond that line


class Samples:
    """A gauge for u, v and other quantities at some points. Arrays within are ([frames,] corners, points)."""

    def __init__(self, series: Series, x: HostArray, y: HostArray, others: Sequence[str] = ()) -> None:
        self.series, self.x, self.y, self._others = series, x, y, others
        grid, mask = series.header.grid, series.header.mask
        self._weights, indices, offsets = np.ones((4, len(x))), [], []
        for at, origin, size, side in zip((y, x), (grid.y0, grid.x0), grid.shape, np.divmod(range(4), 2), strict=True):
            place = np.round((at - origin) / grid.step, _SNAP)
            index = np.floor(place).astype(int) + side[:, None]
            self._weights *= (1 - np.abs(place - index)) * ((index >= 0) & (index < size))
            indices.append(np.clip(index, 0, size - 1))
            offsets.append((place - index) * grid.step)
        if mask is not None:
            pixels = np.clip(np.floor(np.array([y, x]) + 0.5).astype(int), 0, np.array(mask.shape)[:, None] - 1)
            self._weights *= mask[*pixels]
        self.box = tuple(slice(int(index.min()), int(index.max()) + 1) for index in indices)
        self._corners = [index - index.min() for index in indices]
        self._dy, self._dx = offsets

    def measure(self, block: Block) -> dict[str, HostArray]:
        def read(name: str) -> HostArray:
            return block.read(name, self.box)[:, *self._corners].astype(np.float64)

        status, (u, ux, uy, v, vx, vy) = read("status"), map(read, _WARP)
        dx, dy = self._dx, self._dy
        used = (self._weights > 0) & (status == Status.OK) & np.isfinite(u + ux + uy + v + vx + vy)
        cracked = ((self._weights > 0) & (status == Status.CRACK)).any(axis=1)
        for a, b in combinations(range(4), 2):
            # A crack can pass between two valid subsets. It shows as a step that their gradients do not explain.
            steps = [
                w[:, b]
                - w[:, a]
                - ((wx[:, a] + wx[:, b]) * (dx[a] - dx[b]) + (wy[:, a] + wy[:, b]) * (dy[a] - dy[b])) / 2
                for w, wx, wy in ((u, ux, uy), (v, vx, vy))
            ]
            cracked |= used[:, a] & used[:, b] & (np.hypot(*steps) > self.series.settings.max_jump)
        whole = ((self._weights * used).sum(axis=1) > 1 - 1e-6)[:, None]
        # Beside a missing corner no such test is possible, so a corner speaks only for its own subset.
        used &= whole | (np.maximum(np.abs(dx), np.abs(dy)) <= (self.series.settings.radius or np.inf))
        weights = self._weights * (used & ~cracked[:, None])

        # With all corners, half of the gradients' terms makes the mean exact for a quadratic; with fewer, all of
        # them keep it exact for a plane.
        gain = np.where(whole, 0.5, 1)
        found = {"u": u + gain * (ux * dx + uy * dy), "v": v + gain * (vx * dx + vy * dy)}
        found |= {name: read(name) for name in self._others}
        return {name: _mean(values, weights) for name, values in found.items()}

    def check(self, what: str) -> None:
        """Refuse points of which none is measured in the first frame."""
        if np.isnan(self.measure(Block(self.series, slice(0, 1)))["u"]).all():
            x0, y0, x1, y1 = self.series.header.grid.extent
            on_grid = (self.x >= x0) & (self.x <= x1) & (self.y >= y0) & (self.y <= y1)
            cure = (
                "the points there are masked or not valid, so move it onto the speckle"
                if on_grid.any()
                else f"give pixels, x first, from ({x0}, {y0}) to ({x1}, {y1})"
            )
            raise InputError(f"{what} is off the measured region in frame 0: {cure}")


def _mean(values: HostArray, weights: HostArray) -> HostArray:
    known = np.isfinite(values)
    total = (weights * known).sum(axis=1)
    return (weights * np.where(known, values, 0)).sum(axis=1) / np.where(total >= MIN_WEIGHT, total, np.nan)
