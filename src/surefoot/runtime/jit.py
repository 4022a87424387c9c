"""CPU kernels, compiled by Numba on first use and cached."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is serial and frees the GIL: `Call.spread` gives it the cores.

    Numba's cache notices edits only to the function's own file. So the cached name includes a digest of the files
    beside it, and of our modules that its file imports by name.
    """
    imported = [value for value in function.__globals__.values() if isinstance(value, ModuleType)]
    files = {Path(str(module.__file__)) for module in imported if module.__name__.startswith("surefoot.")}
    files.update(Path(function.__code__.co_filename).parent.glob("*.py"))
    function.__qualname__ += "_" + _digest(frozenset(files))
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and so spares them all reference counting."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, **options)(function))


@cache
def _digest(files: frozenset[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:12]
