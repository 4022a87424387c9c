"""The union, the intersection and the difference of grids."""

import math
from dataclasses import replace

from surefoot.runtime import checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.errors import InputError
from surefoot.voxels import blending, channels, solids, tasks
from surefoot.voxels.arithmetic import OPS, as_plain_values, check_names, check_transforms, result_type
from surefoot.voxels.blending import Recipe
from surefoot.voxels.grid import Grid, check_grid
from surefoot.voxels.surfaces import has_surface
from surefoot.voxels.tasks import Op, Rule
from surefoot.voxels.topology import hull

OVERLAPS = {"first": Op.FIRST, "second": Op.SECOND, **OPS}


def union(first: Grid, second: Grid, *, overlap: str | None = None) -> Grid:
    """The voxels that are active in either grid, each with the value of the grid in which it is.

    Two level sets, or two scans with one threshold, give the union of their solids, unless `overlap` is given. An
    `empty` grid then adds nothing to one.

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
        The value where both are active. It also makes the background from theirs. "first" masks one grid by another:
        within the second's active voxels the first keeps all its values, and so a scan keeps its surface.

    Examples
    --------
    >>> import surefoot as sf
    >>> left, right = sf.voxels.from_dense([[[1.0, 2.0, 0.0]]]), sf.voxels.from_dense([[[0.0, 5.0, -3.0]]])
    >>> sf.voxels.intersection(left, right).to_dense().tolist()
    [[[0.0, 2.0, 0.0]]]
    """
    return _joined(first, second, overlap, both=True)


def difference(first: Grid, second: Grid) -> Grid:
    """The first grid, less the second.

    Two level sets, or two scans with one threshold, give the first's solid with the second's cut out of it. Of other
    grids, the voxels that are active in the second become background.

    Parameters
    ----------
    first, second : Grid
        With the same transform. The result has the first's channels and kind.

    Examples
    --------
    >>> import surefoot as sf
    >>> left, right = sf.voxels.from_dense([[[1.0, 2.0, 0.0]]]), sf.voxels.from_dense([[[0.0, 5.0, -3.0]]])
    >>> sf.voxels.difference(left, right).to_dense().tolist()
    [[[1.0, 0.0, 0.0]]]
    """
    check_transforms(check_grid("first", first), check_grid("second", second))
    if _is_nothing(first) or _is_nothing(second):
        return first
    if first.kind == second.kind == "level_set":
        others = {name: blending.unchanged(channel) for name, channel in list(first.channels.items())[1:]}
        return solids.of_level_sets(first, second, Op.CUT, others)
    if "level_set" in (first.kind, second.kind):
        raise InputError("only one of the two grids is a level set: make its solid a set of voxels, by to_fog(grid)")
    if _share_a_threshold(first, second):
        return solids.scan_without(first, second)
    rule = Rule((Op.FIRST, Op.FIRST, Op.BACKGROUND, Op.BACKGROUND), tasks.WHERE_ONLY_FIRST)
    recipes = {name: blending.unchanged(channel)._replace(rule=rule) for name, channel in first.channels.items()}
    return solids.blended(first, second, recipes)


def _joined(first: Grid, second: Grid, overlap: str | None, *, both: bool) -> Grid:
    check_transforms(check_grid("first", first), check_grid("second", second))
    single = len(first.channels) == len(second.channels) == 1
    masking = both and overlap == "first"  # The second's values then have no say.
    if not single and not masking:
        check_names(first, second)
    for solid, other in ((first, second), (second, first)) if overlap is None and not both else ():
        if has_surface(solid) and _is_nothing(other):
            return solid
    level_sets = first.kind == second.kind == "level_set"
    if overlap is None and not level_sets and "level_set" in (first.kind, second.kind):
        raise InputError("only one of the two grids is a level set: say by overlap= which values win, such as 'first'")
    as_solids = overlap is None and (level_sets or _share_a_threshold(first, second))
    usual = Op.MINIMUM if both != (as_solids and level_sets) else Op.MAXIMUM
    op = usual if overlap is None else OVERLAPS[checks.choice("overlap", overlap, OVERLAPS)]
    recipes: dict[str, Recipe] = {}
    for name, a in first.channels.items():
        b = channels.constant(a.background) if masking else second.channel(None if single else name)
        if as_solids and not recipes:
            rule = Rule((op, op, op, op), 0, follows=True)
        elif as_solids:
            op, rule = Op.FIRST, Rule((Op.FIRST, Op.FIRST, Op.SECOND, Op.FIRST), 0)
        elif masking:
            rule = Rule((Op.BACKGROUND, Op.BACKGROUND, Op.FIRST, Op.FIRST), tasks.WHERE_BOTH)
        elif both:
            rule = Rule((Op.BACKGROUND, Op.BACKGROUND, Op.BACKGROUND, op), tasks.WHERE_BOTH)
        else:
            rule = Rule((op, Op.FIRST, Op.SECOND, op), tasks.WHERE_EITHER)
        recipes[name] = Recipe(rule, a, b, blending.background_of(op, a, b, result_type(op, a, b)))
    if as_solids and level_sets:
        result = solids.of_level_sets(first, second, usual, dict(list(recipes.items())[1:]))
    else:
        keys = _shared_leaves(first, second, masking) if both and not as_solids else None
        result = solids.blended(first, second, recipes, keys, pruned=both or as_solids)
    if as_solids:
        return replace(result, extent=hull(first.extent, second.extent))
    return result if masking else as_plain_values(result, first, second)


def _is_nothing(grid: Grid) -> bool:
    """As `empty` makes it."""
    return not (has_surface(grid) or grid.leaf_count or grid.tile_count)


def _share_a_threshold(first: Grid, second: Grid) -> bool:
    """That of a float32 scan has been rounded."""
    if first.threshold is None or second.threshold is None:
        return False
    return math.isclose(first.threshold, second.threshold, rel_tol=2**-24)


def _shared_leaves(first: Grid, second: Grid, masking: bool) -> Array:
    """The keys of a grid whose leaves hold all of an intersection, if one's do."""
    counts = [first.tile_count if masking else first.topology.active_in_tiles, second.topology.active_in_tiles]
    enough = [grid for grid, in_tiles in zip((first, second), counts, strict=True) if not in_tiles]
    return min((grid.topology.keys for grid in enough), key=len, default=None)
