"""What is to be made of a file: the contract between decoding's public functions and the devices."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from surefoot.jpeg.parsing import Jpeg
from surefoot.runtime.arrays import Array
from surefoot.runtime.errors import InputError

STAGE = "decoding JPEG"
# By EXIF orientation: the steps along an upright picture's rows and columns that retrace the stored ones.
_STEPS = {1: (1, 1), 2: (1, -1), 3: (-1, -1), 4: (-1, 1), 5: (1, 1), 6: (1, -1), 7: (-1, -1), 8: (-1, 1)}


class Order(NamedTuple):
    jpeg: Jpeg
    mode: str | None
    orientation: int

    @property
    def pixels(self) -> int:
        return self.jpeg.frame.width * self.jpeg.frame.height

    @property
    def grey(self) -> bool:
        return (self.mode or self.jpeg.frame.colors) == "grey"

    @property
    def transposed(self) -> bool:
        return self.orientation >= 5

    @property
    def steps(self) -> tuple[int, int]:
        return _STEPS[self.orientation]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the result."""
        frame = self.jpeg.frame
        sides = (frame.width, frame.height) if self.transposed else (frame.height, frame.width)
        return sides if self.grey else (*sides, 3)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint16 if self.jpeg.frame.precision > 8 and not self.mode else np.uint8)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def as_stored(self, result: Array) -> Array:
        """The view of a result through which writing the stored picture sets it upright."""
        if self.orientation == 1:
            return result
        flipped = result[:: self.steps[0], :: self.steps[1]]
        return flipped.transpose(1, 0, *range(2, result.ndim)) if self.transposed else flipped


@contextmanager
def blaming(index: int, numbered: bool) -> Iterator[None]:
    """Begin a bad file's error with its index, if it is one of a batch."""
    try:
        yield
    except InputError as error:
        if numbered:
            raise InputError(f"datas[{index}]: {error}") from error
        raise
