"""Colour weights, and quantisation and Huffman tables, made as libjpeg makes them (ITU-T T.81, annexes C and K)."""

import heapq
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from surefoot.jpeg.frames import Huffman

LONGEST_CODE = 16
_RESERVED = 256  # a symbol that is never sent, which keeps the code of all ones unused

# By the pixels' colours: for each component, the weights of the three channels and an offset, times 65,536.
_CENTRE = 128 * 65536 + 32767
_RGB = np.array([[19595, 38470, 7471, 32768], [-11059, -21709, 32768, _CENTRE], [32768, -27439, -5329, _CENTRE]])
_UNCHANGED = 65536 * np.eye(3, 4, dtype=int)
WEIGHTS = {"rgb": _RGB, "bgr": _RGB[:, [2, 1, 0, 3]], "ycbcr": _UNCHANGED, "grey": _UNCHANGED}

# Diagonal by diagonal, upward and downward in turn.
ZIGZAG = sorted(range(64), key=lambda at: (at // 8 + at % 8, at if (at // 8 + at % 8) % 2 else -at))

# Tables K.1 and K.2, in zigzag order.
_QUALITY_50 = (
    bytes.fromhex(
        "100b0c0e0c0a100e0d0e1211101318281a181616183123251d283a333d3c3933"
        "383740485c4e404457453738506d51575f626768673e4d71797064785c656763"
    ),
    bytes.fromhex("1112121815182f1a1a2f63423842").ljust(64, b"\x63"),
)


def _standard_ac(counts: str, likeliest: str) -> Huffman:
    """The other pairs of a run and a size follow in their own order."""
    first = bytes.fromhex(likeliest)
    rest = bytes(symbol for symbol in range(256) if 1 <= symbol % 16 <= 10 and symbol not in first)
    return Huffman(bytes.fromhex(counts), first + rest)


# Tables K.3 to K.6, as STANDARD[is_ac][is_chroma].
STANDARD = (
    (
        Huffman(bytes.fromhex("00010501010101010100000000000000"), bytes(range(12))),
        Huffman(bytes.fromhex("00030101010101010101010000000000"), bytes(range(12))),
    ),
    (
        _standard_ac(
            "0002010303020403050504040000017d",
            "01020300041105122131410613516107227114328191a1082342b1c11552d1f02433627282",
        ),
        _standard_ac(
            "00020102040403040705040400010277",
            "000102031104052131061241510761711322328108144291a1b1c109233352f0156272d10a162434e125f1",
        ),
    ),
)


@cache
def quantisation(quality: int) -> tuple[bytes, ...]:
    """The luma's and the chroma's table, in zigzag order, and within the 8 bits that baseline allows."""
    percent = 5000 // quality if quality < 50 else 200 - 2 * quality
    return tuple(bytes(min(max((step * percent + 50) // 100, 1), 255) for step in table) for table in _QUALITY_50)


def codes(table: Huffman) -> Iterator[tuple[int, int, int]]:
    """Each symbol, with its code and the code's length."""
    code, done = 0, 0
    for length, count in enumerate(table.counts, 1):
        for symbol in table.symbols[done : done + count]:
            yield symbol, code, length
            code += 1
        code, done = 2 * code, done + count


def optimal(counts: Sequence[int]) -> Huffman:
    """The table for symbols that occur this often (K.2). Of equally rare ones, the larger is merged first."""
    # One integer holds a count and a symbol, and sorts as the pair would.
    heap = [count << 9 | _RESERVED - symbol for symbol, count in enumerate(counts) if count] + [1 << 9]
    heap.sort()
    merges = []
    while len(heap) > 1:
        rarest = heapq.heappop(heap)
        merges.append((rarest & 511, heapq.heapreplace(heap, rarest + (heap[0] & ~511)) & 511))
    lengths = {heap[0] & 511: 0}
    for kept, merged in reversed(merges):
        lengths[kept] = lengths[merged] = lengths[kept] + 1

    census = [0] * (max(LONGEST_CODE, *lengths.values()) + 1)
    for length in lengths.values():
        census[length] += 1
    for length in range(len(census) - 1, LONGEST_CODE, -1):  # Figure K.3.
        while census[length]:
            shorter = next(at for at in range(length - 2, 0, -1) if census[at])
            census[length] -= 2
            census[length - 1] += 1
            census[shorter + 1] += 2
            census[shorter] -= 1
    census[max(length for length, count in enumerate(census) if count)] -= 1
    ranked = sorted([length << 8 | _RESERVED - key for key, length in lengths.items() if key])
    return Huffman(bytes(census[1 : LONGEST_CODE + 1]), bytes([rank & 255 for rank in ranked]))
