"""The markers of a JPEG file, and the segments that they open (ITU-T T.81, annex B)."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from surefoot.runtime.errors import InputError

TEM, DHT, DAC, RST0, SOI, EOI, SOS, DQT, DNL, DRI = 0x01, 0xC4, 0xCC, 0xD0, 0xD8, 0xD9, 0xDA, 0xDB, 0xDC, 0xDD
SOF0, SOF2, APP0, APP1, APP2, APP14, COM = 0xC0, 0xC2, 0xE0, 0xE1, 0xE2, 0xEE, 0xFE
NOTES = frozenset([*range(APP0, APP0 + 16), COM, DNL])  # segments that say nothing of the coded data
BARE = frozenset([TEM, *range(RST0, RST0 + 8), SOI, EOI])  # markers without a length
START, END = bytes([0xFF, SOI]), bytes([0xFF, EOI])  # of a file
# How the bodies of application segments begin. EXIF's is in io.exif, since other formats have it too.
JFIF, ADOBE, ICC, XMP = b"JFIF\0", b"Adobe", b"ICC_PROFILE\0", b"http://ns.adobe.com/xap/1.0/\0"

_MARKER = re.compile(rb"\xff[^\x00\xff]")
_END_OF_SCAN = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")


class Segment(NamedTuple):
    marker: int
    start: int  # of its body, which follows the length
    end: int


def damaged(fault: str) -> InputError:
    return InputError(f"the JPEG file is damaged ({fault}): get a whole copy of it")


def truncated(size: int) -> InputError:
    return InputError(f"the JPEG file is truncated (it stops after {size:,} bytes): get a whole copy of it")


def walk(data: memoryview, at: int) -> Iterator[Segment]:
    """The segments from an offset on, past any stray bytes between them. The caller stops at SOS or EOI."""
    size = len(data)
    while True:
        if at + 1 >= size or data[at] != 0xFF or data[at + 1] in (0, 0xFF):
            if not (found := _MARKER.search(data, at)):
                raise truncated(size)
            at = found.start()
        marker = data[at + 1]
        if marker in BARE:
            start = at = at + 2
        else:
            start = at + 4
            if start > size or (at := at + 2 + (data[at + 2] << 8 | data[at + 3])) > size:
                raise truncated(size)
            if at < start:
                if marker not in NOTES:
                    raise damaged(f"the segment at byte {start - 4:,} has a length of {at - start + 2}")
                at = start  # as in libjpeg
        yield Segment(marker, start, at)


def end_of_scan(data: memoryview, start: int) -> int:
    """The offset of the marker that ends the entropy-coded data which begins at `start`."""
    if not (found := _END_OF_SCAN.search(data, start)):
        raise truncated(len(data))
    return found.start()
