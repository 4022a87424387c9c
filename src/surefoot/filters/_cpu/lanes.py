"""Pointers, and vectors of float32 or float64, for Numba kernels.

Every element goes through the same instructions, wherever it lies in its row, so its bits do not depend on the tile.
A pointer, unlike an array, has no negative indices to keep LLVM from vectorising, and lets one compiled kernel read
pixels of any type.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from surefoot.filters._cpu.methods import VECTOR_BYTES
from surefoot.runtime import jit

Pointer = Any

_INT = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, element: Any) -> None:
        self.element, self.count = element, 8 * VECTOR_BYTES // element.bitwidth
        super().__init__(name=f"Lanes({element})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), kind.count))


class _Site(NamedTuple):
    """Where an operation is emitted."""

    context: Any
    builder: Any
    kinds: Any  # Numba's types of the arguments
    result: Any  # LLVM's type

    def bits(self, value: Any) -> Any:
        count = value.type.count
        return self.builder.bitcast(value, ir.VectorType(ir.IntType(8 * VECTOR_BYTES // count), count))

    def call(self, name: str, *values: Any) -> Any:
        count, module = self.result.count, self.builder.module
        name = f"llvm.{name}.v{count}f{8 * VECTOR_BYTES // count}"
        signature = ir.FunctionType(self.result, [self.result] * len(values))
        return self.builder.call(module.globals.get(name) or ir.Function(module, signature, name), values)

    def widen(self, value: Any, kind: Any, lanes: _Lanes) -> Any:
        if not isinstance(kind, types.Number):
            return value
        value = self.context.cast(self.builder, value, kind, lanes.element)
        one = self.builder.insert_element(ir.Constant(self.result, ir.Undefined), value, _INT(0))
        return self.builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(_INT, lanes.count), None))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """An operation that gives lanes is handed its numbers as lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        gives = signature.return_type
        site = _Site(context, builder, signature.args, context.get_value_type(gives))
        if isinstance(gives, _Lanes):
            values = [site.widen(value, kind, gives) for value, kind in zip(values, signature.args, strict=True)]
        result = emit(site, *values)
        return context.get_dummy_value() if result is None else result

    return lower


def _of_lanes(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _Lanes)), None)


def _operation(gives: Callable[..., Any] = _of_lanes) -> Callable[[Callable[..., Any]], Any]:
    return lambda emit: jit.operation(emit, gives, _lowering(emit))


def _define_operator(function: Any, instruction: str) -> None:
    type_callable(function)(lambda context: lambda a, b: _of_lanes(a, b))
    lower = _lowering(lambda site, a, b: getattr(site.builder, instruction)(a, b))
    for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number)):
        lower_builtin(function, *kinds)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)


@_operation(lambda array: types.CPointer(array.dtype))
def start_of(site: _Site, array: Any) -> Any:
    return site.context.make_array(site.kinds[0])(site.context, site.builder, array).data


@_operation(lambda place, kind: types.CPointer(kind.instance_type))
def pointer_to(site: _Site, place: Any, kind: Any) -> Any:
    """An address, or another pointer, as a pointer to a NumPy type."""
    cast = site.builder.inttoptr if isinstance(site.kinds[0], types.Integer) else site.builder.bitcast
    return cast(place, site.result)


@_operation(lambda pointer, count: pointer)
def ahead(site: _Site, pointer: Any, count: Any) -> Any:
    return site.builder.gep(pointer, [count])


@_operation(lambda pointer: types.int64)
def width(site: _Site, pointer: Any) -> Any:
    """How many of a pointer's elements a vector holds."""
    return site.result(_Lanes(site.kinds[0].dtype).count)


@_operation(lambda pointer, value: _Lanes(pointer.dtype))
def splat(site: _Site, pointer: Any, value: Any) -> Any:
    """A number in every lane, in the pointer's type."""
    return value


@_operation(lambda pointer: _Lanes(pointer.dtype))
def load(site: _Site, pointer: Any) -> Any:
    return site.builder.load(site.builder.bitcast(pointer, site.result.as_pointer()), align=4)


@_operation(lambda pointer, value: types.void)
def store(site: _Site, pointer: Any, value: Any) -> None:
    site.builder.store(value, site.builder.bitcast(pointer, value.type.as_pointer()), align=4)


@_operation()
def multiply_add(site: _Site, a: Any, b: Any, c: Any) -> Any:
    return site.call("fmuladd", a, b, c)


@_operation()
def absolute(site: _Site, value: Any) -> Any:
    return site.call("fabs", value)


@_operation()
def least(site: _Site, a: Any, b: Any) -> Any:
    """A NaN if either is one, and -0.0 before 0.0. The two orders differ only then, and their bits are merged."""
    builder = site.builder
    one, other = (site.bits(builder.select(builder.fcmp_ordered("<", x, y), x, y)) for x, y in ((a, b), (b, a)))
    return builder.bitcast(builder.or_(one, other), site.result)


@_operation()
def other_of(site: _Site, a: Any, b: Any, chosen: Any) -> Any:
    """Whichever of `a` and `b` is not `chosen`."""
    builder = site.builder
    return builder.bitcast(builder.xor(builder.xor(site.bits(a), site.bits(b)), site.bits(chosen)), site.result)


@_operation()
def unless_nan(site: _Site, witness: Any, value: Any) -> Any:
    """`value`, but NaN where `witness` is."""
    return site.builder.select(site.builder.fcmp_ordered("==", witness, witness), value, witness)


@_operation()
def exp2(site: _Site, power: Any) -> Any:
    """Two to a power of at most 0, within a few last places. Tiny results are 0, as subnormal numbers are slow."""
    builder, count = site.builder, site.result.count
    mantissa, bias, degree = (23, 127, 6) if count == VECTOR_BYTES // 4 else (52, 1023, 12)

    def every(value: float, kind: Any = site.result) -> Any:
        return ir.Constant(kind, [value] * count)

    tiny = builder.fcmp_ordered("<", power, every(-float(bias // 2)))
    power = builder.select(tiny, every(0.0), power)
    rounder = every(1.5 * 2**mantissa + bias)  # The sum's last bits are the biased exponent of the nearest power.
    shifted = builder.fadd(power, rounder)
    fraction = builder.fsub(power, builder.fsub(shifted, rounder))
    series = every(0.0)
    for term in range(degree, -1, -1):
        coefficient = every(math.log(2) ** term / math.factorial(term))
        series = coefficient if term == degree else site.call("fmuladd", series, fraction, coefficient)
    bits = site.bits(shifted)
    whole = builder.bitcast(builder.shl(bits, every(mantissa, bits.type)), site.result)
    return builder.select(tiny, every(0.0), builder.fmul(series, whole))
