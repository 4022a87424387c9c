"""A copy of a file without the harmless quirks that libjpeg-turbo warns of, so that any warning means damage."""

from itertools import pairwise, product

from surefoot.jpeg import headers
from surefoot.jpeg.frames import BLOCK
from surefoot.jpeg.parsing import Header, Jpeg
from surefoot.jpeg.segments import ADOBE, APP14, BARE, END, NOTES, SOS, START, damaged

_ADOBE = ADOBE + b"\x00\x64\x00\x00\x00\x00"  # with a version and flags; the next byte states the colours
_TRANSFORMS = {"ycbcr": b"\x01", "ycck": b"\x02"}
_WHOLE_BLOCKS = bytes([0, 63, 0])  # how the header of a sequential scan should end


def tidy(jpeg: Jpeg, scans: list[tuple[Header, int]], colors: str) -> tuple[bytearray, int]:
    """The file without metadata and stray bytes, labelled as holding `colors`; and the offset of its precision."""
    _check_none_lost(jpeg, scans)
    parts: list[bytes | memoryview] = [START, headers.segment(APP14, _ADOBE + _TRANSFORMS.get(colors, b"\x00"))]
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
    return bytearray().join([*parts, END]), precision_at


def _check_none_lost(jpeg: Jpeg, scans: list[tuple[Header, int]]) -> None:
    """libjpeg fills in for a missing scan, and says nothing. A scan whose marker is damaged looks like stray bytes."""
    count, progressive = len(jpeg.frame.components), jpeg.process.order == "progressive"
    missing = set(range(count))
    unsent = set(product(missing, range(BLOCK**2))) if progressive else set()  # coefficients of components
    finished = 0  # coefficients whose last bit has come
    for header, _ in scans[:-1]:
        members = jpeg.components_in(header)
        missing -= set(members)
        first, last, bits = jpeg.body(header.last)[-3:]
        unsent -= set(product(members, range(first, last + 1)))
        finished += 0 if bits & 15 else len(members) * (last + 1 - first)
    if missing:
        raise damaged(f"component {min(missing) + 1} of {count} has no scan")
    if unsent:
        component, coefficient = min(unsent)
        raise damaged(f"a scan is missing: none has coefficient {coefficient} of component {component + 1}")
    # A progression may leave out the lowest bits by design, so that is refused only if something else is amiss.
    if progressive and finished < count * BLOCK**2:
        for before, after in pairwise(segment for header, _ in scans for segment in header.segments):
            if before.marker != SOS and after.start - before.end > (2 if after.marker in BARE else 4):
                raise damaged(f"a scan is missing, and stray bytes begin at byte {before.end:,}")
