"""Draws the picture of the README from the files of `surefoot demo`.

python examples/five_jobs.py surefoot-demo docs/images/five-jobs.jpg
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import surefoot as sf

SIDE, GAP, HEADING = 300, 8, 44  # pixels


def square(image: np.ndarray) -> np.ndarray:
    """The middle."""
    rows, columns = image.shape[:2]
    return image[:, (columns - rows) // 2 :][:, :rows]


def main(folder: Path, path: Path) -> None:
    noisy, median, fractal, rings, faces = (
        sf.io.read_image(folder / name) for name in ("noisy.png", "median.png", "fractal.jpg", "rings.png", "faces.png")
    )
    strain = sf.dic.load(folder / "result.h5").saved_strain
    before = np.tri(len(noisy), dtype=bool)[::-1, :, None]
    panels = {
        "Correlation": square(strain.exx[10:-10]),
        "Filters": np.where(before, square(noisy), square(median)),
        "JPEG at quality 10": fractal[140:300, 400:560],
        "Sparse voxels": np.pad(rings[:, 20:-20], ((167, 168), (0, 0), (0, 0)), "edge"),
        "Haar cascades": faces[:400, 200:600],
    }
    width, height = len(panels) * (SIDE + GAP) + GAP, HEADING + SIDE + GAP
    canvas = FigureCanvasAgg(Figure((width / 100, height / 100), dpi=100))
    for index, (title, image) in enumerate(panels.items()):
        axes = canvas.figure.add_axes(((GAP + index * (SIDE + GAP)) / width, GAP / height, SIDE / width, SIDE / height))
        axes.imshow(image)
        axes.set_title(title, fontsize=17)
        axes.set_axis_off()
    canvas.draw()
    path.write_bytes(sf.jpeg.encode(np.asarray(canvas.buffer_rgba())[..., :3], quality=85, optimize=True))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
