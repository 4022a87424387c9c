"""Reads a JPEG file's headers, and refuses what libjpeg-turbo refuses in them, so that every device agrees."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from surefoot.jpeg import definitions, segments, tables
from surefoot.jpeg.definitions import PROCESSES, Process
from surefoot.jpeg.frames import Huffman, Member, Scan
from surefoot.jpeg.segments import APP0, APP14, BARE, DAC, DHT, DQT, DRI, EOI, NOTES, SOI, SOS, Segment, damaged
from surefoot.runtime.errors import InputError

MOST_SCANS = 500  # TurboJPEG's limit. Each costs a pass over the picture, and may take only a few bytes.
MOST_SEGMENTS = 20_000  # Full ones would hold over a gigabyte of metadata.
MOST_BLOCKS_IN_MCU = 10  # T.81, B.2.3
# Arithmetic coding fits a flat picture of any size in a few bytes, so its limit is a policy and not a bound.
ARITHMETIC_FREE_PIXELS = 1 << 26
ARITHMETIC_PIXELS_PER_BYTE = 1 << 12

_UNSUPPORTED = {0xCB: "arithmetic lossless", 0xF7: "JPEG-LS"} | dict.fromkeys(
    (0xC5, 0xC6, 0xC7, 0xCD, 0xCE, 0xCF, 0xDE), "hierarchical"
)


@dataclass
class Header:
    """What lies before a scan, or before the end of the file, and the tables that are in force after it."""

    segments: list[Segment] = field(default_factory=list)  # the last is SOS or EOI
    huffman: dict[int, Huffman] = field(default_factory=dict)  # by 16 * class + slot
    quantisation: dict[int, tuple[int, ...]] = field(default_factory=dict)
    restart_interval: int = 0
    earlier_segments: int = 0
    earlier_scans: int = 0

    @property
    def last(self) -> Segment:
        return self.segments[-1]

    def table(self, is_ac: int, slot: int) -> Huffman:
        if (table := self.huffman.get(16 * is_ac + slot)) is not None:
            return table
        if slot > 1:
            raise damaged(f"Huffman table {slot} is missing")
        return tables.STANDARD[is_ac][slot]  # Motion JPEG leaves them out.


class Jpeg:
    """A file, read up to its first scan."""

    def __init__(self, view: memoryview) -> None:
        if bytes(view[:2]) != segments.START:
            if not view.nbytes:
                raise InputError("the data is empty: pass a file's contents, and rewind a file that has been read")
            raise InputError(
                f"the data is not a JPEG file (it begins with {bytes(view[:8])!r}, not with FF D8): "
                "sf.io.read_image reads other formats"
            )
        self.view = view
        self.data = np.frombuffer(view, np.uint8)
        self.header = _read_header(view, 2, Header())
        if self.header.last.marker == EOI:
            raise damaged("it ends before its first scan")
        frames = [segment for segment in self.header.segments if segment.marker in PROCESSES]
        if len(frames) != 1:
            raise damaged(f"it has {len(frames)} frame headers")
        self.frame_segment = frames[0]
        self.process = PROCESSES[frames[0].marker]
        body = self.body(frames[0])
        self.frame = definitions.read_frame(body, self.process, *self._color_hints())
        self._ids, self._quantisation_slots = body[6::3], body[8::3]
        self._headers = {self.header.last.end: self.header}  # by the start of their scans
        self.components_in(self.header)

    def body(self, segment: Segment) -> bytes:
        return bytes(self.view[segment.start : segment.end])

    def check_size(self) -> None:
        """Refuse a frame that the rest of the file is too short to fill."""
        frame, held = self.frame, len(self.view) - self.header.last.end
        if self.process.arithmetic:
            fits = frame.width * frame.height <= max(ARITHMETIC_FREE_PIXELS, ARITHMETIC_PIXELS_PER_BYTE * held)
        else:
            units = frame.samples if self.process.order == "lossless" else frame.blocks
            bits = 2 if self.process.order == "sequential" else 1  # a DC code and an end of block; or the first alone
            fits = bits * sum(rows * columns for rows, columns in map(units, range(len(self._ids)))) <= 8 * held
        if not fits:
            raise InputError(
                f"the JPEG file is truncated or damaged (it claims {frame.width} x {frame.height} pixels, but has "
                f"only {held:,} bytes of data for them): get a whole copy of it"
            )

    @cached_property
    def for_gpu(self) -> bool:
        """Whether the GPU's decoder may try it."""
        if self.process != Process("sequential", False) or len(set(self._ids)) < len(self._ids):
            return False
        try:
            return bool(self.first_scan)
        except InputError:
            return False

    @cached_property
    def first_scan(self) -> Scan:
        return self._scan(self.header)

    def scan_after(self, end: int, previous: Scan) -> Scan | None:
        """The next scan of a sequential file, or None at its end. A marker, or its fill, ended `previous` at `end`."""
        if self.view[end + 1 : end + 2] == bytes([EOI]):
            return None
        header = self._header_after(end, self._headers[previous.start])
        marker, start, _ = header.segments[0]
        if (marker in BARE and marker != EOI) or (self.data[end : start - (1 if marker == EOI else 3)] != 0xFF).any():
            raise damaged(f"the scan at byte {previous.start:,} goes on after its last block")
        if header.last.marker == EOI:
            return None
        self._headers[header.last.end] = header
        return self._scan(header)

    def headers(self) -> Iterator[tuple[Header, int]]:
        """Every header of the file, with the end of its scan. This alone searches the entropy-coded data."""
        header = self.header
        while header.last.marker == SOS:
            end = segments.end_of_scan(self.view, header.last.end)
            yield header, end
            header = self._header_after(end, header)
        yield header, header.last.end

    def components_in(self, header: Header) -> list[int]:
        """The indices in the frame of a scan's components."""
        body = self.body(header.last)
        if not body or not 1 <= body[0] <= len(self._ids) or len(body) != 2 * body[0] + 4:
            raise damaged(f"the scan header at byte {header.last.start - 4:,} has the wrong length or count")
        found: list[int] = []
        for name in body[1:-3:2]:
            # The search goes on from the last one found: T.81 wants the frame's order, and some writers repeat a name.
            if (index := self._ids.find(name, found[-1] + 1 if found else 0)) < 0:
                raise damaged(f"a scan has the components {list(body[1:-3:2])}, and the frame {list(self._ids)}")
            found.append(index)
        blocks = sum(self.frame.components[index].across * self.frame.components[index].down for index in found)
        if len(found) > 1 and blocks > MOST_BLOCKS_IN_MCU:
            raise damaged(f"an MCU has {blocks} blocks, and at most {MOST_BLOCKS_IN_MCU} are allowed")
        return found

    def _header_after(self, end: int, previous: Header) -> Header:
        following = replace(
            previous,
            segments=[],
            huffman=dict(previous.huffman),
            quantisation=dict(previous.quantisation),
            earlier_segments=previous.earlier_segments + len(previous.segments),
            earlier_scans=previous.earlier_scans + 1,
        )
        header = _read_header(self.view, end, following)
        if any(segment.marker in PROCESSES for segment in header.segments):
            raise damaged("it has a second frame header")
        if header.last.marker == SOS and header.earlier_scans >= MOST_SCANS:
            raise InputError(f"the JPEG file has over {MOST_SCANS} scans, which is the limit: rewrite it with jpegtran")
        return header

    def _scan(self, header: Header) -> Scan:
        # A sequential scan's last three bytes mean nothing, and some phones leave them 0. libjpeg ignores them too.
        members = []
        for index, slots in zip(self.components_in(header), self.body(header.last)[2:-3:2], strict=True):
            if (quantisation := header.quantisation.get(self._quantisation_slots[index])) is None:
                raise damaged(f"quantisation table {self._quantisation_slots[index]} is missing")
            dc, ac = header.table(0, slots >> 4), header.table(1, slots & 15)
            if not definitions.is_valid(dc, ac):
                raise damaged(f"a Huffman table of component {index + 1} is invalid")
            members.append(Member(index, dc, ac, quantisation))
        return Scan(tuple(members), header.restart_interval, header.last.end)

    def _color_hints(self) -> tuple[bool, int | None]:
        """Whether there is a JFIF segment, and the transform of the last Adobe segment."""
        jfif, transform = False, None
        for marker, start, end in self.header.segments:
            if marker == APP0 and end - start >= 14 and bytes(self.view[start : start + 5]) == segments.JFIF:
                jfif = True
            elif marker == APP14 and end - start >= 12 and bytes(self.view[start : start + 5]) == segments.ADOBE:
                transform = self.view[start + 11]
        return jfif, transform


