"""Taking the specimen's rotation and translation out of its displacements."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, overload

import numpy as np

from surefoot.dic.field import Field
from surefoot.dic.sequences.series import Series
from surefoot.runtime import boxes
from surefoot.runtime.arrays import HostArray, to_numpy
from surefoot.runtime.boxes import Box
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError

_VECTORS = (("u", "v"), ("ux", "vx"), ("uy", "vy"))


@overload
def remove_rigid_motion(result: Field) -> Field: ...
@overload
def remove_rigid_motion(result: Series) -> Series: ...
def remove_rigid_motion(result: Field | Series) -> Field | Series:
    """Show displacements as seen by someone who moves and turns with the specimen.

    The rotation and translation that fit a frame's valid points best, by least squares, are undone. That is exact at
    any angle. Gradients turn too; strain and distances stay as they were.

    Parameters
    ----------
    result : Field or Series

    Returns
    -------
    Field or Series
        In pixels, as `result` is. A series works out each frame when it is first read.
    """
    if isinstance(result, Series):
        return Series(result.header, _Steadied(result))
    if not isinstance(result, Field):
        raise InputError(f"result is a {type(result).__name__}: give a Field or a Series")
    place = _joined(result.x, result.y)
    vectors = {pair: _joined(*(getattr(result, name) for name in pair)) for pair in _VECTORS}
    motion = _Motion.of(place, np.where(to_numpy(result.valid), vectors["u", "v"], np.nan))
    changed: dict[str, Any] = {}
    with open_call(result.u) as call:
        for pair, vector in vectors.items():
            changed |= zip(pair, map(call.give, call.place(motion.undo(pair, vector, place))), strict=True)
    return replace(result, **changed)


def _joined(x: Any, y: Any) -> HostArray:
    """Vectors as complex numbers, which a product turns."""
    return to_numpy(x).astype(np.float64) + 1j * to_numpy(y).astype(np.float64)


class _Motion(NamedTuple):
    centre: complex
    shift: complex
    back: complex  # the rotation that undoes the specimen's

    @classmethod
    def of(cls, place: HostArray, displacement: HostArray) -> "_Motion":
        valid = np.isfinite(displacement)
        if not valid.any():
            return cls(0, 0, 1)
        place, displacement = place[valid], displacement[valid]
        centre, shift = place.mean(), displacement.mean()
        arm = place - centre
        return cls(centre, shift, np.exp(-1j * np.angle((arm.conj() * (arm + displacement - shift)).sum())))

    def undo(self, pair: tuple[str, str], vector: HostArray, place: HostArray) -> HostArray:
        """The pair's two arrays, stacked."""
        if pair == ("u", "v"):
            turned = self.back * (vector - self.shift) + (self.back - 1) * (place - self.centre)
        else:
            turned = self.back * vector + (self.back - 1) * (1 if pair == ("ux", "vx") else 1j)
        return np.array([turned.real, turned.imag], np.float32)


class _Steadied:
    """The storage of a series, less each frame's rigid motion."""

    def __init__(self, series: Series) -> None:
        self._storage, self.notes = series.storage, series.storage.notes
        self._place = _joined(series.x, series.y)
        self._motions: dict[int, _Motion] = {}

    def read(self, names: Sequence[str], indices: Sequence[int], box: Box) -> dict[str, HostArray]:
        pairs = [pair for pair in _VECTORS if set(pair) & set(names)]
        arrays = self._storage.read(list({*names, *(name for pair in pairs for name in pair)}), indices, box)
        for pair in pairs:
            for index, x, y in zip(indices, arrays[pair[0]], arrays[pair[1]], strict=True):
                x[...], y[...] = self._motion(index).undo(pair, _joined(x, y), self._place[box])
        return {name: arrays[name] for name in names}

    def _motion(self, index: int) -> _Motion:
        if index not in self._motions:
            found = self._storage.read(("u", "v"), [index], boxes.whole(self._place.shape))
            self._motions[index] = _Motion.of(self._place, _joined(found["u"][0], found["v"][0]))
        return self._motions[index]
