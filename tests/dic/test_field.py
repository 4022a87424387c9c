from dataclasses import replace

import numpy as np

from surefoot.dic import Status
from tests.dic.results import make


def test_counts_list_every_status():
    field = replace(make((4,))[0], status=np.array([0, 5, 0, 1], np.uint8))
    assert field.counts() == dict.fromkeys(Status, 0) | {Status.OK: 2, Status.MASKED: 1, Status.POOR_MATCH: 1}


def test_repr_says_100_percent_only_of_every_point():
    field, strain = make((100, 200), failed=0)
    field.status[0, 0] = Status.MASKED
    assert repr(field) == "<Field: shape (100, 200), 99.9% valid>"
    assert repr(strain) == "<Strain: green, window 5, shape (100, 200), 100% valid>"
    assert repr(make((0,))[0]) == "<Field: no points>"
