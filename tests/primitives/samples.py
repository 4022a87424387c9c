"""Seeded arrays that reach the corners of each type."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(f"f{size}") for size in (2, 4, 8)]
TYPES = [np.dtype(bool), *INTEGERS, *FLOATS]

seeds = st.integers(0, 2**32)
quick = settings(
    max_examples=15, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)


def any_bits(shape, dtype, seed=0):
    """Floats include NaNs of both signs, infinities, denormals and both zeros."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return random.random(shape) < 0.5
    values = random.integers(0, 256**dtype.itemsize, shape, f"u{dtype.itemsize}").view(dtype)
    if dtype.kind == "f":
        tiny = np.finfo(dtype).smallest_subnormal
        corners = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, tiny, -tiny]
    else:
        corners = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0]
    return np.where(random.random(shape) < 0.1, random.choice(np.array(corners, dtype), shape), values)


def summable(shape, dtype, seed=0):
    """Floats are multiples of 1/8, whose sums are exact in any order."""
    if np.dtype(dtype).kind == "f":
        return (np.random.default_rng(seed).integers(-1000, 1000, shape) / 8).astype(dtype)
    return any_bits(shape, dtype, seed)


def wide(dtype):
    return np.float64 if np.dtype(dtype).kind == "f" else np.uint64 if dtype == np.uint64 else np.int64
