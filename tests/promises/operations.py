"""Every public operation, with a small input. The tests beside this file hold each row to the promises."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.runtime import toys


@dataclass(frozen=True)
class Operation:
    """One row. Arguments and results are arrays, or tuples, lists, dicts and dataclasses of them."""

    name: str
    run: Callable
    arguments: Callable[[], tuple]  # makes them, seeded; each array among them is put through every layout
    budget: str  # on every device, enough for the smallest piece, but less than the whole job takes
    refuses_empty: bool = False  # arrays with no rows are an InputError, instead of giving empty results
    results_stay_on_gpu: bool = True  # when the arguments are there


def noise(shape, dtype):
    return (255 * np.random.default_rng(0).random(shape)).astype(dtype)


OPERATIONS = [
    Operation("window_sum", toys.window_sum, lambda: (noise((67, 101), np.float32),), "40KiB"),
    Operation("running_sum", toys.running_sum, lambda: (noise((67, 101), np.uint16),), "40KiB"),
    Operation("find_bright", toys.find_bright, lambda: (noise((131, 201), np.uint8),), "32KiB"),
]
