"""CUDA kernels: their source, their variants and their arguments."""

import re
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from surefoot.runtime.arrays import Array, HostArray

PACKAGE = Path(__file__).parent.parent
OPTIONS = ("--std=c++17",)

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_VIEW = struct.Struct("Qqii")


@dataclass(frozen=True, eq=False)
class Kernel:
    """A ``__global__`` function. Declare it at the top level of a module, where CI finds it and compiles it."""

    file: Path
    name: str
    variants: Sequence[str] = ("",)  # every list of template arguments that is launched, such as "2, 3"
    constants: Mapping[str, int | float] = field(default_factory=dict)  # shared with Python: int or float in C++

    def expression(self, variant: str) -> str:
        if variant not in self.variants:
            raise LookupError(f"{self.name}<{variant}> is not among the kernel's variants")
        return f"{self.name}<{variant}>" if variant else self.name

    @cached_property
    def source(self) -> str:
        """The whole text, headers inlined: CuPy's cache would not notice a change to an included file."""
        constants = [
            f"constexpr int {name} = {int(value)};\n"
            if isinstance(value, Integral)
            else f"constexpr float {name} = {value};\n"
            for name, value in self.constants.items()
        ]
        return "".join(f"[[maybe_unused]] {line}" for line in constants) + _inlined(self.file, set())


class Launch(NamedTuple):
    """A launch that is worked out but for its first two arguments, the addresses of its source and its target."""

    kernel: Kernel
    variant: str
    blocks: int
    block: int
    arguments: tuple[Any, ...]


def _inlined(file: Path, seen: set[Path]) -> str:
    """Headers are named from the package's root, and included once."""
    if file in seen:
        return ""
    seen.add(file)
    text = file.read_text(encoding="utf-8")

    def expand(match: re.Match[str]) -> str:
        next_line = text.count("\n", 0, match.start()) + 2
        return f'{_inlined(PACKAGE / match[1], seen)}\n#line {next_line} "{file.name}"'

    return f'#line 1 "{file.name}"\n{_INCLUDE.sub(expand, text)}'


def structure(codes: str, *members: float) -> HostArray:
    """A kernel's ``struct`` argument, from one NumPy type code per member: "i" is ``int``, and "f" ``float``."""
    return packed(np.array([members], _layout(codes)))


def packed(*parts: HostArray | bytes) -> HostArray:
    """A kernel's ``struct`` argument that is these arrays' bytes. It has no fields, which would slow every launch."""
    data = b"".join([part if isinstance(part, bytes) else part.tobytes() for part in parts])
    return np.frombuffer(data, _blob(len(data)))


@cache
def _blob(count: int) -> np.dtype[np.void]:
    return np.dtype((np.void, count))


@cache
def _layout(codes: str) -> np.dtype[np.void]:
    return np.dtype([(f"member{at}", code) for at, code in enumerate(codes)], align=True)


def view(array: Array) -> HostArray:
    """A contiguous device array as a kernel's ``View<T>``. Axes after the second make up one ``T``."""
    rows, columns = array.shape[:2]
    return np.frombuffer(_VIEW.pack(array.data.ptr, columns, rows, columns), _blob(_VIEW.size))
