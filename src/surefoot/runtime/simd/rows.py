"""Rows of 8 numbers for Numba kernels, which LLVM maps to whatever SIMD the processor has.

Rows take the usual operators, with each other and with numbers, and nothing is fused. A comparison gives an integer
with a bit for each lane, which is also how a leaf of voxels holds a row of its mask.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from surefoot.runtime import jit

Row = Any
EDGE = 8  # lanes
ALL = 2**EDGE - 1

INT, LONG = ir.IntType(32), ir.IntType(64)


class RowType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(name=f"Row({element})")


@register_model(RowType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: RowType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), EDGE))


class Site(NamedTuple):
    """Where an operation is emitted."""

    context: Any
    builder: Any
    kinds: Any  # Numba's types of the arguments
    gives: Any  # and of the result

    @property
    def result(self) -> Any:
        return self.context.get_value_type(self.gives)

    def shuffle(self, first: Any, second: Any, order: Iterable[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT, EDGE), list(order)))

    def joined(self, lanes: list[Any]) -> Any:
        row = ir.Constant(ir.VectorType(lanes[0].type, EDGE), ir.Undefined)
        for at, value in enumerate(lanes):
            row = self.builder.insert_element(row, value, INT(at))
        return row

    def as_row(self, value: Any, kind: Any, wanted: RowType) -> Any:
        if isinstance(kind, RowType):
            return value
        one = self.joined([self.context.cast(self.builder, value, kind, wanted.element)])
        return self.shuffle(one, one, [0] * EDGE)

    def flags(self, bits: Any) -> Any:
        return self.builder.bitcast(self.builder.trunc(bits, ir.IntType(EDGE)), ir.VectorType(ir.IntType(1), EDGE))

    def call(self, name: str, gives: Any, *values: Any) -> Any:
        module, signature = self.builder.module, ir.FunctionType(gives, [value.type for value in values])
        return self.builder.call(module.globals.get(name) or ir.Function(module, signature, name), values)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = emit(Site(context, builder, signature.args, signature.return_type), *values)
        return context.get_dummy_value() if result is None else result

    return lower


def _the_row(*kinds: Any) -> Any:
    found = {kind for kind in kinds if isinstance(kind, RowType)}
    return found.pop() if len(found) == 1 else None


def operation(gives: Callable[..., Any] = _the_row) -> Callable[[Callable[..., Any]], Any]:
    return lambda emit: jit.operation(emit, gives, _lowering(emit))


def _define_operator(name: str, on_floats: str, on_signed: str, on_unsigned: str = "") -> None:
    compares = not on_signed.strip("<=>!")

    def emit(site: Site, *values: Any) -> Any:
        kind, builder = _the_row(*site.kinds), site.builder
        a, b = (site.as_row(*given, kind) for given in zip(values, site.kinds, strict=True))
        floats = isinstance(kind.element, types.Float)
        if not compares:
            chosen = on_floats if floats else on_signed if kind.element.signed else on_unsigned or on_signed
            return getattr(builder, chosen)(a, b)
        compare = getattr(builder, on_floats if floats else "icmp_signed" if kind.element.signed else "icmp_unsigned")
        return builder.zext(builder.bitcast(compare(on_signed, a, b), ir.IntType(EDGE)), LONG)

    def typer(a: Any, b: Any) -> Any:
        return types.int64 if compares and _the_row(a, b) else _the_row(a, b)

    for function in filter(None, (getattr(operator, name), getattr(operator, f"i{name.rstrip('_')}", None))):
        type_callable(function)(lambda context: typer)
        for kinds in ((RowType, RowType), (RowType, types.Number), (types.Number, RowType)):
            lower_builtin(function, *kinds)(_lowering(emit))


for _name in ("add", "sub", "mul"):
    _define_operator(_name, f"f{_name}", _name)
for _name in ("and_", "or_", "xor"):
    _define_operator(_name, "", _name)
_define_operator("truediv", "fdiv", "sdiv")
_define_operator("lshift", "", "shl")
_define_operator("rshift", "", "ashr", "lshr")
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_operator(_name, "fcmp_unordered" if _name == "ne" else "fcmp_ordered", _symbol)


def _define_function(name: str) -> Any:
    def emit(site: Site, row: Any) -> Any:
        return site.call(f"llvm.{name}.v{EDGE}f{site.gives.element.bitwidth}", site.result, row)

    return operation()(emit)


floor, rint, absolute, sqrt = map(_define_function, ("floor", "rint", "fabs", "sqrt"))


@operation(lambda value, dtype: RowType(dtype.instance_type))
def cast(site: Site, value: Any, dtype: Any) -> Any:
    """A row in another type, or a number in every lane. Floats must fit the integers that they are to become."""
    if not isinstance(site.kinds[0], RowType):
        return site.as_row(value, site.kinds[0], site.gives)
    old, new = site.kinds[0].element, site.gives.element
    if isinstance(old, types.Float):
        name = "fptosi" if isinstance(new, types.Integer) else "fpext" if new.bitwidth > old.bitwidth else "fptrunc"
    elif isinstance(new, types.Float):
        name = "sitofp" if old.signed else "uitofp"
    else:
        name = "trunc" if new.bitwidth < old.bitwidth else "sext" if old.signed else "zext"
    return value if value.type == site.result else getattr(site.builder, name)(value, site.result)


@operation(lambda row, dtype: RowType(dtype.instance_type))
def view(site: Site, row: Any, dtype: Any) -> Any:
    return site.builder.bitcast(row, site.result)


@operation()
def select(site: Site, bits: Any, then: Any, otherwise: Any) -> Any:
    choices = (site.as_row(*given, site.gives) for given in zip((then, otherwise), site.kinds[1:], strict=True))
    return site.builder.select(site.flags(bits), *choices)


@operation(lambda row, at: row.element)
def lane(site: Site, row: Any, at: Any) -> Any:
    return site.builder.extract_element(row, at)


def _define_shift(count: int) -> Any:
    def emit(site: Site, before: Any, row: Any, after: Any) -> Any:
        pair = (
            site.shuffle(before, row, range(EDGE - count, 2 * EDGE - count)),
            site.shuffle(row, after, range(count, EDGE + count)),
        )
        return site.context.make_tuple(site.builder, site.gives, pair)

    return operation(lambda before, row, after: types.UniTuple(row, 2))(emit)


# Of three rows in a line: for each lane of the middle one, what lies so many lanes before it, and after it.
one_away, two_away, three_away, four_away = map(_define_shift, (1, 2, 3, 4))


@operation(lambda: RowType(types.int64))
def lane_numbers(site: Site) -> Any:
    return ir.Constant(site.result, list(range(EDGE)))


@operation(lambda bits: types.int64)
def count_lanes(site: Site, bits: Any) -> Any:
    return site.builder.ctpop(bits)


@jit.helper
def lowest_bit(bits: int) -> int:
    return count_lanes((bits & -bits) - 1)


@jit.helper
def between(first: int, stop: int) -> int:
    """The bits of the lanes in a range, which may reach past the row."""
    return ALL << min(max(first, 0), EDGE) & ALL >> min(max(EDGE - stop, 0), EDGE)
