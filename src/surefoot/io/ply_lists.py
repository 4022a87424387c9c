"""Binary PLY records that hold lists, where each one's place depends on all before it."""

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray


@jit.kernel
def strip_lists(data: HostArray, rows: int, sizes: HostArray, big_endian: bool, packed: HostArray) -> int:
    """Copy all but the lists to `packed`. Returns where the rows end, or -1 if `data` ends first.

    `sizes` is [properties, 2]: the bytes of a list's length, or 0 for a scalar, and the bytes of a value.
    """
    at = filled = 0
    for _ in range(rows):
        for index in range(len(sizes)):
            prefix, size = sizes[index, 0], sizes[index, 1]
            if at + (prefix if prefix else size) > len(data):
                return -1
            length = 0
            for byte in range(prefix):
                length = min(256 * length + data[at + (byte if big_endian else prefix - 1 - byte)], len(data))
            if prefix:
                at += prefix + length * size
            else:
                for byte in range(size):
                    packed[filled + byte] = data[at + byte]
                at, filled = at + size, filled + size
    return at if at <= len(data) else -1
