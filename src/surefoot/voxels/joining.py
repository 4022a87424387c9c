"""The union and the intersection of grids."""

from dataclasses import replace

from surefoot.runtime import checks
from surefoot.voxels import blending, cells, channels, pruning, tasks
from surefoot.voxels.arithmetic import OPS, as_plain_values, check_names, check_transforms, result_type
from surefoot.voxels.blending import Recipe
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.placement import working_on
from surefoot.voxels.tasks import Op, Rule
from surefoot.voxels.topology import hull

OVERLAPS = {"first": Op.FIRST, "second": Op.SECOND, **OPS}


def union(first: Grid, second: Grid, *, overlap: str | None = None) -> Grid:
    """The voxels that are active in either grid, each with the value of the grid in which it is.

    Two level sets, or two scans with one threshold, give the union of their solids, unless `overlap` is given.

    Parameters
    ----------
    first, second : Grid
        With the same transform, and the same channels or one each.
    overlap : "maximum" (the default), "first", "second", or any `op` of `combine`
        The value where both are active, or neither.

    Examples
    --------
    >>> import surefoot as sf
    >>> left, right = sf.voxels.from_dense([[[1.0, 2.0, 0.0]]]), sf.voxels.from_dense([[[0.0, 5.0, -3.0]]])
    >>> sf.voxels.union(left, right).to_dense().tolist()
    [[[1.0, 5.0, -3.0]]]
    """
    return _joined(first, second, overlap, both=False)


def intersection(first: Grid, second: Grid, *, overlap: str | None = None) -> Grid:
    """The voxels that are active in both grids. All others become background.

    Two level sets, or two scans with one threshold, give the intersection of their solids, unless `overlap` is given.

    Parameters
    ----------
    first, second : Grid
        With the same transform, and the same channels or one each.
    overlap : "minimum" (the default), "first", "second", or any `op` of `combine`
        The value where both are active. It also makes the background from theirs. "first" masks one grid by another.

    Examples
    --------
    >>> import surefoot as sf
    >>> left, right = sf.voxels.from_dense([[[1.0, 2.0, 0.0]]]), sf.voxels.from_dense([[[0.0, 5.0, -3.0]]])
    >>> sf.voxels.intersection(left, right).to_dense().tolist()
    [[[0.0, 2.0, 0.0]]]
    """
    return _joined(first, second, overlap, both=True)


def _joined(first: Grid, second: Grid, overlap: str | None, *, both: bool) -> Grid:
    check_transforms(check_grid("first", first), check_grid("second", second))
    single = len(first.channels) == len(second.channels) == 1
    masking = both and overlap == "first"  # The second's values then have no say.
    if not single and not masking:
        check_names(first, second)
    level_sets = first.kind == second.kind == "level_set"
    solids = overlap is None and (level_sets or (first.threshold is not None and first.threshold == second.threshold))
    usual = Op.MINIMUM if both != (solids and level_sets) else Op.MAXIMUM
    op = usual if overlap is None else OVERLAPS[checks.choice("overlap", overlap, OVERLAPS)]
    recipes: dict[str, Recipe] = {}
    for name, a in first.channels.items():
        b = channels.constant(a.background) if masking else second.channel(None if single else name)
        if solids and not recipes:
            rule = Rule((op, op, op, op), 0, follows=True)
        elif solids:
            op, rule = Op.FIRST, Rule((Op.FIRST, Op.FIRST, Op.SECOND, Op.FIRST), 0)
        elif both:
            rule = Rule((Op.BACKGROUND, Op.BACKGROUND, Op.BACKGROUND, op), tasks.WHERE_BOTH)
        else:
            rule = Rule((op, Op.FIRST, Op.SECOND, op), tasks.WHERE_EITHER)
        recipes[name] = Recipe(rule, a, b, blending.background_of(op, a, b, result_type(op, a, b)))
    keys = cells.distinct(first.topology.host_keys, second.topology.host_keys)
    for topology in (first.topology, second.topology) if both and not solids else ():
        keys = keys[(cells.positions(topology.host_keys, keys) >= 0) | topology.host_tiles.active_at(keys)]
    with working_on(first, second) as call:
        result = blending.blend(call, "joining", first, second.topology, recipes, keys)
        result = pruning.prune_in(call, result) if both or solids else result
    return (
        replace(result, extent=hull(first.extent, second.extent)) if solids else as_plain_values(result, first, second)
    )
