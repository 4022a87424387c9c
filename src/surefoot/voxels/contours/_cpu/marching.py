"""Marching cubes, a cell at a time."""

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.simd.memory import typed
from surefoot.runtime.simd.rows import count_lanes, lowest_bit
from surefoot.voxels._cpu import arguments
from surefoot.voxels._cpu.arguments import Tree, address
from surefoot.voxels._cpu.trees import FINDER_BYTES, find_around, origin_of
from surefoot.voxels._cpu.triples import mapped
from surefoot.voxels.cells import EDGE
from surefoot.voxels.contours._cpu.halos import (
    CUBES,
    HALO_BYTES,
    Solid,
    crossing_of,
    crossings_in,
    cubes_in,
    direction_of,
    load_halo,
    row_of,
    solid_of,
    triangles_of,
    vertex_at,
)
from surefoot.voxels.contours.tasks import RANK_SHIFT, ROWS, Contour, Numbering
from surefoot.voxels.tasks import Field


def count(call: Call, field: Field, contour: Contour, keys: HostArray, counts: HostArray, taken: HostArray) -> None:
    arguments.run(call, _count, len(keys), solid_of(field, contour), *map(address, (keys, counts, taken)))


def place_vertices(
    call: Call,
    field: Field,
    contour: Contour,
    keys: HostArray,
    starts: HostArray,
    first: int,
    vertices: HostArray,
    words: HostArray,
) -> None:
    given = map(address, (keys, starts, vertices, words))
    arguments.run(call, _place_vertices, len(keys), solid_of(field, contour), first, *given)


def link_faces(
    call: Call,
    field: Field,
    contour: Contour,
    keys: HostArray,
    starts: HostArray,
    first: int,
    faces: HostArray,
    numbering: Numbering,
) -> None:
    numbered = Tree(address(numbering.keys), 0, 0, 0, 0, len(numbering.keys), 0)
    given = map(address, (keys, starts, faces, numbering.starts, numbering.words))
    arguments.run(call, _link_faces, len(keys), solid_of(field, contour), numbered, first, *given)


def measure(call: Call, field: Field, contour: Contour, keys: HostArray, shares: HostArray) -> None:
    arguments.run(call, _measure, len(keys), solid_of(field, contour), address(keys), address(shares))


@jit.kernel
def _count(start: int, stop: int, scratch: int, solid: Solid, keys: int, counts: int, taken: int) -> None:
    for cell in range(start, stop):
        vertices = faces = 0
        if load_halo(solid, typed(keys, np.int64)[cell], scratch):
            for row in range(ROWS):
                vertices += count_lanes(crossings_in(scratch, row))
            for x in range(CUBES):
                for y in range(CUBES):
                    cubes = cubes_in(scratch, x, y)
                    while cubes:
                        faces += triangles_of(solid, scratch, x, y, lowest_bit(cubes))[0]
                        cubes &= cubes - 1
        out = typed(counts + 8 * cell, np.int32)
        out[0], out[1], typed(taken, np.uint8)[cell] = vertices, faces, vertices + faces > 0


@jit.kernel
def _place_vertices(
    start: int, stop: int, scratch: int, solid: Solid, first: int, keys: int, starts: int, vertices: int, words: int
) -> None:
    for cell in range(start, stop):
        key = typed(keys, np.int64)[cell]
        load_halo(solid, key, scratch)
        origin, out, rank = (
            origin_of(key),
            typed(vertices + 24 * (typed(starts, np.int64)[cell] - first), np.float64),
            0,
        )
        for row in range(ROWS):
            left = crossings_in(scratch, row)
            typed(words, np.int64)[cell * ROWS + row] = rank << RANK_SHIFT | left
            while left:
                bit = lowest_bit(left)
                x, y, z = vertex_at(solid, scratch, origin, row // EDGE + 1, row % EDGE + 1, (bit & 7) + 1, bit >> 3)
                x, y, z = mapped(solid.linear, (origin[0] + x, origin[1] + y, origin[2] + z))
                out[3 * rank], out[3 * rank + 1] = x + solid.origin[0], y + solid.origin[1]
                out[3 * rank + 2] = z + solid.origin[2]
                left, rank = left & left - 1, rank + 1


@jit.kernel
def _link_faces(
    start: int,
    stop: int,
    scratch: int,
    solid: Solid,
    numbered: Tree,
    first: int,
    keys: int,
    starts: int,
    faces: int,
    vertex_starts: int,
    words: int,
) -> None:
    owners = typed(scratch + HALO_BYTES + FINDER_BYTES, np.int64)
    for cell in range(start, stop):
        key = typed(keys, np.int64)[cell]
        load_halo(solid, key, scratch)
        find_around(numbered, key, owners, scratch + HALO_BYTES)
        out, done = typed(faces + 12 * (typed(starts, np.int64)[cell] - first), np.int32), 0
        for x in range(CUBES):
            for y in range(CUBES):
                cubes = cubes_in(scratch, x, y)
                while cubes:
                    z = lowest_bit(cubes)
                    triangles = triangles_of(solid, scratch, x, y, z)
                    corners = 3 * triangles[0]
                    for at in range(corners):
                        i, j, k, way = crossing_of(triangles[corners - at if solid.mirrored else 1 + at], x, y, z)
                        owner = owners[direction_of(i, j, k)]
                        word = typed(words, np.int64)[owner * ROWS + row_of(i, j)]
                        rank = (word >> RANK_SHIFT) + count_lanes(word & (1 << EDGE * way + (k + 7 & 7)) - 1)
                        out[done + at] = typed(vertex_starts, np.int64)[owner] + rank
                    cubes, done = cubes & cubes - 1, done + corners


@jit.kernel
def _measure(start: int, stop: int, scratch: int, solid: Solid, keys: int, shares: int) -> None:
    for cell in range(start, stop):
        key = typed(keys, np.int64)[cell]
        origin, moment, shadow, area = origin_of(key), 0.0, 0.0, 0.0
        for row in range(CUBES**2 if load_halo(solid, key, scratch) else 0):
            x, y = row // CUBES, row % CUBES
            cubes = cubes_in(scratch, x, y)
            while cubes:
                z = lowest_bit(cubes)
                triangles = triangles_of(solid, scratch, x, y, z)
                a = b = c = 0.0, 0.0, 0.0
                for at in range(3 * triangles[0]):
                    i, j, k, way = crossing_of(triangles[1 + at], x, y, z)
                    a, b, c = b, c, vertex_at(solid, scratch, origin, i, j, k, way)
                    if at % 3 < 2:
                        continue
                    across = (b[1] - a[1]) * (c[2] - a[2]) - (b[2] - a[2]) * (c[1] - a[1])
                    moment, shadow = moment + across * (a[0] + b[0] + c[0]), shadow + across
                    ux, uy, uz = mapped(solid.linear, (b[0] - a[0], b[1] - a[1], b[2] - a[2]))
                    vx, vy, vz = mapped(solid.linear, (c[0] - a[0], c[1] - a[1], c[2] - a[2]))
                    area += np.sqrt((uy * vz - uz * vy) ** 2 + (uz * vx - ux * vz) ** 2 + (ux * vy - uy * vx) ** 2)
                cubes &= cubes - 1
        out = typed(shares + 16 * cell, np.float64)
        out[0], out[1] = moment / 6 + origin[0] * shadow / 2, area / 2
