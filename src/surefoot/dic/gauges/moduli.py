"""Young's modulus and Poisson's ratio, from the initial linear part of a curve.

Strain is far noisier than load, so strain is regressed on stress: the other way round, noise would lower the modulus.
Slopes here are therefore compliances, which a toe and yield both raise.
"""

import numpy as np

from surefoot.dic.gauges.results import Fit
from surefoot.runtime.arrays import HostArray

MIN_FRAMES, MIN_GIVEN_FRAMES = 4, 3  # in a range that was found, and in one that was given
MAX_GAP = 0.45  # of a found range's stress, between two frames: else it is two or three clusters, which show no bend
MAX_ERROR = 0.05  # of a modulus that was found
MIN_SPAN = 0.35  # of the stress so far, for a stretch of the curve to count
SOFTER = 1.05  # times the least compliance so far: the specimen has yielded
NEGLIGIBLE = 0.003  # of the compliance
SIGNIFICANT = 3.5  # standard deviations: more than is usual, since many stretches are tried
MARGIN = 0.1  # of the range, left out beside a bend, whose beginning hides in the noise
MOST_ENDS = 150  # at which a stretch may start or stop, by each of two spacings
FEWEST_FOR_NOISE = 18  # frames
KINK = 8  # times the median: a frame further off its neighbours' line is at a corner of the curve
RIPPLE = 0.005  # pixels: the bias of interpolation, a wave that is too smooth to show as noise, and no bend
_CURE = "give fit_stress, the range to fit"


def direction(values: HostArray, stress: HostArray) -> int:
    """Whether `values` rise or fall as the load first moves a good part of its way."""
    known = np.isfinite(values + stress)
    if not known.any():
        return 1
    moved = np.abs(stress[known] - stress[known][0])
    return -1 if values[known][np.argmax(moved >= moved.max() / 2)] < values[known][0] else 1


def fit(
    stress: HostArray,
    strain: HostArray,
    transverse: HostArray,
    limits: tuple[float, float] | None,
    length: float = np.inf,
) -> Fit:
    """`length` is that of the gauge, in pixels."""
    sign = direction(stress, stress)
    frames = np.flatnonzero(np.isfinite(stress + strain))
    # Only frames that carry more than any before: not those of a rest, a plateau, an unloading or a reloading.
    highest = np.maximum.accumulate(sign * stress[frames])
    frames = frames[np.diff(highest, prepend=-np.inf) > 0]
    earliest = frames[:1]
    if limits is not None:
        low, high = limits if limits[0] * limits[1] < 0 else sorted(sign * abs(limit) for limit in limits)
        frames = frames[(stress[frames] >= low) & (stress[frames] <= high)]
        if len(frames) < MIN_GIVEN_FRAMES:
            return no_fit(
                f"{len(frames)} frames of the first loading lie between {low:g} and {high:g} MPa, and a fit needs "
                f"{MIN_GIVEN_FRAMES}; widen fit_stress"
            )
    elif len(frames) < MIN_FRAMES:
        return no_fit(f"only {len(frames)} frames have a strain and a rising load, and a fit needs {MIN_FRAMES}")
    else:
        frames = frames[_linear_part(sign * stress[frames], sign * strain[frames], RIPPLE / length)]
        if len(frames) < MIN_FRAMES or np.abs(np.diff(stress[frames])).max() > MAX_GAP * np.ptp(stress[frames]):
            return no_fit(
                f"too few frames lie on the straight start of the curve, which ends near {stress[frames[-1]]:.4g} "
                f"MPa; take frames more often, or {_CURE}"
            )

    compliance, offset, error = _line(stress[frames], strain[frames])
    if not compliance > error / (MAX_ERROR if limits is None else 1):
        cure = f"use a longer extensometer, or {_CURE}" if limits is None else "widen fit_stress"
        return no_fit(f"from frame {frames[0]} to {frames[-1]}, the strain rises too little above its noise; {cure}")
    if limits is None and (at := earliest[0]) > 0:
        # Had the curve been straight until then, its line would lead back to little stress.
        moved = sign * strain[at] > SIGNIFICANT * error * np.ptp(stress[frames]) * np.sqrt(len(frames))
        if moved and -sign * offset > abs(compliance * stress[at]) / 2:
            return no_fit(f"the curve starts only at frame {at}, perhaps past yield; check the log, or {_CURE}")
    both = frames[np.isfinite(transverse[frames])]
    poisson = np.nan
    if len(both) >= max(MIN_GIVEN_FRAMES, len(frames) / 2):
        poisson = -_line(stress[both], transverse[both])[0] / compliance
    first, last = float(stress[frames[0]]), float(stress[frames[-1]])
    strains = compliance * first + offset, compliance * last + offset
    return Fit(1 / compliance, error / compliance**2, -offset / compliance, poisson, frames, (first, last), strains)


