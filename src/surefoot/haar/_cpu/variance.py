"""What a window's feature values are multiplied by."""

import numpy as np

from surefoot.haar import models
from surefoot.runtime import jit
from surefoot.runtime.simd.rows import Row, cast, select, sqrt, view


@jit.helper
def scales_of(sums: Row, squares: Row, width: int, height: int) -> Row:
    """1 / (standard deviation × area), or 0 for flat windows. The int32 sums are those of windows less their rims."""
    area, total = (width - 2) * (height - 2), cast(sums, np.float64)
    spread = cast(view(squares, np.uint32), np.float64) * area - total * total
    scales = cast(1 / sqrt(select(spread > 0, spread, 1)), np.float32)
    return select(cast(scales, np.float64) * area < models.FLAT, scales, 0)
