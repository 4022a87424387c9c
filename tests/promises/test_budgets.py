"""Any size: the same bits at every budget, and never more memory than it allows."""

import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime.sizes import parse_bytes
from tests.promises import layouts
from tests.promises.nested import assert_same_bits, map_arrays


@pytest.mark.usefixtures("takes_memory")
def test_small_budget_takes_more_pieces(device, operation, arguments, expected):
    with sf.using() as whole:
        operation.run(*arguments)
    with sf.using(memory=operation.budget) as cut:
        assert_same_bits(operation.run(*arguments), expected)
    assert 0 < cut.peak_bytes <= parse_bytes(operation.budget)
    assert cut.pieces > whole.pieces or (operation.whole_on_cpu and device == "cpu")


@pytest.mark.parametrize("factor", [1, 1.37, 2.9])
def test_pieces_of_a_view(device, operation, arguments, expected, factor):
    given = map_arrays(lambda array: layouts.sub_matrix(array, np), arguments)
    budget = int(factor * parse_bytes(operation.budget))
    with sf.using(memory=budget) as run:
        assert_same_bits(operation.run(*given), expected)
    assert run.peak_bytes <= budget


def test_pieces_of_a_resident_view(gpu, operation, arguments, expected):
    given = map_arrays(lambda array: layouts.sub_matrix(array, gpu), arguments)
    with sf.using(memory=operation.budget) as run:
        assert_same_bits(operation.run(*given), expected)
    assert run.peak_bytes <= parse_bytes(operation.budget)


def test_too_small_a_budget_names_need_and_cure(device, operation, arguments, expected):
    if operation.in_place_on_cpu and device == "cpu":
        with sf.using(memory=8):
            return assert_same_bits(operation.run(*arguments), expected)
    message = r"needs [\d.]+ \w+ of working memory .* the budget is 8 bytes: raise memory="
    with sf.using(memory=8), pytest.raises(sf.OutOfMemoryError, match=message):
        operation.run(*arguments)
