"""Times OpenVDB, and prints the outcome as JSON, which is null where there is no OpenVDB.

On one core: ``python openvdb_peer.py dense ARRAY.npy BACKGROUND TOLERANCE``, ``level_set MESH.npz VOXEL_SIZE`` or
``mesh FILE``. On all: ``read FILE`` or ``write FILE COPY``.
"""

import json
import os
import statistics
import sys
import time
from importlib import import_module
from importlib.util import find_spec

REPEATS = 3


def main(task: str, path: str, *rest: str) -> dict | None:
    name = next(filter(find_spec, ("openvdb", "pyopenvdb")), None)
    if name is None:
        return None
    if task not in ("read", "write"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before TBB counts the cores
    os.environ["OPENVDB_DISABLE_DELAYED_LOAD"] = "1"  # Or reading would leave the values in the file.
    vdb = import_module(name)
    source = import_module("numpy").load(path) if task in ("dense", "level_set") else vdb.readAll(path)[0][0]
    if task == "level_set":
        source = {"points": source["vertices"].astype("f4"), "triangles": source["faces"].astype("u4")}

    def work():
        if task == "dense":
            grid = vdb.FloatGrid(float(rest[0]))
            grid.copyFromArray(source, tolerance=float(rest[1]))
            return grid
        if task == "level_set":
            where = vdb.createLinearTransform(float(rest[0]))
            return vdb.FloatGrid.createLevelSetFromPolygons(**source, transform=where)
        if task == "mesh":
            source.convertToQuads()
            return source
        if task == "write":
            vdb.write(rest[0], grids=[source])
            return source
        return vdb.readAll(path)[0][0]

    active, times = work().activeVoxelCount(), []
    for _ in range(REPEATS):
        begin = time.perf_counter()
        grid = work()
        times.append(time.perf_counter() - begin)
        del grid
    return {"version": ".".join(map(str, vdb.LIBRARY_VERSION)), "active": active, "seconds": statistics.median(times)}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
