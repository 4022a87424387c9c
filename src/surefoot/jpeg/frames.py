"""How a JPEG picture is laid out in components, blocks and MCUs (ITU-T T.81, annex A)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

BLOCK = 8  # samples a side
LONGEST_SIDE = 65_500  # libjpeg's limit


class Huffman(NamedTuple):
    """A table as a DHT segment holds it."""

    counts: bytes  # of the codes of 1 to 16 bits
    symbols: bytes


class Component(NamedTuple):
    across: int  # its sampling factors: the blocks that it has in an MCU
    down: int


@dataclass(frozen=True)
class Frame:
    width: int
    height: int
    components: tuple[Component, ...]
    colors: str  # what the components hold: "grey", "ycbcr", "rgb", "cmyk" or "ycck"
    precision: int = 8

    @cached_property
    def finest(self) -> Component:
        return Component(*map(max, zip(*self.components, strict=True)))

    @cached_property
    def mcus(self) -> tuple[int, int]:
        """Rows and columns of MCUs in an interleaved scan."""
        return _parts(self.height, BLOCK * self.finest.down), _parts(self.width, BLOCK * self.finest.across)

    @cached_property
    def block_count(self) -> int:
        """Of all components, with the blocks that only fill an MCU."""
        return math.prod(self.mcus) * sum(map(math.prod, self.components))

    def samples(self, component: int) -> tuple[int, int]:
        """Rows and columns of a component, without padding."""
        across, down = self.components[component]
        return _parts(self.height * down, self.finest.down), _parts(self.width * across, self.finest.across)

    def blocks(self, component: int) -> tuple[int, int]:
        """Rows and columns of blocks in a scan of this component alone."""
        rows, columns = self.samples(component)
        return _parts(rows, BLOCK), _parts(columns, BLOCK)

    def layout(self, members: Sequence[int], side: int = BLOCK) -> tuple[tuple[int, int], list[Component]]:
        """Rows and columns of MCUs in a scan of these components, and the blocks that each has in one.

        A lossless scan has samples for blocks: its `side` is 1.
        """
        if len(members) == 1:
            rows, columns = self.samples(members[0])
            return (_parts(rows, side), _parts(columns, side)), [Component(1, 1)]
        mcus = _parts(self.height, side * self.finest.down), _parts(self.width, side * self.finest.across)
        return mcus, [self.components[index] for index in members]


class Member(NamedTuple):
    """A component in a sequential scan, with the tables that were in force when the scan began."""

    component: int  # its index in the frame
    dc: Huffman
    ac: Huffman
    quantisation: tuple[int, ...]  # in zigzag order


class Scan(NamedTuple):
    members: tuple[Member, ...]
    restart_interval: int  # MCUs, or 0
    start: int  # where its entropy-coded data begins in the file


def _parts(whole: int, part: int) -> int:
    return -(-whole // part)
