"""Times pyvale on one thread. It runs in pyvale's own venv: ``python pyvale_peer.py FOLDER RADIUS STEP ORDER``.

It tries every scan method with every interpolant, with its prefilter off and binary output, and leaves each one's
time and points in FOLDER, beside the images that it found there.
"""

import statistics
import sys
import time
from importlib.metadata import version
from itertools import product
from pathlib import Path

import numpy as np
import pyvale.dic

METHODS = ("MULTIWINDOW_RG", "SINGLEWINDOW_RG", "MULTIWINDOW", "RASTER")
INTERPOLANTS = ("BSPLINE", "HERMITE")
REPEATS = 3
CONTENDER = 1.2  # a first time within this of the best so far is worth repeating


def main(folder: Path, radius: int, step: int, order: int) -> None:
    reference, deformed = np.load(folder / "images.npy")
    best = np.inf
    for method, interpolant in product(METHODS, INTERPOLANTS):
        name, times = f"{method}-{interpolant}", []
        (folder / name).mkdir()
        while not times or (len(times) < REPEATS and times[0] < CONTENDER * best):
            begin = time.perf_counter()
            pyvale.dic.calculate_2d(
                reference,
                deformed,
                np.ones(reference.shape, bool),
                [size // 2 for size in reversed(reference.shape)],
                subset_size=2 * radius + 1,
                subset_step=step,
                shape_function=("AFFINE", "QUAD")[order - 1],
                interpolation_routine=interpolant,
                method=method,
                max_displacement=8,
                num_threads=1,
                image_filter_kernel=1,
                output_basepath=folder / name,
                output_binary=True,
                print_level=0,
            )
            times.append(time.perf_counter() - begin)
        found = pyvale.dic.import_2d(str(folder / name / "*"), ",", binary=True, print_level=0)
        best = min(best, times[0]) if np.mean(found.converged) > 0.9 else best
        points = {"x": found.ss_x, "y": found.ss_y, "u": found.u_px[0], "v": found.v_px[0], "valid": found.converged[0]}
        np.savez(folder / f"{name}.npz", seconds=statistics.median(times), version=version("pyvale"), **points)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
