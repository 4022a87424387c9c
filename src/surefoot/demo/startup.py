"""A script that builds a first grid on the device that it is given, and prints its own peak of resident bytes."""

import sys
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import psutil

import surefoot as sf

INTERVAL = 0.002  # seconds between looks. The system's own peak would include the parent's, on Linux.


def first_grid(device: str) -> None:
    with sf.using(device=device, memory="auto"):
        sf.voxels.from_points(100 * np.random.default_rng(0).random((10**6, 3), np.float32), voxel_size=1)


if __name__ == "__main__":
    with ThreadPoolExecutor(1) as pool:
        building, process = pool.submit(first_grid, sys.argv[1]), psutil.Process()
        peak = process.memory_info().rss
        while wait([building], INTERVAL).not_done:
            peak = max(peak, process.memory_info().rss)
    building.result()
    print(peak)
