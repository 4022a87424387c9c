"""Runs under the system's Python, which has OpenVDB: reads a pickled request, and writes a pickled answer."""

import pickle
import sys

import numpy as np
import pyopenvdb as vdb


def described(grid, probes):
    """Only plain Python, since the two interpreters' versions of NumPy differ."""
    accessor = grid.getConstAccessor()
    points = [grid.transform.indexToWorld(index) for index in ((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1))]
    return {
        "name": grid.name,
        "type": grid.valueTypeName,
        "class": grid.gridClass,
        "map": grid.transform.typeName,
        "points": points,
        "background": grid.background,
        "active_count": grid.activeVoxelCount(),
        "leaf_count": grid.leafCount(),
        "bounds": grid.evalActiveVoxelBoundingBox(),
        "metadata": grid.metadata,
        "probes": [accessor.probeValue(index) for index in probes],
    }


def sculpted(grid, value):
    """Leaves, and tiles of all levels, both active and not."""
    for number, edge in enumerate((4096, 4096, 128, 128, 8, 8)):
        low = (-edge * (number + 2), edge, 0)
        grid.fill(low, tuple(index + edge - 1 for index in low), value(number + 1), number % 2 == 0)
    accessor, random = grid.getAccessor(), np.random.default_rng(1)
    for number, index in enumerate(random.integers(-12, 12, (400, 3)).tolist()):
        (accessor.setValueOff if number % 9 == 0 else accessor.setValueOn)(tuple(index), value(number))
    return grid


def samples():
    fog = sculpted(vdb.FloatGrid(0.5), lambda number: number / 7)
    turned = [[0.3, 0.4, 0, 0], [-0.4, 0.3, 0, 0], [0, 0.1, 2, 0], [1, 2, 3, 1]]
    instance = fog.copy()
    instance.transform = vdb.createLinearTransform(turned)
    half = sculpted(vdb.FloatGrid(0.1), lambda number: number / 7)
    vectors, half_vectors = (sculpted(vdb.Vec3SGrid((1, 2, 3)), lambda n: (n / 3, -n, 2)) for _ in range(2))
    vectors.transform.scale((1, 2, 3))
    half.saveFloatAsHalf = half_vectors.saveFloatAsHalf = True
    grids = {
        "fog": fog,
        "instance": instance,
        "half": half,
        "vectors": vectors,
        "half vectors": half_vectors,
        "bool": sculpted(vdb.BoolGrid(), lambda number: number % 3 != 0),
        "sphère": vdb.createLevelSetSphere(1.5, (0.3, 0, 0), 0.1),
        "": vdb.FloatGrid(2),
    }
    for name, grid in grids.items():
        grid.name = name
    fog.updateMetadata({"note": "café", "frame": 12, "time": 0.1, "wind": (1.5, 2.0, 3.0), "final": True})
    return list(grids.values())


def frustum():
    grid = vdb.FloatGrid()
    grid.name, grid.transform = "view", vdb.createFrustumTransform((0, 0, 0), (9, 9, 9), 0.5, 2)
    return [grid]


def answer(command, path, argument):
    if command == "describe":
        return [described(grid, argument) for grid in vdb.readAll(path)[0]]
    grids = vdb.readAll(argument)[0] if command == "copy" else {"samples": samples, "frustum": frustum}[command]()
    return vdb.write(path, grids)


if __name__ == "__main__":
    pickle.dump(answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
