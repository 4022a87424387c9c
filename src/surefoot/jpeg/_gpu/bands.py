"""The decoder's second pass, over rows of MCUs: from indexed blocks to pixels."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surefoot.jpeg._gpu import scans
from surefoot.jpeg._gpu.scans import THREADS, IrregularError, Layout
from surefoot.jpeg.frames import BLOCK, Frame
from surefoot.runtime import arrays, pieces
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.boxes import Box
from surefoot.runtime.cuda import GRAIN, WORDS, CudaCall
from surefoot.runtime.kernels import Kernel, packed, structure
from surefoot.runtime.pieces import Pass, Piece

COLORS = ("grey", "ycbcr", "rgb", "cmyk", "ycck")
LONGEST_WINDOW = 2**29 - 1  # bytes, whose bits the kernels count in 32
MARGIN = 8  # bytes, so that a block's last symbol is not taken for the window's end

_SAMPLES = WORDS[1], WORDS[2]
DECODE_BLOCKS = Kernel(Path(__file__).with_name("blocks.cu"), "decode_blocks", _SAMPLES, scans.CONSTANTS)
TO_PIXELS = Kernel(
    Path(__file__).with_name("colours.cu"),
    "to_pixels",
    _SAMPLES,
    {f"COLORS_{name.upper()}": at for at, name in enumerate(COLORS)},
)


class Indexed(NamedTuple):
    """A component, once its scan has been indexed."""

    layout: Layout
    member: int
    entries: Array  # of the whole scan
    end: int  # of the scan in the file


class Source:
    """What a band needs of one component."""

    def __init__(self, frame: Frame, indexed: Indexed, data: Array, mcu_rows: slice) -> None:
        layout, member, self.entries, self.end = indexed
        self.layout, self.member, self.data = layout, member, data
        component = layout.scan.members[member].component
        (across, down), finest = frame.components[component], frame.finest
        self.samples, (block_rows, self.columns) = frame.samples(component), frame.blocks(component)
        self.ratios = finest.across // across, finest.down // down
        # libjpeg repeats samples where it has no better rule, and in rows too short for the rule.
        self.is_smooth = self.ratios == (1, 2) or (self.ratios in ((2, 1), (2, 2)) and self.samples[1] > 2)
        halo = self.is_smooth and self.ratios[1] == 2
        self.rows = range(max(mcu_rows.start * down - halo, 0), min(mcu_rows.stop * down + halo, block_rows))
        in_mcu, per_row = layout.factors[member].down, layout.mcus[1] * len(layout.slots)
        self.blocks = slice(self.rows.start // in_mcu * per_row, -(-self.rows.stop // in_mcu) * per_row)
        self.dtype = np.dtype(np.uint8 if frame.precision == 8 else np.uint16)

    def span(self) -> slice:
        """The bytes of the file that hold the blocks."""
        if not arrays.on_host(self.entries):
            return slice(self.layout.scan.start, self.end + MARGIN)
        first, stop = self.blocks.start, self.blocks.stop
        end = int(self.entries[stop]) >> 19 if stop < len(self.entries) else self.end
        return slice(int(self.entries[first]) >> 19, end + MARGIN)

    def needs(self) -> int:
        plane = len(self.rows) * self.columns * BLOCK**2 * self.dtype.itemsize + scans.LOOKUP_BYTES + 4 * GRAIN
        if not arrays.on_host(self.entries):
            return plane
        span = self.span()
        return plane + span.stop - span.start + self.entries[self.blocks].nbytes

    def decode(self, call: CudaCall, irregular: Array) -> HostArray:
        """Returns the kernels' `Plane`."""
        layout, member, span = self.layout, self.layout.scan.members[self.member], self.span()
        plane = call.empty((BLOCK * len(self.rows), BLOCK * self.columns), self.dtype)
        order = *layout.factors[self.member], layout.mcus[1], len(layout.slots)
        first_entry = self.blocks.start - layout.slots.index(self.member)
        call.launch(
            DECODE_BLOCKS,
            len(self.rows) * self.columns,
            scans.window(call.read(self.data[span]), span.start),
            call.read(np.frombuffer(scans.lookup(member.ac), np.uint8)),
            call.read(self.entries[self.blocks]),
            structure("i" * 8, self.rows.start, len(self.rows), self.columns, *order, first_entry),
            packed(np.array(member.quantisation, np.uint16)),
            plane,
            irregular,
            variant=WORDS[plane.itemsize],
            block=THREADS,
        )
        row_0 = plane.data.ptr - BLOCK * self.rows.start * plane.strides[0]
        return structure("qiiiiii", row_0, plane.shape[1], *self.samples, *self.ratios, self.is_smooth)


def reconstruct(
    call: CudaCall, frame: Frame, components: Sequence[Indexed], data: Array, picture: Array, mode: str | None
) -> None:
    """Write `picture`, which is a view of the result in the stored orientation."""
    colors = frame.colors
    if colors == "ycbcr" and mode == "grey":
        colors, components = "grey", components[:1]
    elif mode == "ycbcr":
        colors = "rgb"  # Which is to say, as they are.
    band_rows, staged = BLOCK * frame.finest.down, arrays.on_host(picture)

    @lru_cache(maxsize=1)
    def planned(top: int, bottom: int) -> tuple[list[Source], Array, int]:
        sources = [Source(frame, indexed, data, slice(top, bottom)) for indexed in components]
        part = picture[top * band_rows : bottom * band_rows]
        return sources, part, sum(source.needs() for source in sources) + staged * part.nbytes + GRAIN

    def needs(box: Box) -> int:
        return planned(box[0].start, box[0].stop)[2]

    def compute(box: Box, state: None) -> Piece:
        sources, target, _ = planned(box[0].start, box[0].stop)
        irregular, writes = call.read(np.zeros(1, np.uint32)), []
        planes = [source.decode(call, irregular) for source in sources]
        if staged:
            upright, turn = _upright(target)
            writes.append((upright, call.empty(upright.shape, upright.dtype)))
            target = turn(writes[0][1])
        rows, columns = target.shape[:2]
        facts = box[0].start * band_rows, rows, columns, 1 if target.ndim == 2 else 3, target.itemsize == 1
        call.launch(
            TO_PIXELS,
            rows * -(-columns // 4),
            packed(*(planes * 4)[:4]),
            np.int32(len(planes)),
            structure("Qqqiiiiii", target.data.ptr, *target.strides[:2], *facts, COLORS.index(colors)),
            variant=_SAMPLES[frame.precision > 8],
        )
        if call.fetch(irregular)[0]:
            raise IrregularError
        return Piece(writes)

    pieces.run(call, Pass("decoding", frame.mcus[:1], needs, compute, steps=4 * band_rows * frame.width, in_order=True))


def _upright(view: Array) -> tuple[Array, Callable[[Array], Array]]:
    """A flipped or transposed view in the order of its memory, and what makes such an array like the view again."""
    flips = tuple(slice(None, None, -1 if stride < 0 else 1) for stride in view.strides[:2])
    order = 0, int(abs(view.strides[0]) < abs(view.strides[1]))
    return view[flips].swapaxes(*order), lambda array: array.swapaxes(*order)[flips]
