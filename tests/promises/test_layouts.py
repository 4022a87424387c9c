"""Any layout: the same bits come out, and the inputs are left as they were."""

import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime.arrays import on_host
from tests.promises import layouts
from tests.promises.nested import arrays_in, assert_same_bits, map_arrays


@pytest.mark.parametrize("layout", layouts.ON_HOST)
def test_host_layout(device, operation, arguments, expected, layout):
    given = map_arrays(lambda array: layout(array, np), arguments)
    result = operation.run(*given)
    assert_same_bits(result, expected)
    assert all(type(array) is np.ndarray for array in arrays_in(result))
    assert_same_bits(given, arguments)


@pytest.mark.parametrize("layout", layouts.ON_GPU)
def test_resident_layout(gpu, operation, arguments, expected, layout):
    given = map_arrays(lambda array: layout(array, gpu), arguments)
    result = operation.run(*given)
    assert_same_bits(result, expected)
    assert {on_host(array) for array in arrays_in(result)} == {not operation.results_stay_on_gpu}
    assert_same_bits(given, arguments)


def test_empty_input(device, operation, arguments, expected):
    empty = map_arrays(lambda array: array[:0], arguments)
    if operation.refuses_empty:
        with pytest.raises(sf.InputError):
            operation.run(*empty)
    else:
        found = arrays_in(operation.run(*empty))
        assert [array.dtype for array in found] == [array.dtype for array in arrays_in(expected)]
        assert any(array.size for array in found) != operation.empty_gives_empty
