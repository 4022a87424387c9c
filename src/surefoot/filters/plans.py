"""A filter as steps, worked out once for each set of options and kind of array."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from surefoot.filters import kinds
from surefoot.filters.options import Subject
from surefoot.filters.steps import Bilateral, Step, Triple
from surefoot.runtime import axes as axis_names

Item = TypeVar("Item")
Chain = tuple[Step, ...]  # each step reads the result of the last; no steps leave the source as it is


@dataclass(frozen=True, eq=False)
class Plan:
    """The result of `first`, less that of `second` if there is one, as pixels of `result_kind`."""

    subject: Subject
    result_kind: str
    first: Chain
    second: Chain | None = None
    jobs: dict[Any, Any] = field(default_factory=dict, init=False)  # for the short way, by layout

    @cached_property
    def chains(self) -> tuple[Chain, ...]:
        return (self.first,) if self.second is None else (self.first, self.second)

    @cached_property
    def steps(self) -> Chain:
        """Each distinct one."""
        return tuple(dict.fromkeys(self.first + (self.second or ())))

    @cached_property
    def reach(self) -> Triple:
        z, y, x = (max(sum(step.reach[axis] for step in chain) for chain in self.chains) for axis in range(3))
        return z, y, x

    @cached_property
    def converts_source(self) -> bool:
        return self.subject.kind != self.subject.native.name

    @cached_property
    def converts_result(self) -> bool:
        return self.second is not None or self.result_kind != self.first[-1].result.name

    @cached_property
    def is_one_step(self) -> bool:
        """Straight from the user's array, which is not empty, to the result."""
        return len(self.first) == 1 and not (self.converts_source or self.converts_result or 0 in self.subject.shape)

    @cached_property
    def channels(self) -> int:
        """How many stay together in a pixel."""
        return max(self.subject.length("c"), 1) if isinstance(self.steps[0], Bilateral) else self.subject.interleaved

    @cached_property
    def order(self) -> str:
        """The axes in the order that steps take them."""
        return "".join(axis for axis in ("nzyxc" if self.channels > 1 else "nczyx") if axis in self.subject.axes)

    @cached_property
    def permutation(self) -> tuple[int, ...]:
        return tuple(map(self.subject.axes.index, self.order))

    def ordered(self, given: Sequence[Item]) -> tuple[Item, ...]:
        """From the user's order of axes to `order`."""
        return tuple(given[axis] for axis in self.permutation)

    def unordered(self, ordered: Sequence[Item]) -> tuple[Item, ...]:
        return tuple(ordered[self.order.index(axis)] for axis in self.subject.axes)

    @cached_property
    def operations(self) -> float:
        """For a pixel of the costliest step. Kernels work on rows of hundreds of elements, even in a thin image."""
        waste = max(1.0, 256 / (max(self.subject.length("x"), 1) * self.channels))
        return waste * self.channels * max(step.operations for step in self.steps)


Planner = Callable[..., Plan]  # of a Subject, and then the filter's options


def plan_for(planner: Planner, options: tuple[Any, ...], shape: tuple[int, ...], dtype: Any, axes: Any) -> Plan:
    try:
        return _cached(planner, shape, dtype, axes, *options)
    except TypeError:  # An option is a list, or something else that cannot be a key.
        return _plan(planner, shape, dtype, axes, *options)


def _plan(planner: Planner, shape: tuple[int, ...], dtype: Any, axes: Any, *options: Any) -> Plan:
    shape = tuple(shape)
    return planner(Subject(shape, axis_names.check(shape, axes), kinds.check("image", dtype)), *options)


@lru_cache(maxsize=128, typed=True)
def _cached(*arguments: Any) -> Plan:
    if _holds_array(arguments):
        raise TypeError("a tensor hashes by its identity, but its value can change")
    return _plan(*arguments)


def _holds_array(given: Any) -> bool:
    return any(map(_holds_array, given)) if isinstance(given, tuple) else hasattr(given, "__dlpack__")
