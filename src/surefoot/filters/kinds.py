"""The types of pixel: which are computed as they are, and what stands in for the others."""

import math
import sys
from typing import Any

import numpy as np

from surefoot.filters.steps import Type
from surefoot.runtime import checks
from surefoot.runtime.errors import InputError

UINT8, UINT16, INT16, FLOAT32, FLOAT64 = NATIVE = tuple(map(np.dtype, ("u1", "u2", "i2", "f4", "f8")))

# Each kind of pixel, by name, and the native type that holds all of its values.
HOLDERS: dict[str, Type] = {native.name: native for native in NATIVE} | {
    "bool": UINT8,
    "int8": INT16,
    "int32": FLOAT64,
    "uint32": FLOAT64,
    "float16": FLOAT32,
    "bfloat16": FLOAT32,
}


def name_of(dtype: Any) -> str:
    """Of a NumPy or PyTorch type, or of what `np.dtype` takes for one."""
    if isinstance(dtype, str) and dtype in HOLDERS:
        return dtype
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    try:
        return np.dtype(dtype).name
    except (TypeError, ValueError):
        return repr(dtype)


def check(what: str, dtype: Any) -> str:
    kind = name_of(dtype)
    if kind not in HOLDERS:
        cure = "int32 or float64, if that holds its values" if kind.endswith("int64") else ", ".join(HOLDERS)
        raise InputError(f"{what} is {kind}, which cannot be filtered without loss: use {cure}")
    return kind


def storage(kind: str) -> Type:
    """NumPy has no bfloat16, so its bits travel as uint16."""
    return UINT16 if kind == "bfloat16" else np.dtype(kind)


def as_bits(array: Any) -> Any:
    """Any library's bfloat16 array as uint16."""
    return array.view(sys.modules["torch"].uint16 if type(array.dtype).__module__ == "torch" else np.uint16)


def bfloat16_of(array: Any) -> Any:
    """The type, as the array's library has it."""
    if type(array.dtype).__module__ == "torch":
        return sys.modules["torch"].bfloat16
    if "ml_dtypes" not in sys.modules:
        raise InputError("dtype is bfloat16, which NumPy lacks: import ml_dtypes, or use float32")
    return np.dtype("bfloat16")


def is_float(kind: str) -> bool:
    return "float" in kind


def limits(kind: str | Type) -> tuple[float, float]:
    if is_float(name := str(kind)):
        return -math.inf, math.inf
    return (0, 1) if name == "bool" else (int(np.iinfo(name).min), int(np.iinfo(name).max))


def border_value(value: Any, kind: str) -> float:
    """The value of a constant border, as a pixel of `kind` holds it."""
    value = int(value) if isinstance(value, bool | np.bool_) else value
    if not is_float(kind):
        low, high = limits(kind)
        return checks.integer(f"value, for {kind},", value, int(low), int(high))
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        return float(value)
    most = float(np.finfo(HOLDERS[kind]).max)
    return float(HOLDERS[kind].type(checks.number("value", value, -most, most))) + 0.0  # never -0.0
