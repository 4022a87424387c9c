"""Draws the pictures of docs/rendering.md: ``python examples/voxel_pictures.py docs/images``."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

import surefoot as sf

HALF_WIDTH = 3  # voxels, of the level set's band


def cloud() -> sf.voxels.Grid:
    """A heap of balls with smaller ones on them, roughened by noise and flat underneath."""
    random, shape = np.random.default_rng(5), (130, 150, 230)
    z, y, x = np.ogrid[: shape[0], : shape[1], : shape[2]]
    centres = np.array([(115, 75, 62), (72, 72, 42), (160, 78, 44), (44, 78, 30), (190, 72, 30), (108, 52, 36)], float)
    radii = np.array([38.0, 28, 29, 18, 17, 22])
    for count in (40, 160):
        parents, ways = random.integers(len(radii), size=count), random.normal(size=(count, 3))
        ways *= 0.85 * radii[parents, None] / np.linalg.norm(ways, axis=1, keepdims=True)
        centres, radii = np.vstack([centres, centres[parents] + ways]), np.append(radii, 0.42 * radii[parents])
    depth = np.full(shape, -99.0)
    for (a, b, c), radius in zip(centres, radii, strict=True):
        depth = np.maximum(depth, radius - np.sqrt((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2))
    depth = np.minimum(depth, z - 20)
    for sigma in (1, 2.5):
        noise = ndimage.gaussian_filter(random.normal(size=shape), sigma)
        depth += 0.5 * sigma * noise / noise.std()
    return sf.voxels.from_dense(np.clip(depth / 4, 0, 1), name="cloud")


def level_set() -> sf.voxels.Grid:
    """The wall of a gyroid, within a ball."""
    z, y, x = np.ogrid[3 * (slice(-104, 104),)]
    rate = 2 * np.pi / 88
    gyroid = sum(np.sin(rate * a) * np.cos(rate * b) for a, b in ((x, y), (y, z), (z, x)))
    wall, ball = np.abs(gyroid) / (1.5 * rate) - 3.5, np.sqrt(x * x + y * y + z * z) - 96
    distance = np.clip(np.logaddexp(wall, ball), -HALF_WIDTH, HALF_WIDTH)  # The soft maximum rounds the rims.
    grid = replace(sf.voxels.from_dense(distance, background=HALF_WIDTH, name="gyroid"), kind="level_set")
    return grid.with_channel("radius", sf.voxels.from_dense(np.where(distance < HALF_WIDTH, ball + 96, 0)))


def main(folder: Path) -> None:
    fog, solid, render = cloud(), level_set(), sf.voxels.render
    points, _ = sf.voxels.to_mesh(solid)
    coarse = sf.voxels.from_points(points, voxel_size=6, attributes={"height": points[:, 2]})
    pictures = {
        "cloud": [render(fog, size=(560, 400))],
        "level-set": [render(solid, size=(400, 400))],
        "modes": [
            render(solid, size=(240, 240), color="radius", colormap="plasma", plane="x"),
            render(coarse, size=(240, 240), color="height"),
            render(fog, size=(240, 240), colormap="inferno"),
            render(solid, size=(240, 240), mode="section"),
        ],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, images in pictures.items():
        (folder / f"{name}.jpg").write_bytes(sf.jpeg.encode(np.hstack(images), quality=88, subsampling="444"))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
