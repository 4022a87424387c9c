"""OpenVDB's maps from indices to the world."""

import numpy as np

from surefoot.runtime.errors import InputError
from surefoot.voxels import fields
from surefoot.voxels.transforms import Transform

_SCALES = ("ScaleMap", "UniformScaleMap")
_SCALES_AND_SHIFTS = ("ScaleTranslateMap", "UniformScaleTranslateMap")
_LEAST_VOLUME = 3e-15  # OpenVDB takes an affine map with a smaller determinant for singular.


def read(cursor: fields.Cursor, grid_name: str) -> Transform:
    kind, matrix = cursor.text(), np.eye(4)
    if kind in ("AffineMap", "UnitaryMap"):
        return Transform(cursor.array("<f8", 16).reshape(4, 4).T[:3])  # OpenVDB's vectors are rows.
    if kind not in ("TranslationMap", *_SCALES, *_SCALES_AND_SHIFTS):
        raise InputError(
            f"grid {grid_name!r} has a transform of the type {kind[:40]!r}, and only linear ones can be read; "
            "resample it to a linear one"
        )
    if kind not in _SCALES:
        matrix[:3, 3] = cursor.array("<f8", 3)
    if kind != "TranslationMap":
        matrix[:3, :3] = np.diag(cursor.array("<f8", 15)[:3])  # The other twelve follow from these.
    return Transform(matrix)


def encoded(transform: Transform) -> bytes:
    """As the simplest map that is exact, since OpenVDB's level-set tools ask for a uniform one."""
    if not transform.upright:
        if (volume := abs(np.linalg.det(transform.linear))) < _LEAST_VOLUME:
            raise InputError(
                f"a grid's voxels are not upright and have the volume {volume:.3g}, but OpenVDB opens no file with one "
                f"under {_LEAST_VOLUME}: give the transform in a smaller unit, or write .nvdb"
            )
        return fields.block("AffineMap") + transform.matrix.T.tobytes()
    scale, shifted = transform.linear.diagonal(), transform.origin.any()
    kind = (_SCALES_AND_SHIFTS if shifted else _SCALES)[len(set(scale)) == 1]
    rows = [transform.origin] if shifted else []
    return fields.block(kind) + np.array([*rows, scale, abs(scale), 1 / scale, 1 / scale**2, 0.5 / scale]).tobytes()
