"""A vector of floats for Numba kernels, which LLVM maps to whatever SIMD the processor has.

Left to itself, LLVM does not vectorise interpolation, and a sum that it does vectorise is added in an order of its
own choosing. Lanes take ``+ - *`` with each other and with numbers. Arrays are contiguous float32, indexed flat.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from surefoot.runtime import jit

WIDTH = 16

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, WIDTH), ir.VectorType(_INT, WIDTH)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = LanesType()
Lanes = Any


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    order = list(order)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _repeat(builder: Any, value: Any) -> Any:
    one = builder.insert_element(ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined), value, _INT(0))
    return _shuffle(builder, one, one, [0] * WIDTH)


def _lowering(emit: Callable[..., Any], widen: bool) -> Callable[..., Any]:
    """Hand `emit` arrays as pointers and, if `widen`, numbers as lanes."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = []
        for value, kind in zip(arguments, signature.args, strict=True):
            if isinstance(kind, types.Array):
                value = context.make_array(kind)(context, builder, value).data
            elif isinstance(kind, types.Number) and widen:
                value = _repeat(builder, context.cast(builder, value, kind, types.float32))
            elif isinstance(kind, types.Integer):
                value = context.cast(builder, value, kind, types.int64)
            values.append(value)
        result = emit(builder, *values)
        if isinstance(result, list):
            return context.make_tuple(builder, signature.return_type, result)
        return context.get_dummy_value() if result is None else result

    return lower


def _operation(result: Any = _LANES, *, widen: bool = True) -> Callable[[Callable[..., Any]], Any]:
    return lambda emit: jit.operation(emit, lambda *kinds: result, _lowering(emit, widen))


def _define_operator(function: Any, instruction: str) -> None:
    @type_callable(function)
    def typing(context: Any) -> Any:
        return lambda a, b: _LANES if _LANES in (a, b) else None

    # "contract" fuses a product with its sum. Unlike the rest of fast-math, it reorders nothing.
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]), widen=True)
    for kinds in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(function, *kinds)(lower)


for _name in ("add", "sub", "mul"):
    _define_operator(getattr(operator, _name), f"f{_name}")
    _define_operator(getattr(operator, f"i{_name}"), f"f{_name}")


@_operation()
def splat(builder: Any, value: Any) -> Any:
    return value


@_operation()
def lane_numbers(builder: Any, first: Any) -> Any:
    return builder.fadd(first, ir.Constant(_FLOATS, [float(lane) for lane in range(WIDTH)]))


@_operation(widen=False)
def load(builder: Any, array: Any, at: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(array, [at]), _FLOATS.as_pointer()), align=4)


@_operation(types.void, widen=False)
def store(builder: Any, array: Any, at: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(builder.gep(array, [at]), _FLOATS.as_pointer()), align=4)


@_operation()
def known(builder: Any, value: Any, otherwise: Any) -> Any:
    """`value`, but `otherwise` where it is NaN."""
    return builder.select(builder.fcmp_ordered("==", value, value), value, otherwise)


@_operation()
def if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@_operation()
def floor(builder: Any, value: Any) -> Any:
    name = f"llvm.floor.v{WIDTH}f32"
    function = builder.module.globals.get(name) or ir.Function(
        builder.module, ir.FunctionType(_FLOATS, [_FLOATS]), name
    )
    return builder.call(function, [value])


def _fold(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := value.type.count // 2) > 0:
        value = combine(*(_shuffle(builder, value, value, range(at, at + half)) for at in (0, half)))
    return builder.extract_element(value, _INT(0))


@_operation(types.float32)
def total(builder: Any, value: Any) -> Any:
    return _fold(builder, value, builder.fadd)


@_operation(types.float32)
def highest(builder: Any, value: Any) -> Any:
    return _fold(builder, value, lambda a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@_operation(types.UniTuple(_LANES, 4), widen=False)
def gather_four(builder: Any, array: Any, at: Any, pitch: Any, row: Any, column: Any) -> Any:
    """For each lane, the four floats from ``at + row * pitch + column`` on. `row` and `column` hold whole numbers.

    One short load per lane and a transposition are several times faster than the processor's own gather.
    """
    pitches = _repeat(builder, builder.trunc(pitch, _INT))
    offsets = builder.add(builder.mul(builder.fptosi(row, _INTS), pitches), builder.fptosi(column, _INTS))
    first, quad = builder.gep(array, [at]), ir.VectorType(_FLOAT, 4).as_pointer()

    def joined(lanes: range) -> Any:
        if len(lanes) == 1:
            pointer = builder.gep(first, [builder.extract_element(offsets, _INT(lanes[0]))])
            return builder.load(builder.bitcast(pointer, quad), align=4)
        half = len(lanes) // 2
        return _shuffle(builder, joined(lanes[:half]), joined(lanes[half:]), range(4 * len(lanes)))

    def within_quads(a: Any, b: Any, pattern: tuple[int, ...]) -> Any:
        """Elements 0 to 3 are those of each quad of `a`, and 4 to 7 those of `b`."""
        return _shuffle(builder, a, b, (at + k % 4 + WIDTH * (k // 4) for at in range(0, WIDTH, 4) for k in pattern))

    a, b, c, d = (joined(range(lane, WIDTH, 4)) for lane in range(4))
    pairs = [(within_quads(a, b, half), within_quads(c, d, half)) for half in ((0, 4, 1, 5), (2, 6, 3, 7))]
    return [within_quads(*pair, half) for pair in pairs for half in ((0, 1, 4, 5), (2, 3, 6, 7))]
