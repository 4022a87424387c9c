"""What a file's header tells of its pixels."""

from typing import NamedTuple

import numpy as np

from surefoot.runtime.errors import InputError


class Layout(NamedTuple):
    """Of one slice of a volume."""

    shape: tuple[int, ...]
    dtype: np.dtype
    scratch_bytes: int  # to read a window of it
    whole: bool  # whether a window costs as much as all of it

    def check(self, first: "Layout", name: str) -> None:
        if (self.shape, self.dtype) != (first.shape, first.dtype):
            raise InputError(
                f"{name} is {self.dtype} of shape {self.shape}, but the first slice is {first.dtype} of shape "
                f"{first.shape}; export all slices alike"
            )

    def join(self, other: "Layout", name: str) -> "Layout":
        """What holds for both this slice and another."""
        other.check(self, name)
        return self._replace(
            scratch_bytes=max(self.scratch_bytes, other.scratch_bytes), whole=self.whole or other.whole
        )
