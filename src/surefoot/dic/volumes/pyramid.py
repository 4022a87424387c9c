"""Binned copies of the two volumes, on the host, and wide searches in binned windows."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from surefoot.dic.volumes.grids import column
from surefoot.dic.volumes.scans import Scan, Source
from surefoot.dic.volumes.solver import Solver, backend
from surefoot.dic.volumes.warps import Guide
from surefoot.runtime import boxes, pieces, progress, tasks, threads
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.blocks import Blocks
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call

SMALLEST, LARGEST = 2**16, 2**24  # voxels that the coarsest level has at most, and the finest
SHRINKING = 256  # at least, from a volume to its finest level: voxels of about 6 × 6 × 6 still guide to within one
LEAST_SIDE = 24  # below which no axis is binned
LEVEL_BYTES = 24  # a voxel of the finest level: two greys and a mask, of all levels, and what filtering them takes
BLUR = 1.0  # voxels of a level. Binning alone leaves fine texture so aliased that it matches only at whole shifts.
SHADING = 7  # voxels of a level; anything broader is the beam's hardening, or the specimen's outline

PATCH_RADIUS, PATCH_SEARCH = 6, 18  # binned voxels
PATCH_BYTES = 32  # a voxel: spectra, local sums and the correlation
SPECTRA_BYTES = 16  # a voxel of the coarsest level


class Level(NamedTuple):
    """Its voxel i is at ``origin + i * sizes`` of the volumes."""

    reference: Scan
    deformed: Scan
    origin: HostArray  # (3, 1)
    sizes: HostArray


def finest_binning(shape: tuple[int, ...], spacing: tuple[float, ...]) -> tuple[int, ...]:
    return _binning(shape, np.array(spacing), min(max(math.prod(shape) // SHRINKING, SMALLEST), LARGEST), max(shape))


def levels(solver: Solver, binning: tuple[int, ...], spacing: tuple[float, ...]) -> Iterator[Level]:
    """From the finest to the coarsest. A voxel is masked only if all that it stands for are."""
    from scipy.ndimage import maximum_filter

    call, reference = solver.call, solver.reference
    unmasked = Scan(reference.values, None, reference.offset, reference.scale)
    greys = [_all_binned(call, scan, binning) for scan in (unmasked, solver.deformed)]
    mask = None if reference.mask is None else _all_binned(call, Scan(reference.mask), binning) != 0
    sizes = column(binning)
    origin = (sizes - 1) / 2
    while True:
        textures = [np.empty_like(grey) for grey in greys]
        threads.each(lambda pair: _split(*pair), zip(greys, textures, strict=True), call.threads)
        # An outline can be a hundred times as steep as what binning leaves of the texture, and fixes no twist.
        typical = np.abs(textures[0][::3, ::3, ::3])
        scale = 1 / max(np.median(typical), typical.mean() / 10, 1e-12)
        before, after = (Source(np.arcsinh(np.multiply(each, scale, out=each), out=each)) for each in textures)
        yield Level(Scan(before, None if mask is None else Source(mask)), Scan(after), origin, sizes)
        halving = _binning(greys[0].shape, sizes[:, 0] * spacing, max(greys[0].size // 8, SMALLEST), 2)
        if max(halving) == 1:
            return
        kept = tuple(slice(None, None, step) for step in halving)
        greys, sizes = [grey[kept].copy() for grey in greys], sizes * column(halving)
        mask = None if mask is None else maximum_filter(mask, halving)[kept].copy()


def overall_shift(call: Call, level: Level) -> Guide:
    """Where what is starkest has gone, however small it is, up to half the volume away."""
    from scipy import fft

    before, after = (np.asarray(scan.values.voxels) for scan in level[:2])
    with call.host_scratch(before.size * SPECTRA_BYTES):
        if level.reference.mask is not None:
            before = before * np.asarray(level.reference.mask.voxels)
        sums = fft.irfftn(fft.rfftn(before).conj() * fft.rfftn(after), before.shape)
    size = np.array(before.shape)
    shift = (np.unravel_index(sums.argmax(), sums.shape) + size // 2) % size - size // 2
    return Guide.shifted(shift * level.sizes[:, 0])


def best_shift(solver: Solver, centre: HostArray, shift: HostArray, binning: tuple[int, ...]) -> HostArray:
    """The shift near `shift` at which a patch around `centre` correlates best, of all whole binned ones."""
    zncc, first = correlations(solver.call, solver.reference, solver.deformed, centre, shift, binning)
    return first + np.multiply(np.unravel_index(zncc.argmax(), zncc.shape), binning)


def correlations(
    call: Call, reference: Scan, other: Scan, centre: HostArray, shift: HostArray, binning: tuple[int, ...]
) -> tuple[HostArray, HostArray]:
    """Of a patch around `centre`, at all whole binned shifts near `shift`; and the first of those shifts."""
    from scipy import fft
    from scipy.ndimage import uniform_filter

    shape = reference.shape
    half = np.minimum(PATCH_RADIUS, np.array(shape) // binning // 4)
    before = _around(centre, (2 * half + 1) * binning, shape)
    after = _around(centre + shift, 2 * (half + PATCH_SEARCH) * binning, shape)
    with call.host_scratch(boxes.volume(after) // math.prod(binning) * PATCH_BYTES), call.quietly():
        patch, area = _binned(call, reference, before, binning), _binned(call, other, after, binning)
        patch -= patch.mean()
        area -= area.mean()
        inner = tuple(slice(side, size - side) for side, size in zip(half, area.shape, strict=True))
        mean, square = (uniform_filter(part, patch.shape)[inner] for part in (area, np.square(area)))
        spread = np.sqrt(np.maximum(square - mean**2, 1e-5 * square + 1e-20))
        padded = [fft.next_fast_len(size, real=True) for size in area.shape]
        transform = partial(fft.rfftn, s=padded)
        sums = fft.irfftn(transform(patch).conj() * transform(area), padded)
        zncc = sums[boxes.whole(spread.shape)] / spread / (patch.size * patch.std() or 1)
    return zncc, np.array([to.start - at.start for at, to in zip(before, after, strict=True)])


def _around(centre: HostArray, sides: HostArray, shape: tuple[int, ...]) -> Box:
    """Moved into the volume, and cut only if it is larger."""
    first = np.maximum(np.minimum(centre - sides // 2, shape - sides), 0).astype(int)
    return tuple(map(slice, first.tolist(), np.minimum(first + sides, shape).tolist()))


def _split(grey: HostArray, texture: HostArray) -> None:
    """Blur `grey`, and fill `texture` with that less its shading."""
    from scipy.ndimage import gaussian_filter, uniform_filter

    gaussian_filter(grey, BLUR, output=grey, truncate=2)
    np.subtract(grey, uniform_filter(grey, SHADING, output=texture), out=texture)


def _binning(shape: tuple[int, ...], sizes: HostArray, voxels: int, most: int) -> tuple[int, ...]:
    """The least that leaves so many voxels, and those as near to cubes as can be."""
    binning = np.ones(3, int)
    while np.prod(shape // binning) > voxels:
        if not (free := (shape // (binning + 1) >= LEAST_SIDE) & (binning < most)).any():
            break
        binning[np.where(free, binning * sizes, np.inf).argmin()] += 1
    return tuple(binning.tolist())


def _all_binned(call: Call, scan: Scan, binning: tuple[int, ...]) -> HostArray:
    if not scan.is_spread:
        return _binned(call, scan, boxes.whole(scan.shape), binning)
    binned = np.empty(np.floor_divide(scan.shape, binning), np.float32)
    grain = [-(-side // step) for side, step in zip(scan.values.voxels.grain, binning, strict=False)]
    cut = Blocks.of_grains(binned.shape, math.prod(binning) * scan.values.voxel_bytes, grain, [0] * 3)
    parts = tasks.spread(partial(_block_binned, scan, binning), (block.box for block in cut), large=False)
    for block, part in zip(cut, progress.counted(call.progress, "shrinking", parts, len(cut)), strict=True):
        binned[block.box] = part
    return binned


def _block_binned(scan: Scan, binning: tuple[int, ...], box: Box) -> HostArray:
    window = tuple(slice(side.start * step, side.stop * step) for side, step in zip(box, binning, strict=True))
    with open_call() as call:
        return _binned(call, scan, window, binning)


def _binned(call: Call, scan: Scan, window: Box, binning: tuple[int, ...]) -> HostArray:
    """With mid-grey for what is masked or no number."""
    kernels = backend(call)
    binned = np.empty(np.floor_divide(boxes.shape_of(window), binning), np.float32)

    def voxels(box: Box) -> Box:
        sides = zip(window, box, binning, strict=True)
        return tuple(slice(at.start + side.start * step, at.start + side.stop * step) for at, side, step in sides)

    def needs(box: Box) -> int:
        return kernels.grey_bytes(call, scan, voxels(box)) + 4 * boxes.volume(box)

    def compute(box: Box, state: None) -> pieces.Piece:
        return pieces.Piece([(binned[box], kernels.shrink(call, scan, voxels(box), binning))])

    pieces.run(call, pieces.Pass("shrinking", binned.shape, needs, compute, math.prod(binning), in_order=True))
    return binned
