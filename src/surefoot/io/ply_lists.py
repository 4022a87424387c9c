"""Binary PLY records that hold lists, where each one's place depends on all before it."""

from surefoot.runtime import jit
from surefoot.runtime.arrays import HostArray


@jit.kernel
def part_lists(
    data: HostArray,
    rows: int,
    sizes: HostArray,  # [properties, 2]: the bytes of a list's length, or 0 for a scalar, and the bytes of a value
    big_endian: bool,
    packed: HostArray,
    picked: int,
    items: HostArray,
    lengths: HostArray,  # [rows], if a list is picked
) -> int:
    """Copy the scalars to `packed`, and one list to `items`. Returns where the rows end, or -1 if `data` ends first."""
    at = filled = listed = 0
    for row in range(rows):
        for index in range(len(sizes)):
            prefix, size = sizes[index, 0], sizes[index, 1]
            if at + prefix > len(data):
                return -1
            length = 0 if prefix else 1
            for byte in range(prefix):
                length = min(256 * length + data[at + (byte if big_endian else prefix - 1 - byte)], len(data))
            at, size = at + prefix, length * size
            if at + size > len(data):
                return -1
            if not prefix:
                for byte in range(size):
                    packed[filled + byte] = data[at + byte]
                filled += size
            elif index == picked:
                for byte in range(size):
                    items[listed + byte] = data[at + byte]
                lengths[row], listed = length, listed + size
            at += size
    return at