def parse(data: Any) -> Jpeg:
    """Read contiguous bytes up to the first scan, for decoding."""
    jpeg = Jpeg(memoryview(data).toreadonly())
    jpeg.check_size()
    return jpeg


def _read_header(view: memoryview, at: int, header: Header) -> Header:
    """Add to a header what lies between an offset and the next SOS or EOI."""
    for segment in segments.walk(view, at):
        marker, start, end = segment
        header.segments.append(segment)
        if header.earlier_segments + len(header.segments) > MOST_SEGMENTS:
            raise damaged(f"it has over {MOST_SEGMENTS:,} segments")
        if marker == DHT:
            header.huffman.update(definitions.read_huffman(bytes(view[start:end])))
        elif marker == DQT:
            header.quantisation.update(definitions.read_quantisation(bytes(view[start:end])))
        elif marker in (SOS, EOI):
            break
        elif marker == DRI:
            if end - start != 2:
                raise damaged(f"a restart interval has {end - start} bytes")
            header.restart_interval = view[start] << 8 | view[start + 1]
        elif marker == DAC:
            definitions.check_conditioning(bytes(view[start:end]))
        elif marker in _UNSUPPORTED:
            raise InputError(
                f"the JPEG file is {_UNSUPPORTED[marker]} (marker FF {marker:02X}), which libjpeg-turbo does not "
                "decode, or it is damaged: convert it with another program"
            )
        elif marker == SOI or not (marker in NOTES or marker in PROCESSES or marker in BARE):
            raise damaged(f"the marker FF {marker:02X} has no place before byte {start:,}")
    return header
