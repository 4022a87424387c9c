"""The forms that a job calls inside its own piece give NumPy's answers, in no more memory than they declare."""

import numpy as np
import pytest

from surefoot.primitives import piece
from surefoot.runtime.entry import open_call
from tests.primitives.samples import any_bits
from tests.promises.nested import assert_same_bits

EDGES = np.arange(0, 300, 50)
FORMS = {
    "total": (piece.total, lambda values: values.sum(dtype=np.int64), piece.total_bytes),
    "scan": (lambda *given: piece.scan(*given)[0], lambda values: values.cumsum(dtype=np.int64), piece.scan_bytes),
    "nonzero": (piece.nonzero, np.flatnonzero, piece.nonzero_bytes),
    "order": (piece.order, lambda values: values.argsort(kind="stable"), lambda *given: piece.order_bytes(*given, 1)),
    "histogram": (
        lambda *given: piece.histogram(*given, EDGES),
        lambda values: np.histogram(values.astype(int), EDGES)[0],
        lambda *given: piece.histogram_bytes(*given, len(EDGES) - 1),
    ),
}


@pytest.mark.parametrize(("form", "answer", "needs"), FORMS.values(), ids=FORMS)
def test_form(device, form, answer, needs):
    for count in (0, 20_000):
        values = any_bits(count, bool)
        with open_call() as call:
            window = call.read(values)
            before = call.ledger.used
            assert_same_bits(form(call, window), answer(values))
            assert call.ledger.peak - before <= call.footprint(needs(call, count))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64])
@pytest.mark.parametrize("count", [2, 5000, 1_000_000])
@pytest.mark.parametrize("gpu", [pytest.param("cuda", marks=pytest.mark.cuda)], indirect=True)
def test_sort_scratch_is_covered(gpu, dtype, count):
    keys = any_bits(count, dtype)
    with open_call() as call:
        window = call.read(keys)
        charges, charge = [], call.charge
        call.charge = lambda count: (charges.append(count), charge(count))
        order = piece.order(call, window)
        assert len(charges) == 2 or call.device.properties["major"] < 6  # the ranks, and the sort's one block
        assert_same_bits(piece.gather(call, window, order), np.sort(keys, kind="stable"))


def test_integral_images(device):
    images = any_bits((3, 4, 5), np.uint8)
    with open_call() as call:
        tables = piece.integral_images(call, call.read(images), np.dtype(np.uint32))
        assert_same_bits(tables, np.pad(images, [(0, 0), (1, 0), (1, 0)]).cumsum(1).cumsum(2).astype(np.uint32))
