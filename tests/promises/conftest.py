from dataclasses import replace
from functools import cache

import pytest

from surefoot.runtime import settings
from tests.promises.nested import map_arrays
from tests.promises.operations import OPERATIONS


@pytest.fixture(params=OPERATIONS, ids=lambda operation: operation.name)
def operation(request):
    row = request.param
    on_cpu = request.node.callspec.params.get("device") == "cpu"
    return replace(row, budget=row.cpu_budget) if on_cpu and row.cpu_budget else row


@pytest.fixture
def arguments(operation):
    """A copy for this test alone."""
    return map_arrays(lambda array: array.copy(), _arguments(operation))


@pytest.fixture
def expected(operation, request):
    """The result for plain arrays at the default budget, on the test's device."""
    request.getfixturevalue("gpu" if "gpu" in request.fixturenames else "device")
    return _result(operation, settings.current().device)


@cache
def _arguments(operation):
    return operation.arguments()


@cache
def _result(operation, device):
    return operation.run(*map_arrays(lambda array: array.copy(), _arguments(operation)))


@pytest.fixture
def takes_memory(device, operation):
    if operation.host_only and device != "cpu":
        pytest.skip(f"{operation.name} takes no memory on a GPU")
    if operation.in_place_on_cpu and device == "cpu":
        pytest.skip("the operation takes no memory on the CPU")
