"""Tells a part that is inside out, as a mirrored copy often is, from a cavity. Both face inwards."""

from collections.abc import Callable

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.voxels.distances.bodies import Body
from surefoot.voxels.distances.meshes import names_of, parts_of, volumes
from surefoot.voxels.grid import Grid
from surefoot.voxels.transforms import Transform


def parts_in(call: Call, body: Body, where: Transform) -> tuple[HostArray, HostArray, HostArray]:
    """A mended mesh as world points and faces, and the part that each face is in."""
    quanta = body.groups.corners.transpose(1, 2, 0, 3).reshape(3, -1)
    _, firsts, numbers = np.unique(names_of(call, quanta), return_index=True, return_inverse=True)
    faces = numbers.reshape(3, -1)
    return where.to_world((quanta[:, firsts].T - 1) / 2**body.bits + body.centre), faces.T, parts_of(len(firsts), faces)


def agreeing(
    vertices: HostArray, faces: HostArray, parts: HostArray, level_set: Callable[[HostArray], Grid]
) -> HostArray | None:
    """The faces, with the parts turned that face the other way than the largest and stick out of those like it.

    What lies within such a part is its cavity, and turns with it. None if no part is to be turned.
    """
    sizes = np.bincount(parts, volumes((vertices - vertices[0]).T, faces.T))
    contrary = (sizes * sizes[abs(sizes).argmax()] < 0)[parts]

    def sticks_out_of(picked: HostArray) -> HostArray:
        grid = level_set(faces[picked])
        outside = grid.sample(vertices) > grid.transform.voxel_size.max()
        return np.bincount(parts, outside[faces].any(axis=1))[parts] > 0

    if not contrary.any() or not (turned := contrary & sticks_out_of(~contrary)).any():
        return None
    turned |= ~contrary & ~sticks_out_of(turned)
    return np.where(turned[:, None], faces[:, ::-1], faces)
