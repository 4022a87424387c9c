"""Makes leaves from two fields, voxel by voxel."""

from typing import Any

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import typed
from surefoot.runtime.simd.rows import ALL, Row, absolute, cast, select
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import Numbers, Three, Tree, Values, address, field
from surefoot.voxels._cpu.trees import ROWS, find, row_mask
from surefoot.voxels._cpu.values import greatest, least, load_row, pick, store_row
from surefoot.voxels.cells import EDGE
from surefoot.voxels.tasks import Field, Op, Rule


def blend(
    call: Call,
    rule: Rule,
    first: Field,
    second: Field,
    background: Any,
    keys: HostArray,
    out: HostArray,
    masks: HostArray | None,
) -> None:
    ops = sum(op << 4 * case for case, op in enumerate(rule.ops))
    how = ops, int(rule.active_cases), bool(rule.follows), arguments.three(background)
    limits = bool(rule.limits), *map(float, rule.limits or (0, 0))
    where = address(keys), arguments.numbers(out, out.shape[4:]), address(masks)
    arguments.run(call, _blend, len(keys), *field(first), *field(second), *how, *limits, *where)


@jit.helper
def _apply(op: int, a: Row, b: Row, background: float) -> Row:
    if op == Op.FIRST.value:
        return a
    if op == Op.SECOND.value:
        return b
    if op == Op.ADD.value:
        return a + b
    if op == Op.SUBTRACT.value:
        return a - b
    if op == Op.MULTIPLY.value:
        return a * b
    if op == Op.DIVIDE.value:
        return a / b
    if op == Op.MINIMUM.value:
        return least(a, b)
    if op == Op.MAXIMUM.value:
        return greatest(a, b)
    if op == Op.ABSOLUTE.value:
        return absolute(a)
    if op == Op.CUT.value:
        return greatest(a, b * -1.0)
    return select(a < 0 if op == Op.SIGNED_BACKGROUND.value else 0, -background, cast(background, np.float64))


@jit.kernel
def _blend(
    start: int,
    stop: int,
    scratch: int,
    first_tree: Tree,
    first: Values,
    second_tree: Tree,
    second: Values,
    ops: int,  # four bits a case
    active_cases: int,
    follows: bool,
    background: Three,
    limited: bool,
    low: float,
    high: float,
    keys: int,
    target: Numbers,
    masks: int,
) -> None:
    cases = 1 if ops == (ops & 15) * 0x1111 else 4
    for leaf in range(start, stop):
        key = typed(keys, np.int64)[leaf]
        first_slot, second_slot = find(first_tree, key), find(second_tree, key)
        for component in range(target.components):
            for row in range(ROWS):
                in_first, in_second = row_mask(first_tree, first_slot, row), row_mask(second_tree, second_slot, row)
                a = load_row(first, first_slot, row, component, np.float64)
                b = load_row(second, second_slot, row, component, np.float64)
                result = a
                for case in range(cases):
                    lanes = _lanes_of(case, in_first, in_second) if case else ALL
                    result = select(lanes, _apply(ops >> 4 * case & 15, a, b, pick(background, component)), result)
                if limited:
                    clipped = least(greatest(result, cast(low, np.float64)), cast(high, np.float64))
                    result = select(result != result, background[0], clipped)
                store_row(target, (leaf * ROWS + row) * EDGE, component, result)
                if masks and component == 0:
                    mask = in_first & (result == a) | in_second & (result == b)
                    if not follows:
                        mask = 0
                        for case in range(4):
                            mask |= _lanes_of(case, in_first, in_second) & -(active_cases >> case & 1)
                    if limited:
                        mask &= absolute(result) != abs(background[0])
                    typed(masks, np.uint8)[leaf * ROWS + row] = mask


@jit.helper
def _lanes_of(case: int, in_first: int, in_second: int) -> int:
    return (in_first if case & 1 else ~in_first) & (in_second if case & 2 else ~in_second)
