"""Times one setting of pyvale on one thread, in pyvale's own venv, with its prefilter off and binary output.

``python pyvale_peer.py FOLDER RADIUS STEP ORDER METHOD INTERPOLANT SECONDS_TO_BEAT`` leaves ``found.npz`` in FOLDER.
"""

import statistics
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyvale.dic
from PIL import Image

REPEATS = 3
CONTENDER = 1.2  # a first time within this of the best so far is worth repeating


def main(folder: Path, radius: int, step: int, order: int, method: str, interpolant: str, best: float) -> None:
    width, height = Image.open(folder / "reference.tiff").size
    output, times = Path(tempfile.mkdtemp(dir=folder)), []
    while not times or (len(times) < REPEATS and times[0] < CONTENDER * best):
        begin = time.perf_counter()
        pyvale.dic.calculate_2d(
            folder / "reference.tiff",
            folder / "deformed.tiff",
            np.ones((height, width), bool),
            [width // 2, height // 2],
            subset_size=2 * radius + 1,
            subset_step=step,
            shape_function=("AFFINE", "QUAD")[order - 1],
            interpolation_routine=interpolant,
            method=method,
            max_displacement=8,
            num_threads=1,
            image_filter_kernel=1,
            output_basepath=output,
            output_binary=True,
            print_level=0,
        )
        times.append(time.perf_counter() - begin)
    found = pyvale.dic.import_2d(str(output / "*"), ",", binary=True, print_level=0)
    points = {"x": found.ss_x, "y": found.ss_y, "u": found.u_px[0], "v": found.v_px[0], "valid": found.converged[0]}
    np.savez(folder / "found.npz", seconds=statistics.median(times), version=version("pyvale"), **points)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:5]), *sys.argv[5:7], float(sys.argv[7]))
