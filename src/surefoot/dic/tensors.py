"""From sums over neighbouring points to strain, on the host."""

import numpy as np

from surefoot.runtime.arrays import HostArray

MEASURES = ("green", "engineering", "hencky")
COMPONENTS = ("exx", "eyy", "exy", "e1", "e2", "angle")

MIN_POINTS = 4  # one more than a plane has unknowns
MIN_BREADTH = 1e-3  # of the points' scatter, its determinant over its squared trace: below it they lie on a line
TENSOR_BYTES = 200  # a point: the float64 temporaries of both functions


def slopes_of(sums: HostArray) -> HostArray:
    """Fit planes to u and v, and return ux, uy, vx and vy; NaN where the neighbours fix no plane.

    `sums` is (12, ...): over each point's neighbours, of 1, x, y, xx, xy, yy, u, ux, uy, v, vx and vy, where x and y
    count from the point itself.
    """
    n, x, y, xx, xy, yy = sums[:6]
    with np.errstate(all="ignore"):
        xx, xy, yy = xx - x * x / n, xy - x * y / n, yy - y * y / n
        determinant = xx * yy - xy * xy
        determinant[(n < MIN_POINTS) | ~(determinant > MIN_BREADTH * (xx + yy) ** 2)] = np.nan
        slopes = []
        for total, along_x, along_y in (sums[6:9], sums[9:12]):
            along_x, along_y = along_x - total * x / n, along_y - total * y / n
            slopes += [(yy * along_x - xy * along_y) / determinant, (xx * along_y - xy * along_x) / determinant]
    return np.array(slopes)


def strain_of(slopes: HostArray, measure: str) -> HostArray:
    """The COMPONENTS."""
    ux, uy, vx, vy = slopes
    with np.errstate(all="ignore"):
        # Green-Lagrange strain. The other measures share its principal directions.
        exx, eyy, exy = ux + (ux * ux + vx * vx) / 2, vy + (uy * uy + vy * vy) / 2, (uy + vx + ux * uy + vx * vy) / 2
        mean, lean = (exx + eyy) / 2, (exx - eyy) / 2
        spread = np.sqrt(lean * lean + exy * exy)
        e1, e2 = _principal(mean + spread, measure), _principal(mean - spread, measure)
        gain = np.where(spread > 0, (e1 - e2) / (2 * spread), 0)
        mean = (e1 + e2) / 2
        return np.array([mean + gain * lean, mean - gain * lean, gain * exy, e1, e2, np.arctan2(exy, lean) / 2], "f4")


def _principal(green: HostArray, measure: str) -> HostArray:
    if measure == "green":
        return green
    return np.sqrt(1 + 2 * green) - 1 if measure == "engineering" else np.log1p(2 * green) / 2
