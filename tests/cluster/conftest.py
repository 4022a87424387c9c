import pytest

pytest.importorskip("distributed")
pytest.importorskip("zarr")

import surefoot as sf
from surefoot.runtime import blocks, tasks


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**14)
    monkeypatch.setattr(blocks, "LEAST_BYTES", 1)


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def started(request):
    """Two real worker processes on loopback, and their kind of device."""
    with sf.using(device=request.param):
        context = sf.cluster.connect(workers=2)
        client = context.__enter__()
    tasks.connected.set(None)  # Each test connects for itself, so that it can also work alone.
    yield client, request.param
    context.__exit__(None, None, None)


@pytest.fixture
def client(started):
    with sf.using(device=started[1]):
        started[0].wait_for_workers(2, timeout=120)
        yield started[0]
