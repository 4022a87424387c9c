"""The values of a file's leaves: plain, as bits, or quantised."""

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.voxels import cells, trees
from surefoot.voxels.channels import LEAF, TYPES, DType
from surefoot.voxels.nvdb import layout
from surefoot.voxels.nvdb.layout import ALIGNMENT, ValueType

_BATCH = 1024  # leaves that are converted at once
_WIDTH_SHIFT = 5  # From here up, a leaf's flags hold the logarithm of its variable number of bits.
_WIDEST = 16


def sizes_of(buffer: HostArray, kind: ValueType, offsets: HostArray) -> HostArray:
    """The bytes that each leaf takes."""
    leaf = layout.layout_of(kind).leaf
    if kind.bits != layout.VARIABLE:
        return np.full(len(offsets), leaf.itemsize)
    return leaf.itemsize + (_widths(buffer, kind, offsets) - 1) * leaf["codes"].itemsize


def _widths(buffer: HostArray, kind: ValueType, offsets: HostArray) -> HostArray:
    flags = layout.everywhere(buffer, layout.layout_of(kind).leaf)["flags"][offsets // ALIGNMENT]
    widths = 1 << (flags >> _WIDTH_SHIFT).astype(np.int64)
    if (widths > _WIDEST).any():
        raise damaged(f"a leaf claims {widths.max()} bits a voxel")
    return widths


def values_of(buffer: HostArray, kind: ValueType, offsets: HostArray, dtype: DType, name: str) -> HostArray:
    """As a channel holds them."""
    trees.check_room(len(offsets) * cells.VOXELS * np.dtype((dtype, kind.item)).itemsize)
    if kind.bits is None and np.dtype(kind.value) in TYPES:
        return _stored(buffer, kind, offsets)
    values = np.empty((len(offsets), *LEAF, *kind.item), dtype)
    widths = _widths(buffer, kind, offsets) if kind.bits == layout.VARIABLE else None
    for at in range(0, len(offsets), _BATCH):
        batch = slice(at, at + _BATCH)
        if widths is None:
            values[batch] = trees.narrowed(_stored(buffer, kind, offsets[batch]), kind.item, name)
            continue
        for bits in np.unique(widths[batch]).tolist():
            chosen = widths[batch] == bits
            values[batch][chosen] = _stored(buffer, kind._replace(bits=bits), offsets[batch][chosen])
    return values


def _stored(buffer: HostArray, kind: ValueType, offsets: HostArray) -> HostArray:
    leaves, places = layout.everywhere(buffer, layout.layout_of(kind).leaf), offsets // ALIGNMENT
    if kind.bits is None:
        return leaves["values"][places]
    packed = leaves["codes"][places] if kind.bits else leaves["mask"][places].view(np.uint8)
    codes = _unpacked(packed, kind.bits or 1)
    if kind.quantised:
        with np.errstate(over="ignore", invalid="ignore"):
            codes = codes * leaves["quantum"][places, None] + leaves["base"][places, None]
    return codes.reshape(-1, *LEAF)


def _unpacked(packed: HostArray, bits: int) -> HostArray:
    """Rows of bytes as rows of codes. The first code is in the lowest bits."""
    if bits >= 8:
        return packed.view(f"<u{bits // 8}")
    codes = np.stack([packed >> shift & 2**bits - 1 for shift in range(0, 8, bits)], axis=2)
    return codes.reshape(-1, cells.VOXELS)
