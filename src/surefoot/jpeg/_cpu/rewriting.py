"""A copy of a file without the harmless quirks that libjpeg-turbo warns of, so that any warning means damage."""

from itertools import pairwise

from surefoot.jpeg.frames import BLOCK
from surefoot.jpeg.parsing import Header, Jpeg
from surefoot.jpeg.segments import BARE, NOTES, SOS, damaged

_ADOBE = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00"  # a segment that states the colours, but for its last byte
_TRANSFORMS = {"ycbcr": b"\x01", "ycck": b"\x02"}
_WHOLE_BLOCKS = bytes([0, 63, 0])  # how the header of a sequential scan should end


def tidy(jpeg: Jpeg, scans: list[tuple[Header, int]], colors: str) -> tuple[bytearray, int]:
    """The file without metadata and stray bytes, labelled as holding `colors`; and the offset of its precision."""
    _check_none_lost(jpeg, scans)
    parts: list[bytes | memoryview] = [b"\xff\xd8", _ADOBE, _TRANSFORMS.get(colors, b"\x00")]
    precision_at = 0
    for header, end in scans:
        for segment in header.segments:
            if segment == jpeg.frame_segment:
                precision_at = sum(map(len, parts)) + 4
            if segment.marker not in NOTES and segment.marker not in BARE:
                parts.append(jpeg.view[segment.start - 4 : segment.end])
        if header.last.marker == SOS:
            if jpeg.process.order == "sequential":
                parts[-1:] = parts[-1][: -len(_WHOLE_BLOCKS)], _WHOLE_BLOCKS
            parts.append(jpeg.view[header.last.end : end])
    return bytearray().join([*parts, b"\xff\xd9"]), precision_at


def _check_none_lost(jpeg: Jpeg, scans: list[tuple[Header, int]]) -> None:
    """libjpeg fills in for a missing scan, and says nothing. A scan whose marker is damaged looks like stray bytes."""
    count = len(jpeg.frame.components)
    missing, finished = set(range(count)), 0  # components; coefficients whose last bit has come
    for header, _ in scans[:-1]:
        members = jpeg.components_in(header)
        missing -= set(members)
        first, last, bits = jpeg.body(header.last)[-3:]
        finished += 0 if bits & 15 else len(members) * (last + 1 - first)
    if missing:
        raise damaged(f"component {min(missing) + 1} of {count} has no scan")
    # A progression may stop early by design, so it is refused only if something else is amiss.
    if jpeg.process.order == "progressive" and finished < count * BLOCK**2:
        for before, after in pairwise(segment for header, _ in scans for segment in header.segments):
            if before.marker != SOS and after.start - before.end > (2 if after.marker in BARE else 4):
                raise damaged(f"a scan is missing, and stray bytes begin at byte {before.end:,}")
