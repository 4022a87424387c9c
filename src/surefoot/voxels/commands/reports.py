"""Rows of a report."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from surefoot.voxels.grid import Grid

WORLD_DIGITS = 10  # for millimetres in map coordinates

Row: TypeAlias = tuple[str, str]  # a label, and its text
Tell: TypeAlias = Callable[[Row], None]


def numbers(values: Any, digits: int = 7) -> str:
    """One number or three; by default with the digits that float32 has."""
    told = [str(each) if isinstance(each, int) else f"{each + 0:.{digits}g}" for each in np.ravel(values).tolist()]
    return told[0] if len(told) == 1 else f"({', '.join(told)})"


def with_unit(text: str, unit: Any, power: str = "") -> str:
    return f"{text} {unit}{power}" if unit else text


def outline(grid: Grid) -> Iterator[Row]:
    """What can be told without reading the values."""
    transform = grid.transform
    yield "Name", grid.name or "(none)"
    yield "Channels", ", ".join(f"{name} ({channel.type_name})" for name, channel in grid.channels.items())
    yield "Active voxels", f"{grid.active_count:,}"
    yield "Box", " to ".join(map(numbers, grid.bounds)) if grid.bounds else "empty"
    sizes = {numbers(size) for size in transform.voxel_size}
    size = sizes.pop() if len(sizes) == 1 else numbers(transform.voxel_size)
    yield "Voxel size", with_unit(size, grid.metadata.get("unit"))
    if not transform.upright or transform.linear.diagonal().min() < 0:
        yield "Axes", ", ".join(f"{axis} {numbers(step)}" for axis, step in zip("xyz", transform.linear.T, strict=True))
