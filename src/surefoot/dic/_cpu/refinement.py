"""Inverse-compositional Gauss-Newton, one point at a time. `_gpu/refine.cu` takes the same steps.

A warp is (2, 6): the terms 1, x, y, x², xy and y² of u and of v, with x and y from -1 to 1 across the subset. So each
is in pixels at the subset's edge, and the Hessian is well scaled.
"""

import math
from typing import NamedTuple

import numpy as np

from surefoot.dic import rules
from surefoot.dic._cpu.planes import BORDER, Planes
from surefoot.dic._cpu.subsets import (
    DIFFERENCE,
    GRADIENT_X,
    GREY,
    USED,
    compare,
    copy_subset,
    dot,
    layers_shape,
    moments,
)
from surefoot.dic.matches import CODES, VALUES
from surefoot.dic.rules import Limits, Method
from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.sizes import KiB

LEAST_POINTS = 16  # for one thread
SMALL_SCRATCH = 32 * KiB  # a thread: the matrices here, or the tiles of a search
DEGREE_OF_TERM, Y_POWER_OF_TERM = (0, 1, 1, 2, 2, 2), (0, 0, 1, 0, 1, 2)


class Work(NamedTuple):
    """One thread's scratch. J is the derivative of the reference subset by the warp."""

    layers: HostArray
    heights: HostArray  # (side,) each row's y
    products: HostArray  # (3, 15) moments of gx², gx gy and gy²
    with_one: HostArray  # (2, 6) sums of J
    with_grey: HostArray  # (2, 6) sums of J times GREY
    descent: HostArray  # (2, 6) sums of J times the residual
    inverse: HostArray  # (12, 12) of the Hessian
    warp: HostArray  # (2, 6)
    step: HostArray  # (2, 6)


def scratch_bytes(call: Call, method: Method, count: int) -> int:
    return min(call.threads, math.ceil(count / LEAST_POINTS)) * (
        4 * math.prod(layers_shape(method.radius)) + SMALL_SCRATCH
    )


def refine(call: Call, planes: Planes, starts: HostArray, method: Method) -> tuple[HostArray, HostArray]:
    count, limits = len(starts), method.limits()
    values, codes = call.empty((len(VALUES), count), np.float32), call.empty((len(CODES), count), np.uint8)
    heights = np.linspace(-1, 1, 2 * method.radius + 1, dtype=np.float32)
    call.charge(scratch_bytes(call, method, count))

    def work(first: int, stop: int) -> None:
        small = [np.zeros(shape) for shape in ((3, 15), (2, 6), (2, 6), (2, 6), (12, 12), (2, 6), (2, 6))]
        scratch = Work(np.empty(layers_shape(method.radius), np.float32), heights, *small)
        values[:, first:stop], codes[:, first:stop] = np.nan, 0
        _refine_range(planes, starts, method.order, limits, scratch, values, codes, first, stop)

    call.spread(work, count, least=LEAST_POINTS)
    return values, codes


@jit.kernel
def _refine_range(
    planes: Planes,
    starts: HostArray,
    order: int,
    limits: Limits,
    work: Work,
    values: HostArray,
    codes: HostArray,
    first: int,
    stop: int,
) -> None:
    for at in range(first, stop):
        codes[0, at] = _refine_point(planes, starts[at], order, limits, work, values[:, at], codes[:, at])


@jit.helper
def _refine_point(
    planes: Planes, start: HostArray, order: int, limits: Limits, work: Work, values: HostArray, codes: HostArray
) -> int:
    reference, radius = planes.reference, limits.radius
    x, y = int(start[0]) - reference.x0, int(start[1]) - reference.y0
    if 0 <= x < reference.columns and 0 <= y < reference.rows and np.isnan(reference.grey[y + BORDER, x + BORDER]):
        return rules.MASKED
    if not (radius <= x < reference.columns - radius and radius <= y < reference.rows - radius):
        return rules.OUT_OF_IMAGE
    count, live, peaks = copy_subset(reference, x, y, radius, work.layers)
    if count < rules.MIN_COVER * (2 * radius + 1) ** 2:
        return rules.MASKED
    energy = dot(work.layers, GREY, GREY)
    if not _invert_hessian(order, count, energy, work):
        return rules.NO_TEXTURE
    weakest, strongest = _principal_gradients(work.products)
    if not (weakest + strongest) ** 2 > rules.MIN_SUPPORT * peaks:
        return rules.NO_TEXTURE
    faint, white = energy < rules.FAINT**2 * count, weakest > rules.WHITE * energy
    if limits.alone and faint and white:
        return rules.NO_TEXTURE
    min_zncc = max(limits.min_zncc, rules.FAINT_ZNCC) if faint else limits.min_zncc
    status = _iterate(planes, start, order, limits, min_zncc, count, live, energy, work, values, codes)
    return rules.NO_TEXTURE if status != rules.OK and (faint or white) else status


