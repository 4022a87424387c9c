"""The demo's scenes, made small."""

from contextlib import ExitStack, contextmanager
from unittest import mock

from surefoot.demo import dic, filters, haar, jpeg, voxels

SMALL = {
    dic: {"SHAPE": (61, 81), "CENTRE": (40, 30), "HOLE_RADIUS": 5, "FULL_SHAPE": (53, 55), "MAX_ERROR": 0.05},
    filters: {"SHAPE": (37, 53), "FULL_SIDE": 301, "SIDES": (13,), "BOXES": (7,)},
    jpeg: {"FULL_SHAPE": (68, 531)},
    voxels: {"SIZE": (64, 40), "FULL_LINES": 60, "FULL_RADIUS": 20},
    haar: {"FULL_DIGITS": 20, "COMPARED": 3, "GUESS": 1000},
}


@contextmanager
def small():
    with ExitStack() as stack:
        for job, sizes in SMALL.items():
            stack.enter_context(mock.patch.multiple(job, **sizes))
        yield
