"""Grids for the tests of .vdb files, and files in the forms that we read and do not write."""

import struct
import uuid
import zlib

import imagecodecs
import numpy as np
import pytest

import surefoot as sf
from surefoot.voxels import Channel, Grid, Topology, Transform, cells

TURNED = Transform([[0.3, -0.4, 0, 1], [0.4, 0.3, 0.1, -2], [0, 0, 2, 3]])
TYPES = {"float32": ("f4", ()), "float16": ("f2", ()), "int32": ("i4", ()), "vector": ("f4", (3,))}
EDGE = cells.LIMIT - 8
LEAVES = [(-8, -8, -8), (0, 0, 0), (0, 0, 8), (0, 8, 0), (8, 0, 0), (-4104, 0, 4096), (120, 0, 0), (128, 0, 0)]
LEAVES += [(EDGE, EDGE, EDGE), (-cells.LIMIT,) * 3, (16, 0, 0), (24, 0, 0)]
TILES = [((-cells.EDGES[level] * x, 0, 0), level, x == 2) for level in range(3) for x in (2, 3)]

# For each leaf in turn, its inactive values as multiples of the background, and the mode that this calls for.
INACTIVE = [(1,), (-1,), (2,), (-1, 1), (1, -1), (2, 1), (1, 2), (2, 3), (-1, 2), (1, 2, 3), (1,), (-1, 1)]
MODES = [0, 1, 2, 3, 3, 4, 4, 5, 5, 6, 0, 3]


def packed(active):
    return np.packbits(active.reshape(-1, cells.VOXELS), axis=1, bitorder="little").view(np.uint64)


def topology(leaves=LEAVES, tiles=TILES):
    active = np.random.default_rng(0).random((len(leaves), 512)) < 0.4
    active[10:11], active[11:12] = True, False
    tiles = sorted((cells.keys_of(origin), level, on) for origin, level, on in tiles)
    columns = (np.array([tile[at] for tile in tiles], dtype) for at, dtype in enumerate((np.int64, np.uint8, bool)))
    return Topology(np.sort(cells.keys_of(np.reshape(leaves, (-1, 3)))), packed(active), *columns)


def channel(on, type_name="float32"):
    dtype, item = TYPES[type_name]
    random, background = np.random.default_rng(1), np.array([3, 0, -5] if item else 3, dtype)
    leaves = (random.integers(-99, 99, (len(on.keys), 512, *item)) / 0.8).astype(dtype)
    for leaf, mask, multiples in zip(leaves, on.masks, INACTIVE, strict=False):
        off = np.unpackbits(mask.view(np.uint8), bitorder="little") == 0
        chosen = np.resize(np.array(multiples, dtype), off.sum())
        leaf[off] = np.multiply.outer(chosen, background)
    tiles = random.integers(10, 99, (len(on.tile_keys), *item)).astype(dtype)
    return Channel(leaves.reshape(-1, 8, 8, 8, *item), tiles, background[()])


def grid(type_name="float32", *, on=None, transform=TURNED, name=None, **more):
    on = on or topology()
    return Grid(on, {"v": channel(on, type_name)}, transform, type_name if name is None else name, **more)


@pytest.fixture
def read(tmp_path):
    def from_bytes(content):
        (tmp_path / "given.bin").write_bytes(content)
        return sf.voxels.read(tmp_path / "given.bin")

    return from_bytes


def assert_same(got, expected):
    """Bit for bit."""
    for field in ("name", "kind", "threshold", "extent", "metadata", "transform"):
        assert getattr(got, field) == getattr(expected, field)
    assert list(got.channels) == list(expected.channels)
    arrays = ([*each.arrays, *(held.background for held in each.channels.values())] for each in (got, expected))
    for ours, theirs in zip(*arrays, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert ours.tobytes() == theirs.tobytes()


# A second, plain writer. It makes one leaf, whose first three voxels are active, and one active tile beside it.


def text(content):
    data = content.encode() if isinstance(content, str) else content
    return struct.pack("<I", len(data)) + data


def mask(slots, *on):
    return np.packbits(np.isin(np.arange(slots), on), bitorder="little").tobytes()


def chunk(data, flags):
    if not flags & 5:
        return data
    squeezed = imagecodecs.blosc_encode(data) if flags & 4 else zlib.compress(data)
    return struct.pack("<q", len(squeezed)) + squeezed


def tree(values, *, half=False, flags=2, origins=((0, 0, 0),), leaf=None):
    """`values` are the background, the tile and the three voxels."""

    def buffer(slots, at, held):
        if not flags & 2:
            every = np.full((slots, *values.shape[1:]), values[0])
            every[at] = held
            held = every
        data = (held.astype("<f2") if half else held).tobytes()
        return bytes([0 if flags & 2 else 6]) + (chunk(data, flags) if data or not half else b"")

    upper = mask(32768, 0) + mask(32768) + buffer(32768, [], values[:0])
    lower = mask(4096, 0) + mask(4096, 1) + buffer(4096, [1], values[1:2])
    nodes = b"".join(struct.pack("<3i", *origin) + upper + lower + mask(512, 0, 1, 2) for origin in origins)
    leaves = (mask(512, 0, 1, 2) + (buffer(512, [0, 1, 2], values[2:]) if leaf is None else leaf)) * len(origins)
    return struct.pack("<I", 1) + values[:1].tobytes() + struct.pack("<II", 0, len(origins)) + nodes + leaves


def entry(body, type_name="float_5_4_3", *, name="g", flags=2, parent="", map_name="TranslationMap", numbers=(0, 0, 0)):
    half = text("is_saved_as_half_float") + text("bool") + text(bytes([type_name.endswith("_HalfFloat")]))
    table = struct.pack("<I", 2) + half + text("name") + text("string") + text(name)
    rest = struct.pack("<I", flags) + table + text(map_name) + np.array(numbers, "<f8").tobytes() + body
    return text(name) + text(f"Tree_{type_name}") + text(parent), rest


def archive(*entries, version=224, offsets=True):
    data = struct.pack(
        "<qIII?36sII", 0x56444220, version, 9, 0, offsets, str(uuid.NAMESPACE_OID).encode(), 0, len(entries)
    )
    for descriptor, rest in entries:
        start = len(data) + len(descriptor) + 24
        data += descriptor + (struct.pack("<3q", start, start, start + len(rest)) if offsets else bytes(24)) + rest
    return data
