"""Raw memory for Numba kernels. An address, unlike an array, has one type whatever it holds and whether or not it may
be written, so that a kernel is compiled only once.
"""

from typing import Any

from llvmlite import ir
from numba import types

from surefoot.runtime.simd.rows import EDGE, INT, LONG, RowType, Site, operation

Pointer = Any


def _row_at(site: Site, pointer: Any, at: Any) -> Any:
    element = site.context.get_value_type(site.kinds[0].dtype)
    return site.builder.bitcast(site.builder.gep(pointer, [at]), ir.VectorType(element, EDGE).as_pointer())


def _steps(site: Site, at: Any, step: Any) -> list[Any]:
    return [site.builder.add(at, site.builder.mul(step, LONG(lane))) for lane in range(EDGE)]


@operation(lambda address, dtype: types.CPointer(dtype.instance_type))
def typed(site: Site, address: Any, dtype: Any) -> Any:
    return site.builder.inttoptr(address, site.result)


@operation(lambda pointer, at: RowType(pointer.dtype))
def load(site: Site, pointer: Any, at: Any) -> Any:
    return site.builder.load(_row_at(site, pointer, at), align=1)


@operation(lambda pointer, at, row: types.void if row == RowType(pointer.dtype) else None)
def store(site: Site, pointer: Any, at: Any, row: Any) -> None:
    site.builder.store(row, _row_at(site, pointer, at), align=1)


@operation(lambda pointer, at, step: RowType(pointer.dtype))
def load_every(site: Site, pointer: Any, at: Any, step: Any) -> Any:
    return site.joined([site.builder.load(site.builder.gep(pointer, [place])) for place in _steps(site, at, step)])


@operation(lambda pointer, at, step, row: types.void if row == RowType(pointer.dtype) else None)
def store_every(site: Site, pointer: Any, at: Any, step: Any, row: Any) -> None:
    for lane, place in enumerate(_steps(site, at, step)):
        site.builder.store(site.builder.extract_element(row, INT(lane)), site.builder.gep(pointer, [place]))


@operation(lambda pointer, at, bits: RowType(types.int64))
def load_packed(site: Site, pointer: Any, at: Any, bits: Any) -> Any:
    """Deal int64 out to the lanes that `bits` names. The others get 0."""
    given = site.builder.gep(pointer, [at]), site.flags(bits), ir.Constant(site.result, None)
    return site.call(f"llvm.masked.expandload.v{EDGE}i64", site.result, *given)


@operation(lambda pointer, at, bits, row: types.void)
def store_packed(site: Site, pointer: Any, at: Any, bits: Any, row: Any) -> None:
    """The reverse of `load_packed`."""
    given = row, site.builder.gep(pointer, [at]), site.flags(bits)
    site.call(f"llvm.masked.compressstore.v{EDGE}i64", ir.VoidType(), *given)


@operation(lambda addresses, dtype: RowType(dtype.instance_type))
def gather(site: Site, addresses: Any, dtype: Any) -> Any:
    builder, kind = site.builder, site.result.element.as_pointer()
    pointers = (builder.inttoptr(builder.extract_element(addresses, INT(lane)), kind) for lane in range(EDGE))
    return site.joined([builder.load(pointer) for pointer in pointers])


@operation(lambda pointer, at, pitch: types.void)
def transpose(site: Site, pointer: Any, at: Any, pitch: Any) -> None:
    """Transpose 8 rows in place, by interleaving their two halves three times."""
    places = [_row_at(site, pointer, place) for place in _steps(site, at, pitch)]
    rows, half = [site.builder.load(place, align=1) for place in places], EDGE // 2
    orders = [[first + lane // 2 + EDGE * (lane % 2) for lane in range(EDGE)] for first in (0, half)]
    for _ in range(3):
        rows = [site.shuffle(rows[row], rows[row + half], order) for row in range(half) for order in orders]
    for place, row in zip(places, rows, strict=True):
        site.builder.store(row, place, align=1)


@operation(lambda address: types.void)
def prefetch(site: Site, address: Any) -> None:
    """Start to load what will soon be needed. Any address is harmless."""
    pointer = site.builder.inttoptr(address, ir.IntType(8).as_pointer())
    site.call("llvm.prefetch.p0", ir.VoidType(), pointer, INT(0), INT(3), INT(1))  # read, into all caches, data


def _define_atomic(name: str) -> Any:
    def emit(site: Site, pointer: Any, at: Any, value: Any) -> Any:
        value = site.context.cast(site.builder, value, site.kinds[2], site.gives)
        return site.builder.atomic_rmw(name, site.builder.gep(pointer, [at]), value, "monotonic")

    return operation(lambda pointer, at, value: pointer.dtype)(emit)


atomic_add, atomic_max = map(_define_atomic, ("add", "max"))  # These give what was there.


@operation(lambda pointer, at, value: pointer.dtype)
def claim(site: Site, pointer: Any, at: Any, value: Any) -> Any:
    """Atomically put a value in place of a 0. Gives what was there."""
    outcome = site.builder.cmpxchg(site.builder.gep(pointer, [at]), site.result(0), value, "monotonic")
    return site.builder.extract_value(outcome, 0)
