"""Arithmetic on channels."""

from dataclasses import replace
from typing import Any

from surefoot.runtime import checks
from surefoot.runtime.errors import InputError
from surefoot.voxels import blending, cells, channels, tasks
from surefoot.voxels.blending import NOWHERE, Recipe
from surefoot.voxels.channels import FLOAT32, INT32, Channel, DType
from surefoot.voxels.grid import Grid, check_grid, check_name
from surefoot.voxels.placement import working_on
from surefoot.voxels.tasks import Op
from surefoot.voxels.topology import hull

OPS = {op.name.lower(): op for op in Op if Op.ADD <= op <= Op.MAXIMUM}


def combine(first: Any, second: Any, op: str) -> Grid:
    """Arithmetic at every voxel, active or not. ``+``, ``-``, ``*`` and ``/`` on grids call this.

    Parameters
    ----------
    first, second : Grid, number, or three numbers
        At least one is a grid. Two grids have the same transform. They have the same channels, or one has just one.
    op : "add", "subtract", "multiply", "divide", "minimum" or "maximum"

    Returns
    -------
    Grid
        Active where either is. Two int32 give int32, which is clipped and never wraps, except that they divide to
        float32. float16 stays so with numbers and with itself. All else is float32.

    Examples
    --------
    >>> import surefoot as sf
    >>> grid = sf.voxels.from_dense([[[1.0, 5.0]]])
    >>> sf.voxels.combine(2 * grid, 4, "minimum").to_dense().tolist()
    [[[2.0, 4.0]]]
    """
    code = OPS[checks.choice("op", op, OPS)]
    grids = [given for given in (first, second) if isinstance(given, Grid)] or [check_grid("first", first)]
    check_transforms(grids[0], grids[-1])
    widest = max(grids, key=lambda grid: len(grid.channels))
    if min(len(grid.channels) for grid in grids) > 1:
        check_names(grids[0], grids[-1])
    recipes = {}
    for name in widest.channels:
        held = [grid.channel(name if len(grid.channels) > 1 else None) for grid in grids]
        a = held[0] if isinstance(first, Grid) else _number("first", first, held[0])
        b = held[-1] if isinstance(second, Grid) else _number("second", second, held[0])
        halves = all(channel.dtype == channels.FLOAT16 for channel in held) and not (a.item or b.item)
        dtype = channels.FLOAT16 if halves else result_type(code, a, b)
        recipes[name] = Recipe(
            tasks.everywhere(code, tasks.WHERE_EITHER), a, b, blending.background_of(code, a, b, dtype)
        )
    with working_on(*grids) as call:
        other = second.topology if isinstance(second, Grid) else NOWHERE
        result = blending.blend(call, op, grids[0], other, recipes)
    return as_plain_values(result, *grids)


def absolute(grid: Grid) -> Grid:
    recipes = {
        name: Recipe(tasks.everywhere(Op.ABSOLUTE), own, own, blending.background_of(Op.ABSOLUTE, own, own, own.dtype))
        for name, own in grid.channels.items()
    }
    with working_on(grid) as call:
        return as_plain_values(blending.blend(call, "absolute", grid, grid.topology, recipes), grid)


def astype(grid: Grid, dtype: Any) -> Grid:
    recipes = {name: blending.unchanged(channel) for name, channel in grid.channels.items()}
    for name, channel in grid.channels.items():
        if (wanted := channels.chosen_type(f"the new type of channel {name!r}", dtype, channel.item)) != channel.dtype:
            recipes[name] = recipes[name]._replace(
                background=blending.background_of(Op.FIRST, channel, channel, wanted)
            )
    with working_on(grid) as call:
        return blending.blend(call, "converting", grid, NOWHERE, recipes)


def with_channel(grid: Grid, name: str, source: Any) -> Grid:
    check_name(name)
    if isinstance(source, Channel):
        return replace(grid, channels={**grid.channels, name: source})
    if getattr(source, "ndim", 0) > 1:
        raise InputError(f"source is an array of shape {source.shape}: give Channel(leaves, tiles, background)")
    if isinstance(source, Grid):
        check_transforms(grid, source)
        grids, other, new = [grid, source], source.topology, source.channel()
    else:
        grids, other, new = [grid], NOWHERE, _number("source", source, None)
    if other is grid.topology:
        result = replace(grid, channels={**grid.channels, name: new})
    else:
        recipes = {own: blending.unchanged(channel) for own, channel in grid.channels.items()}
        recipes[name] = Recipe(tasks.everywhere(Op.SECOND), channels.constant(new.background), new, new.background)
        with working_on(*grids) as call:
            result = blending.blend(call, "adding a channel", grid, other, recipes)
    if name != next(iter(grid.channels)):
        return result
    return replace(result, kind=getattr(source, "kind", "unknown"), threshold=getattr(source, "threshold", None))


def _number(name: str, given: Any, beside: Channel | None) -> Channel:
    number = cells.host_values(name, given)
    if number.dtype.kind not in "biuf" or number.shape not in ((), (3,)):
        raise InputError(f"{name} is of type {type(given).__name__}, {number.shape}: give a Grid, a number or three")
    whole = number.dtype.kind != "f" and not number.shape and beside is not None and beside.dtype == INT32
    return channels.constant(channels.value_of(name, number, INT32 if whole else FLOAT32, number.shape))


def result_type(op: Op, first: Channel, second: Channel) -> DType:
    return first.dtype if first.dtype == second.dtype and (op, first.dtype) != (Op.DIVIDE, INT32) else FLOAT32


def as_plain_values(result: Grid, *sources: Grid) -> Grid:
    """Changed values are no distances any more, and have lost their threshold."""
    kinds = {source.kind for source in sources}
    kind = kinds.pop() if kinds in ({"fog"}, {"staggered"}) else "unknown"
    return replace(result, kind=kind, threshold=None, extent=hull(*(source.extent for source in sources)))


def check_transforms(first: Grid, second: Grid) -> None:
    if not first.transform.agrees_with(second.transform):
        raise InputError(
            f"one grid has {first.transform} and the other {second.transform}: "
            "bring one to the other's voxels with resample(grid, transform=other.transform)"
        )


def check_names(first: Grid, second: Grid) -> None:
    if set(first.channels) != set(second.channels):
        raise InputError(
            f"one grid has the channels {list(first.channels)} and the other {list(second.channels)}: "
            "pick the same from both, as grid[name] does"
        )
