"""A step as stages that one kernel, or one general routine, can each do."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from surefoot.filters import kinds, layouts
from surefoot.filters._gpu import fast, tiles
from surefoot.filters.steps import EXACT_FLOAT32, Extreme, Place, Separable, Step, Sum, Triple, Type

Z, Y, X = range(3)


class Stage(NamedTuple):
    step: Step
    axes: tuple[int, ...]  # that it filters, and so cuts to the target's box
    fast: bool
    turned: bool = False  # it filters z, as the y of planes that have the two swapped


def of(step: Step, channels: int) -> tuple[Stage, ...]:
    return _by_axis(step, channels) if step.is_separable else (Stage(step, (Z, Y, X), _is_fast(step, channels)),)


@lru_cache(maxsize=32)
def _by_axis(step: Step, channels: int) -> tuple[Stage, ...]:
    if _is_fast(step, channels):
        return (Stage(step, (Z, Y, X), fast=True),)
    if isinstance(step, Sum) and _fits_float32(step):
        shared = {name: getattr(step, name) for name in (*_WINDOW, "source", "result", "scale", "work")}
        z, y, x = (np.full(size, float(weight)) for size, weight in zip(step.size, step.weights, strict=True))
        return _by_axis(Separable(taps=(z, y, x), exact=step.source.kind != "f", **shared), channels)
    if isinstance(step, Sum) and step.source.kind == "f":  # Its sums will be float64, and need no weights.
        step = replace(step, weights=(1, 1, 1), scale=step.scale * math.prod(step.weights), work=kinds.FLOAT64)
    filtered = [axis for axis in (X, Y, Z) if step.size[axis] > 1] or [X]
    groups: list[tuple[int, ...]] = [(axis,) for axis in filtered]
    if Z in filtered and _is_fast(_part(step, (Y, X), (), last=False), channels):
        groups = [(Y, X), (Z,)]
    stages, done = [], tuple[int, ...]()
    for axes in groups:
        part = _part(step, axes, done, last=axes == groups[-1])
        turned = axes == (Z,) and _is_fast(_turned(part), 1)
        stages.append(Stage(_turned(part) if turned else part, axes, turned or _is_fast(part, channels), turned))
        done += axes
    return tuple(stages)


_WINDOW = ("size", "anchor", "border", "value")


def _is_fast(step: Step, channels: int) -> bool:
    layout = layouts.contiguous((1, 1, 1, 1, channels), 1)
    return fast.launch_for(tiles.Job(step, layout, layout, Place((0, 0, 0), (0, 0, 0)))) is not None


def _fits_float32(step: Sum) -> bool:
    """Whether the fast kernels' float32 serves for a volume's sum, which is to be exact for integers."""
    largest = 0 if step.source.kind == "f" else step.area * max(map(abs, kinds.limits(step.source)))
    return step.work == kinds.FLOAT32 and largest <= EXACT_FLOAT32 and max(step.size) <= fast.LONGEST_RECTANGLE


def _only(values: Triple, axes: tuple[int, ...], other: int) -> Triple:
    z, y, x = (values[axis] if axis in axes else other for axis in (Z, Y, X))
    return z, y, x


def _part(step: Step, axes: tuple[int, ...], done: tuple[int, ...], *, last: bool) -> Step:
    """The share of a separable step along `axes`, after that along `done`."""
    part: dict[str, Any] = {"size": _only(step.size, axes, 1), "anchor": _only(step.anchor, axes, 0)}
    if isinstance(step, Extreme):
        return replace(step, **part)
    between: Type = step.work if isinstance(step, Separable) else kinds.FLOAT64
    gain = math.prod(step.taps[axis].sum() if isinstance(step, Separable) else step.size[axis] for axis in done)
    part |= {"value": step.value * float(gain), "source": between if done else step.source}
    if isinstance(step, Separable):
        taps = tuple(step.taps[axis] if part["size"][axis] > 1 else np.ones(1) for axis in (Z, Y, X))
        part |= {"taps": taps, "scale": step.scale if last else 1.0, "result": step.result if last else between}
    elif not last:
        return Sum(border=step.border, scale=1.0, work=between, result=between, **part)
    return replace(step, **part)


def _turned(step: Step) -> Step:
    turned: dict[str, Any] = {"size": (1, step.size[Z], 1), "anchor": (0, step.anchor[Z], 0)}
    if isinstance(step, Separable):
        turned["taps"] = step.taps[Y], step.taps[Z], step.taps[X]
    return replace(step, **turned)
