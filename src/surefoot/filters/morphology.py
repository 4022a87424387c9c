"""Grey-scale and binary morphology of images and volumes, as ``cv2.morphologyEx`` gives it."""

from typing import Any, Protocol

from surefoot.filters import kinds, options
from surefoot.filters.execution import apply
from surefoot.filters.options import Subject, Table
from surefoot.filters.plans import Chain, Plan
from surefoot.filters.signatures import PerAxis, shares_options
from surefoot.filters.steps import BORDERS, Extreme
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.errors import InputError

MAX_ITERATIONS = 10_000


class Operation(Protocol):
    def __call__(
        self,
        image: Array,
        footprint: Any,
        *,
        iterations: int = 1,
        anchor: PerAxis | None = None,
        border: str = "ignore",
        value: float = 0,
        axes: str | None = None,
        out: Any = None,
    ) -> Array: ...


def _operation(name: str, chains: tuple[str, ...], summary: str, before: list[int], after: list[int]) -> Operation:
    """A chain of erosions (e) and dilations (d), or the difference of two. Its example is a row before and after."""

    def operation(
        image: Array,
        footprint: Any,
        *,
        iterations: int = 1,
        anchor: PerAxis | None = None,
        border: str = "ignore",
        value: float = 0,
        axes: str | None = None,
        out: Any = None,
    ) -> Array:
        shape = footprint if type(footprint) is int or _is_size(footprint) else Table.of("footprint", footprint)
        return apply(_plan, (chains, shape, iterations, anchor, border, value), image, axes, out)

    operation.__name__ = operation.__qualname__ = name
    operation.__doc__ = f"""{summary}

    Parameters
    ----------
    {{image}}
    {{footprint}}
    {{axes}}
    {{out}}

    {{returns}}

    Examples
    --------
    >>> {name}(np.array([{before}], np.uint8), 3)
    array([{after}], dtype=uint8)
    """
    return shares_options(operation)


erode = _operation(
    "erode", ("e",), "The least pixel under the footprint: bright areas shrink.", [0, 7, 7, 7, 0], [0, 0, 7, 0, 0]
)
dilate = _operation(
    "dilate", ("d",), "The greatest pixel under the footprint: bright areas grow.", [0, 0, 7, 0, 0], [0, 7, 7, 7, 0]
)
open = _operation(
    "open",
    ("ed",),
    "Erode, then dilate: bright specks that the footprint does not fit in vanish.",
    [0, 9, 0, 7, 7, 7],
    [0, 0, 0, 7, 7, 7],
)
close = _operation(
    "close",
    ("de",),
    "Dilate, then erode: dark gaps that the footprint does not fit in are filled.",
    [7, 0, 7, 0, 0, 0],
    [7, 7, 7, 0, 0, 0],
)
gradient = _operation(
    "gradient", ("d", "e"), "The dilation less the erosion: outlines.", [0, 0, 7, 7, 7], [0, 7, 7, 0, 0]
)
top_hat = _operation(
    "top_hat",
    ("", "ed"),
    "The image less its opening: small bright things, without their background.",
    [2, 2, 9, 2, 2],
    [0, 0, 7, 0, 0],
)
black_hat = _operation(
    "black_hat",
    ("de", ""),
    "The closing less the image: small dark things, as bright ones.",
    [9, 9, 2, 9, 9],
    [0, 0, 7, 0, 0],
)


def _is_size(footprint: Any) -> bool:
    return all(map(checks.is_single, footprint if isinstance(footprint, tuple | list) else [footprint]))


def _plan(
    subject: Subject, chains: tuple[str, ...], footprint: Any, iterations: Any, anchor: Any, border: Any, value: Any
) -> Plan:
    iterations = checks.integer("iterations", iterations, 1, MAX_ITERATIONS)
    ignores = checks.choice("border", border, ("ignore", *BORDERS)) == "ignore"
    if ignores and kinds.border_value(value, subject.kind):
        raise InputError(f"value is {value!r}, but border is 'ignore': pass border='constant' with it")
    mask = subject.table("footprint", footprint) != 0 if isinstance(footprint, Table) else None
    if mask is not None and not mask.any():
        raise InputError("footprint is zero everywhere: set the pixels that count")
    size = subject.size(footprint, "footprint") if mask is None else mask.shape
    window = subject.window(size, anchor, "constant" if ignores else border, value)
    if mask is None or mask.all():
        # As in OpenCV, a repeated rectangle is one larger rectangle.
        name = "the side of the footprint, over all iterations,"
        window["size"] = tuple(options.side(name, 1 + iterations * (side - 1)) for side in size)
        window["anchor"] = tuple(iterations * at for at in window["anchor"])
        mask, iterations = None, 1

    def repeated(*, greatest: bool) -> Chain:
        neutral: dict[str, Any] = {"value": kinds.limits(subject.kind)[not greatest]} if ignores else {}
        return (Extreme(footprint=mask, greatest=greatest, result=subject.native, **window | neutral),) * iterations

    steps = {"e": repeated(greatest=False), "d": repeated(greatest=True)}
    return Plan(subject, subject.kind, *(sum((steps[letter] for letter in chain), ()) for chain in chains))
