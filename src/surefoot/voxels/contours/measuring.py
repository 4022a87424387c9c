"""The volume and the area of a grid's surface."""

import numpy as np

from surefoot.primitives import reduction
from surefoot.voxels.channels import Channel
from surefoot.voxels.contours import planning
from surefoot.voxels.contours.tasks import Contour
from surefoot.voxels.grid import Grid
from surefoot.voxels.placement import working_on
from surefoot.voxels.tasks import Field

_VOLUME, _AREA = range(2)


def volume(grid: Grid, *, iso: float | None = None) -> float:
    """What the mesh of `to_mesh` encloses, in world units cubed. Hollows do not count, and the mesh is never held.

    Parameters
    ----------
    grid : Grid
    iso : float
        As for `to_mesh`.

    Examples
    --------
    >>> import surefoot as sf
    >>> octahedron = sf.voxels.from_dense([[[1.0]]], spacing=3, threshold=0.5)
    >>> round(sf.voxels.volume(octahedron), 9)
    4.5
    """
    voxels = _measured(grid, *planning.contour_of(grid, iso), _VOLUME)
    return voxels * abs(float(np.linalg.det(grid.transform.linear)))


def area(grid: Grid, *, iso: float | None = None) -> float:
    """That of the mesh of `to_mesh`, in world units squared. Hollows and caps count, and the mesh is never held.

    Parameters
    ----------
    grid : Grid
    iso : float
        As for `to_mesh`.

    Examples
    --------
    >>> import surefoot as sf
    >>> octahedron = sf.voxels.from_dense([[[1.0]]], threshold=0.5)
    >>> round(sf.voxels.area(octahedron) ** 2, 9)
    3.0
    """
    return _measured(grid, *planning.contour_of(grid, iso), _AREA)


def _measured(grid: Grid, channel: Channel, contour: Contour, which: int) -> float:
    with working_on(grid) as call:
        walk = planning.walk_over(call, Field(grid.topology, channel), contour)
        shares = call.new_result((len(walk.keys), 2), np.float64)
        walk.each("measuring", walk.kernels.measure, contour, shares)
        with call.quietly():
            return float(reduction.sum_in(call, shares[:, which]))
