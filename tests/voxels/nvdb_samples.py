"""A second, plain writer of .nvdb files, for the forms that we read and do not write."""

import struct
import zlib

import imagecodecs
import numpy as np

# By a value's bytes, as a C++ compiler lays them out: where the root has the background, and its size; where a root's
# tile has the value, and its size; the bytes before an upper node's table, a lower node's, and a leaf's values.
PLACES = dict.fromkeys((1, 2, 4), (28, 64, 20, 32, 8256, 1088, 96))
PLACES |= {8: (32, 96, 24, 32, 8256, 1088, 128), 12: (28, 96, 20, 32, 8256, 1088, 128)}
PLACES |= {24: (32, 128, 24, 64, 8288, 1120, 160)}
FLOATS = np.arange(516, dtype="<f4")


def version(minor, major=32):
    return major << 21 | minor << 10


def buffer(code=1, values=FLOATS, *, leaf=None, flags=0, name=b"g", kind=0, minor=3, x=0, slots=(0,), magic=b"0"):
    """A grid with its nodes in reverse: the leaf, which is at (x, 0, 0) and has three active voxels, comes first.

    `values` are the background, an active tile of each level, and the voxels. `leaf` replaces all after a leaf's mask.
    All `slots` of the lower node refer to that leaf.
    """
    background_at, root_size, value_at, tile_size, upper_head, lower_head, leaf_head = PLACES[values[0].nbytes]
    body = bytes(leaf_head - 80) + values[4:].tobytes() if leaf is None else leaf
    nodes = [struct.pack("<3i3xBQ56x", x, 0, 0, flags, 7) + body]
    for count, head, tile, children in (4096, lower_head, values[1], slots), (32768, upper_head, values[2], (0,)):
        table = np.zeros((count, -(-tile.nbytes // 8) * 8), np.uint8)
        table[:, : tile.nbytes] = list(values[0].tobytes())
        table[-1, : tile.nbytes] = list(tile.tobytes())
        table.view("<i8")[list(children), 0] = -len(nodes[-1])
        masks = np.packbits([np.isin(np.arange(count), on) for on in (count - 1, children)], bitorder="little")
        nodes.append((bytes(32) + masks.tobytes()).ljust(head, b"\0") + table.tobytes())
    root = struct.pack("<24xI", 2).ljust(background_at, b"\0") + values[0].tobytes()
    child = struct.pack("<Qq", x % 2**32 >> 12 << 42, -len(nodes[-1]))
    tile = struct.pack("<QqI", 1, 0, 1).ljust(value_at, b"\0") + values[3].tobytes()
    nodes.append(root.ljust(root_size, b"\0") + child.ljust(tile_size, b"\0") + tile.ljust(tile_size, b"\0"))
    *offsets, end = np.cumsum([64, *map(len, nodes)]).tolist()
    header = b"NanoVDB" + magic + struct.pack("<q4IQ256s88x", -1, version(minor), 0, 0, 1, 672 + end, name)
    header += struct.pack("<22d72x2I32x", *np.eye(3).flat, *np.eye(3).flat, 0, 0, 0, 1, kind, code)
    return header + struct.pack("<4q6IQ", *offsets, len(slots), 1, 1, 1, 1, 1, 0) + b"".join(nodes)


def segment(*buffers, codec=0, magic=b"0", major=32):
    """With no stored sizes in its entries, since those of Warp's files are wrong."""
    data = b"NanoVDB" + magic + struct.pack("<IHH", version(3, major), len(buffers), codec)
    for grid in buffers:
        name, (kind, code) = grid[40:296].rstrip(b"\0") + b"\0", struct.unpack_from("<2I", grid, 632)
        data += struct.pack("<Q24x2I96xI36x", len(grid), code, kind, len(name)) + name
    for grid in buffers:
        packed = (bytes, zlib.compress, imagecodecs.blosc_encode)[codec](grid)
        data += (struct.pack("<Q", len(packed)) if codec else b"") + packed
    return data


def patched(data, at, form, *numbers):
    changed = bytearray(data)
    struct.pack_into(form, changed, at, *numbers)
    return bytes(changed)
