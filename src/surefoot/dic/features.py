"""Starts for any rotation and large stretch: SIFT matches, and robust affine fits to those that lie together.

A few seeds are enough, since the solver grows from them. So a fixed number of reference features is sought
throughout the deformed image, which takes time in proportion to its area, and memory that does not grow.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from surefoot.dic.images import Image
from surefoot.dic.matches import Seeds
from surefoot.dic.points import tree_of
from surefoot.runtime import boxes, pieces
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.sizes import MiB

TILE, MARGIN = 160, 24  # pixels: fixed, so that the features do not depend on the budget
TILE_BYTES = 12 * MiB  # SIFT's pyramid takes 234 bytes a pixel; the distances that follow take less
TILE_FEATURES = 1000  # the strongest
PROBES = 3072  # reference features in all
PROBE_BYTES = 1024  # a descriptor, in the making and in float32
PROBE_TILES = 48
CLUSTER = 12  # matches in each fit
MIN_INLIERS = 5
INLIER_DISTANCE = 2.0  # pixels
MAX_STRETCH = 3.0

Features = tuple[HostArray, HostArray]  # (count, 2) places, and (count, 128) descriptors


def find_seeds(call: Call, reference: Image, deformed: Image, wanted: HostArray) -> Seeds | None:
    """Seeds around the (count, 2) places `wanted`, or None if nothing matches."""
    tiles = np.unique(wanted[:, ::-1].astype(int) // TILE, axis=0)
    tiles = tiles[np.unique(np.linspace(0, len(tiles) - 1, PROBE_TILES).round().astype(int))]
    with call.host_scratch(PROBES * PROBE_BYTES):
        places, probes = _probes(call, reference, tiles)
        return _fit(places, _best_matches(call, deformed, probes)) if len(places) >= CLUSTER else None


def _probes(call: Call, image: Image, tiles: HostArray) -> Features:
    share = PROBES // len(tiles)

    def strongest(features: Features) -> Features:
        return features[0][:share].copy(), features[1][:share].copy()

    found = _over_tiles(call, image, tiles, strongest, lambda found, more: [*found, more], [])
    places, descriptors = map(np.concatenate, zip(*found, strict=True))
    return places, descriptors


def _best_matches(call: Call, image: Image, probes: HostArray) -> HostArray:
    """For each probe, the place of the nearest descriptor in the whole image; NaN if the image has none."""
    nothing = np.full(len(probes), np.inf), np.full((len(probes), 2), np.nan)

    def nearest(features: Features) -> tuple[HostArray, HostArray]:
        places, descriptors = features
        if not len(places):
            return nothing
        # Descriptors are small integers, so these sums are exact in whatever order BLAS adds them.
        half_norms = (descriptors**2).sum(axis=1) / 2
        distances, which = [], []
        for block in np.array_split(probes, 8):
            apart = half_norms - block @ descriptors.T
            distances.append(apart.min(axis=1))
            which.append(apart.argmin(axis=1))
        return np.concatenate(distances), places[np.concatenate(which)]

    def nearer(best: Features, other: Features) -> Features:
        return np.minimum(best[0], other[0]), np.where((other[0] < best[0])[:, None], other[1], best[1])

    tiles = np.argwhere(np.ones([math.ceil(size / TILE) for size in image.shape], bool))
    return _over_tiles(call, image, tiles, nearest, nearer, nothing)[1]


def _over_tiles(
    call: Call, image: Image, tiles: HostArray, digest: Callable[[Features], Any], merge: Callable[..., Any], state: Any
) -> Any:
    """Digest each tile's features, a tile to a thread, and merge the results into `state` in the tiles' order."""

    def needs(box: Box) -> int:
        return boxes.volume(box) * (call.if_cpu(TILE_BYTES) + (TILE + 2 * MARGIN) ** 2 * image.bytes_per_pixel)

    def compute(box: Box, state: Any) -> pieces.Piece:
        call.charge(call.if_cpu(boxes.volume(box) * TILE_BYTES))
        cores = [tuple(slice(at * TILE, (at + 1) * TILE) for at in tile) for tile in tiles[box].tolist()]
        windows = [boxes.widen(core, MARGIN, image.shape) for core in cores]
        results: list[Any] = [image.usable_grey(call, window) for window in windows]

        def work(first: int, stop: int) -> None:
            for at in range(first, stop):
                results[at] = digest(_detect(results[at], windows[at], cores[at]))

        call.spread(work, len(cores))
        for result in results:
            state = merge(state, result)
        return pieces.Piece(state=state)

    def too_large(box: Box) -> bool:
        return boxes.volume(box) > call.threads

    return pieces.run(call, pieces.Pass("matching features", (len(tiles),), needs, compute, 1, too_large, True, state))


def _detect(grey: HostArray, window: Box, core: Box) -> Features:
    """The features within a tile's core, strongest first."""
    import cv2

    known = grey[np.isfinite(grey)]
    low, high = np.percentile(known, [1, 99]) if known.size else (0, 0)
    keypoints, descriptors = (), None
    if high > low:
        pixels = (np.nan_to_num((grey - low) / (high - low), nan=0.5).clip(0, 1) * 255).round().astype(np.uint8)
        inside = np.zeros_like(pixels)
        inside[boxes.within(core, window)] = np.isfinite(grey[boxes.within(core, window)])
        sift = cv2.SIFT.create(TILE_FEATURES, enable_precise_upscale=True)
        keypoints, descriptors = sift.detectAndCompute(pixels, inside)
    if not keypoints or descriptors is None:
        return np.empty((0, 2)), np.empty((0, 128), np.float32)
    facts = np.array([(key.angle, key.size, *key.pt, -key.response) for key in keypoints])
    order = np.lexsort(facts.T)  # OpenCV's own order depends on its threads.
    return facts[order, 2:4] + (window[1].start, window[0].start), descriptors[order]


def _fit(before: HostArray, after: HostArray) -> Seeds | None:
    """True matches lie close together in both images, so they cluster in (x, y, x', y'), where false ones scatter."""
    import cv2

    pairs = np.hstack([before, after])[np.isfinite(after[:, 0])]
    pairs = pairs[np.unique(pairs[:, :2], axis=0, return_index=True)[1]]  # one place can have several orientations
    if len(pairs) < CLUSTER:
        return None
    distances, clusters = tree_of(pairs).query(pairs, CLUSTER)
    places, warps, spent = [], [], np.zeros(len(pairs), bool)
    for at in np.argsort(distances[:, MIN_INLIERS - 1], kind="stable")[: PROBES // 4]:
        if spent[at]:
            continue
        source, target = pairs[clusters[at], :2], pairs[clusters[at], 2:]
        affine, marks = cv2.estimateAffine2D(source, target, ransacReprojThreshold=INLIER_DISTANCE, maxIters=100)
        if affine is None or marks.sum() < MIN_INLIERS or not np.isfinite(affine).all():
            continue
        stretches = np.linalg.svd(affine[:, :2], compute_uv=False)
        if np.linalg.det(affine[:, :2]) > 0 and 1 / MAX_STRETCH < stretches[1] <= stretches[0] < MAX_STRETCH:
            inliers = marks[:, 0] != 0
            spent[clusters[at][inliers]] = True
            centre = source[inliers].mean(axis=0)
            gradient = affine[:, :2] - np.eye(2)
            places.append(centre)
            warps.append(np.column_stack([gradient @ centre + affine[:, 2], gradient]).ravel())
    return Seeds(np.array(places), np.array(warps).T) if places else None
