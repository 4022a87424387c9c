"""What a reader says of a file's grids that are no volumes."""

from collections.abc import Sequence

from surefoot.runtime.errors import InputError, warn
from surefoot.voxels.grid import Grid

_MOST_NAMED = 5  # of the grids in one message


def volumes(grids: list[Grid], skipped: Sequence[str]) -> list[Grid]:
    """The grids that were read, if there are any. Each of `skipped` names a grid that was not, and says what it is."""
    named = ", ".join(skipped[:_MOST_NAMED]) + (", and more" if len(skipped) > _MOST_NAMED else "")
    if not grids:
        raise InputError(f"it holds {f'only {named}' if skipped else 'no grid'}; export a volume instead")
    if skipped:
        warn(f"only volumes are read, so these grids are skipped: {named}")
    return grids