@jit.helper
def _principal_gradients(products: HostArray) -> tuple[float, float]:
    """The gradient's energy along its weakest and its strongest direction."""
    xx, xy, yy = products[0, 0], products[1, 0], products[2, 0]
    spread = math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    return (xx + yy) / 2 - spread, (xx + yy) / 2 + spread


@jit.helper
def _invert_hessian(order: int, count: float, energy: float, work: Work) -> bool:
    """False if the subset's texture cannot fix its warp."""
    layers, products, inverse = work.layers, work.products, work.inverse
    terms, radius = 3 * order, layers.shape[1] // 2
    for pair in range(3):
        moments(layers, GRADIENT_X + pair // 2, GRADIENT_X + (pair + 1) // 2, work.heights, 2 * order, products[pair])
    for pair in range(4):
        sums = work.with_grey if pair // 2 else work.with_one
        moments(layers, GRADIENT_X + pair % 2, GREY if pair // 2 else USED, work.heights, order, sums[pair % 2])
    weakest, strongest = _principal_gradients(products)
    remoteness = (products[0, 3] + products[0, 5] + products[2, 3] + products[2, 5]) * (radius / (radius + 1)) ** 2
    if not (weakest > rules.ONE_DIRECTION * strongest and remoteness < rules.MAX_REMOTENESS * (weakest + strongest)):
        return False

    # What a change of brightness or of contrast would explain as well is taken out of J.
    for a in range(2):
        for i in range(terms):
            one, grey = work.with_one[a, i] / count, work.with_grey[a, i] / energy
            for b in range(2):
                for j in range(terms):
                    degree = DEGREE_OF_TERM[i] + DEGREE_OF_TERM[j]
                    moment = products[a + b, degree * (degree + 1) // 2 + Y_POWER_OF_TERM[i] + Y_POWER_OF_TERM[j]]
                    inverse[a * terms + i, b * terms + j] = (
                        moment - one * work.with_one[b, j] - grey * work.with_grey[b, j]
                    )
                    if a == b and i == j:
                        work.step[a, i] = rules.MIN_PIVOT * moment

    for k in range(2 * terms):  # Gauss-Jordan in place: a positive definite matrix needs no exchanges.
        pivot = inverse[k, k]
        if not pivot > work.step[k // terms, k % terms]:
            return False
        inverse[k, k] = 1
        for j in range(12):
            inverse[k, j] = inverse[k, j] * (1 / pivot) if j < 2 * terms else 0
        for i in range(2 * terms):
            if i != k:
                factor, inverse[i, k] = inverse[i, k], 0
                for j in range(12):
                    inverse[i, j] -= factor * inverse[k, j]
    return True


@jit.helper
def _iterate(
    planes: Planes,
    start: HostArray,
    order: int,
    limits: Limits,
    min_zncc: float,
    count: float,
    live: float,
    energy: float,
    work: Work,
    values: HostArray,
    codes: HostArray,
) -> int:
    """Refine one start, write its match and return its status."""
    layers, warp, radius, deformed = work.layers, work.warp, limits.radius, planes.deformed
    # The warp is kept relative to a whole pixel, so its precision does not depend on how far the point moved.
    shift_x, shift_y = np.rint(np.float64(start[2])), np.rint(np.float64(start[5]))
    x, y = start[0] + shift_x - deformed.x0, start[1] + shift_y - deformed.y0
    if np.isnan(x + y):
        return rules.NOT_CONVERGED
    if not (0 <= x < deformed.columns and 0 <= y < deformed.rows):
        return rules.OUT_OF_IMAGE
    for axis in range(2):
        for term in range(6):
            warp[axis, term] = start[2 + 3 * axis + term] * radius if 0 < term < 3 else 0.0
    warp[0, 0], warp[1, 0] = start[2] - shift_x, start[5] - shift_y

    # Summing the difference of the two subsets, at matched brightness and contrast, keeps float32 exact enough.
    level = deformed.grey[int(y) + BORDER, int(x) + BORDER]
    gain, bias = 1.0, (0.0 if np.isnan(level) else np.float64(layers[GREY, radius, radius] - level))
    zncc = residual = beyond = 0.0
    converged = False
    for iteration in range(1, limits.max_iterations + 1):
        if not _is_sane(warp, radius, limits.reach):
            return rules.NOT_CONVERGED
        beyond = compare(planes, int(x), int(y), warp, gain, bias, work.heights, layers)
        mean = dot(layers, DIFFERENCE, USED) / count
        if beyond > rules.EDGE_LIMIT or np.isnan(mean):
            return rules.OUT_OF_IMAGE
        variation = dot(layers, DIFFERENCE, DIFFERENCE) - count * mean * mean
        cross = dot(layers, DIFFERENCE, GREY)
        contrast = math.sqrt(energy / max(variation + 2 * cross + energy, 0.0))
        codes[1] = iteration
        if not 0 < contrast < rules.GAIN_STEP:  # The difference is all reference, so these sums say nothing else.
            gain, bias = gain * rules.GAIN_STEP, (bias - mean) * rules.GAIN_STEP
            if gain > rules.MAX_GAIN or contrast == 0:
                return rules.POOR_MATCH
            continue
        residual = max(contrast**2 * variation + (contrast - 1) * (2 * contrast * cross + (contrast - 1) * energy), 0.0)
        values[6] = zncc = 1 - residual / (2 * energy)
        gain, bias = gain * contrast, (bias - mean) * contrast
        converged = _take_step(order, radius, contrast, mean, work) < limits.tolerance
        if converged or (iteration >= rules.PATIENCE and zncc < rules.HOPELESS * min_zncc):
            break

    drift = (warp[0, 0] + shift_x - start[2]) ** 2 + (warp[1, 0] + shift_y - start[5]) ** 2
    for axis in range(2):
        for term in range(1, 3):
            drift += (warp[axis, term] - start[2 + 3 * axis + term] * radius) ** 2
    weakest, strongest = _principal_gradients(work.products)
    samples = live * math.sqrt(weakest * strongest) / (math.pi * energy)
    evidence = -(samples + rules.FEW) * math.log(max(1 - zncc * zncc, 1e-12))
    terms = 3 * order
    variance = residual / max(live - 2 * terms - 2, 1.0) * max(work.inverse[0, 0], work.inverse[terms, terms])
    uncertainty = math.sqrt(variance) / (1 - min(rules.NOISE_IN_GRADIENT * residual / weakest, rules.MOST_NOISE))
    if beyond > rules.EDGE_TOLERANCE:
        return rules.OUT_OF_IMAGE
    if not zncc >= min_zncc:
        return rules.POOR_MATCH
    if not converged:
        return rules.NOT_CONVERGED
    if weakest < min(rules.STRIPED * strongest, rules.STRIPE_NOISE * residual):
        return rules.NO_TEXTURE
    if evidence < rules.MIN_EVIDENCE and not drift < limits.trusted_drift**2:
        return rules.POOR_MATCH
    if not uncertainty <= limits.max_uncertainty:
        return rules.NO_TEXTURE

    for axis in range(2):
        values[3 * axis] = warp[axis, 0] + (shift_y if axis else shift_x)
        values[3 * axis + 1], values[3 * axis + 2] = warp[axis, 1] / radius, warp[axis, 2] / radius
    values[7] = uncertainty
    return rules.OK


@jit.helper
def _is_sane(warp: HostArray, radius: int, reach: int) -> bool:
    """Whether the subset stays within its reach, and has neither collapsed nor turned over."""
    for axis in range(2):
        extent = 0.0
        for term in range(6):
            extent += abs(warp[axis, term] + (radius if term == axis + 1 else 0))
        if not extent <= reach:
            return False
    return (radius + warp[0, 1]) * (radius + warp[1, 2]) - warp[0, 2] * warp[1, 1] > rules.MIN_AREA_RATIO * radius**2


@jit.helper
def _take_step(order: int, radius: int, contrast: float, mean: float, work: Work) -> float:
    """Solve for the step, compose the warp with its inverse, and return its length."""
    warp, step, descent, terms = work.warp, work.step, work.descent, 3 * order
    for axis in range(2):
        moments(work.layers, GRADIENT_X + axis, DIFFERENCE, work.heights, order, descent[axis])
        for term in range(terms):
            explained = (contrast - 1) * work.with_grey[axis, term]
            descent[axis, term] = contrast * (descent[axis, term] - mean * work.with_one[axis, term]) + explained
    length = 0.0
    for axis in range(2):
        for term in range(terms):
            row, change = work.inverse[axis * terms + term], 0.0
            for other in range(terms):
                change += row[other] * descent[0, other] + row[terms + other] * descent[1, other]
            step[axis, term] = change / radius
            length += change * change

    # W(x - step(x)) is W(x) - W'(x) step(x), cut to the warp's order. What this drops vanishes with the step.
    for axis in range(2):
        w = warp[axis]
        slopes = (w[1] + radius * (1 - axis), 2 * w[3], w[4]), (w[2] + radius * axis, w[4], 2 * w[5])
        for along in range(2):
            (flat, by_x, by_y), d = slopes[along], step[along]
            for term in range(terms):
                w[term] -= flat * d[term]
            if order == 2:
                w[1] -= by_x * d[0]
                w[2] -= by_y * d[0]
                w[3] -= by_x * d[1]
                w[4] -= by_x * d[2] + by_y * d[1]
                w[5] -= by_y * d[2]
    return math.sqrt(length)
