"""What the fast kernels are told about their source and target."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from surefoot.filters import steps
from surefoot.filters._gpu.planes import bits, key_flip
from surefoot.filters.layouts import Layout
from surefoot.filters.steps import Place, Step
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.kernels import Kernel, Launch, packed, structure

CONSTANTS = {border.upper(): at for at, border in enumerate(steps.BORDERS)} | {"MEAN_SHIFT": steps.MEAN_SHIFT}


class Job(NamedTuple):
    """A step in the plane, between a source and a target of the same depth."""

    step: Step
    source: Layout
    target: Layout
    place: Place

    @property
    def channels(self) -> int:
        return self.source.shape[4]

    @property
    def flip(self) -> int:
        return self._repeated(key_flip(self.step))

    def launch(self, kernel: Kernel, variant: str, tile: tuple[int, int], *arguments: Any) -> Launch | None:
        """A block for each `tile` of rows and elements. None if the kernel lacks the variant."""
        if variant not in kernel.variants:
            return None
        step, (batch, depth, rows, columns, channels) = self.step, self.target.shape
        across = math.ceil(columns * channels / tile[1])
        in_plane = across * math.ceil(rows / tile[0])
        top, left = (self.place.corner[axis] - step.anchor[axis] for axis in (1, 2))
        frame = structure(
            "q" * 6 + "I" + "i" * 13 + "I",
            *self.source.strides,
            *self.target.strides,
            self._repeated(bits(step.value, step.source)),
            *(steps.BORDERS.index(step.border), channels, depth),
            *self.source.shape[2:4],
            *(rows, columns * channels, top, left * channels),
            *(*tile, across, in_plane, (2**32 - 1) // across),
        )
        return Launch(kernel, variant, batch * depth * in_plane, int(kernel.constants["THREADS"]), (frame, *arguments))

    def _repeated(self, pattern: int) -> int:
        return pattern * ((2**32 - 1) // (2 ** (8 * self.step.source.itemsize) - 1))


def variants(*choices: Sequence[Any]) -> tuple[str, ...]:
    return tuple(", ".join(map(str, variant)) for variant in itertools.product(*choices))


def taps(weights: HostArray, count: int, *, scale: float = 1, flip: int = 0) -> HostArray:
    """A kernel's ``Taps``."""
    padded = np.pad(weights, (0, count - len(weights))).astype(np.float32 if weights.dtype.kind == "f" else np.uint32)
    return packed(structure("fI", scale, flip), padded)
