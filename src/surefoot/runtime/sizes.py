"""Counts as people write them."""

import re
from numbers import Integral

from surefoot.runtime.errors import InputError

KiB, MiB, GiB = 2**10, 2**20, 2**30

_SIZE = re.compile(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?)b|b)?\s*", re.IGNORECASE)


def parse_bytes(size: int | str) -> int:
    """Turn ``1000``, ``"64MiB"`` or ``"1.5 GB"`` into a count of bytes."""
    count = 0
    if isinstance(size, Integral) and not isinstance(size, bool):
        count = int(size)
    elif isinstance(size, str) and (match := _SIZE.fullmatch(size)):
        number, prefix, binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        count = int(float(number) * (1024 if binary else 1000) ** power)
    if count <= 0:
        raise InputError(f"memory is {size!r}: give a positive number of bytes, or a size such as '64MiB' or '2GB'")
    return count


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('x') else 's'}"


def format_bytes(count: float) -> str:
    for unit, size in (("GiB", GiB), ("MiB", MiB), ("KiB", KiB)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count:.0f} bytes"