def bend(stress: HostArray, strain: HostArray) -> float:
    """By what share the slope changes from the first of some frames to the last; 0 if noise could explain it."""
    if len(stress) < MIN_FRAMES:
        return 0
    (curvature, slope, _), covariance = np.polyfit((stress - stress.mean()) / np.ptp(stress), strain, 2, cov=True)
    return float(abs(2 * curvature / slope)) if curvature**2 > SIGNIFICANT**2 * covariance[0, 0] else 0


def no_fit(reason: str) -> Fit:
    return Fit(np.nan, np.nan, np.nan, np.nan, np.empty(0, int), (np.nan, np.nan), (np.nan, np.nan), reason)


def _line(x: HostArray, y: HostArray) -> tuple[float, float, float]:
    """Slope, intercept, and the slope's standard deviation."""
    dx, dy = x - x.mean(), y - y.mean()
    slope = dx @ dy / (dx @ dx)
    error = np.sqrt(np.square(dy - slope * dx).sum() / (len(x) - 2) / (dx @ dx))
    return float(slope), float(y.mean() - slope * x.mean()), float(error)


def _linear_part(stress: HostArray, strain: HostArray, least_noise: float) -> slice:
    """Stress ascends. Find where the specimen has plainly yielded; below that, shed what makes the line softer."""
    count = len(stress)
    ends = np.unique(np.r_[np.linspace(1, count, MOST_ENDS), np.geomspace(1, count, MOST_ENDS)].round().astype(int)) - 1
    slope, variance = _stretches(stress, strain, ends)
    noise, rise = np.maximum(_noise(stress, strain, ends), least_noise), stress[ends] - stress[0]
    span = rise - rise[:, None]

    counts = (span > 0) & (span >= MIN_SPAN * rise)
    doubt = SIGNIFICANT * noise * np.sqrt(variance)
    stiffest = np.minimum.accumulate(np.where(counts & (slope > doubt), slope + doubt, np.inf).min(axis=0))
    latest = (
        np.maximum(counts.sum(axis=0) - 1, 0),
        np.arange(len(ends)),
    )  # the shortest stretch that counts, to each end
    softer = (slope - doubt)[latest] > SOFTER * stiffest
    # Yield lasts, unlike a slip or a ripple.
    lasting = (at for at in np.flatnonzero(softer) if softer[at : np.searchsorted(rise, 2 * rise[at], "right")].all())
    first, last = 0, next(lasting, len(ends) - 1)

    counts = span >= MIN_SPAN * rise[last]
    # Past yield, the load's own noise scatters the strain too; well before it, few frames tell the noise.
    noise = np.maximum(noise, noise[np.searchsorted(rise, (1 - 2 * MARGIN) * rise[last])])
    while True:
        inner = np.s_[first : last + 1, first : last + 1]
        excess = slope[first, last] * (1 - NEGLIGIBLE) - slope[inner]
        # A stretch shares its points with the whole, so the variance of their difference is the difference of theirs.
        spread = noise[first : last + 1] * np.sqrt(np.maximum(variance[inner] - variance[first, last], 0))
        score = np.divide(excess, spread, out=np.zeros_like(excess), where=counts[inner] & (spread > 0))
        if score.max() <= SIGNIFICANT:
            break
        first, last = (first + int(at) for at in np.unravel_index(score.argmax(), score.shape))

    margin = MARGIN * span[first, last]
    start = np.searchsorted(stress, stress[ends[first]] + margin * (first > 0))
    stop = np.searchsorted(stress, stress[ends[last]] - margin * (ends[last] < count - 1), "right")
    return slice(start, stop) if stop - start >= 2 * MIN_FRAMES else slice(ends[first], ends[last] + 1)


def _stretches(stress: HostArray, strain: HostArray, ends: HostArray) -> tuple[HostArray, HostArray]:
    """The slope from each end (a row) to each later one (a column), and its variance at unit noise."""
    slope, variance = np.zeros((2, len(ends), len(ends)))
    for row, start in enumerate(ends[:-1]):
        x, y = stress[start:] - stress[start], strain[start:] - strain[start]
        n, sx, sy, xx, xy = np.cumsum([np.ones_like(x), x, y, x * x, x * y], axis=1)[:, ends[row + 1 :] - start]
        variance[row, row + 1 :] = 1 / (xx - sx * sx / n)
        slope[row, row + 1 :] = (xy - sx * sy / n) * variance[row, row + 1 :]
    return slope, variance


def _noise(stress: HostArray, strain: HostArray, ends: HostArray) -> HostArray:
    """The scatter of strain up to each end, from how far frames lie off the line between their two neighbours."""
    share = (stress[1:-1] - stress[:-2]) / (stress[2:] - stress[:-2])
    off = np.abs(strain[1:-1] - (1 - share) * strain[:-2] - share * strain[2:]) / np.sqrt(2 - 2 * share * (1 - share))
    noise = []
    for end in ends:
        near = np.sort(off[: max(end - 1, FEWEST_FOR_NOISE)])
        near = near[near <= KINK * near[(len(near) - 1) // 2]]
        noise.append(np.sqrt(np.mean(near**2)) * (1 + 1 / np.sqrt(len(near))))  # Few frames may be quiet by chance.
    return np.maximum(noise, 1e-9)  # float32's rounding
