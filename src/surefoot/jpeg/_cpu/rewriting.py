"""A copy of a file without the harmless quirks that libjpeg-turbo warns of, so that any warning means damage."""

from surefoot.jpeg.parsing import Header, Jpeg
from surefoot.jpeg.segments import BARE, NOTES, SOS, damaged

_ADOBE = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00"  # a segment that states the colours, but for its last byte
_TRANSFORMS = {"ycbcr": b"\x01", "ycck": b"\x02"}
_WHOLE_BLOCKS = bytes([0, 63, 0])  # how the header of a sequential scan should end


def tidy(jpeg: Jpeg, scans: list[tuple[Header, int]], colors: str) -> tuple[bytearray, int]:
    """The file without metadata and stray bytes, labelled as holding `colors`; and the offset of its precision."""
    parts: list[bytes | memoryview] = [b"\xff\xd8", _ADOBE, _TRANSFORMS.get(colors, b"\x00")]
    precision_at, missing = 0, set(range(len(jpeg.frame.components)))
    for header, end in scans:
        for segment in header.segments:
            if segment == jpeg.frame_segment:
                precision_at = sum(map(len, parts)) + 4
            if segment.marker not in NOTES and segment.marker not in BARE:
                parts.append(jpeg.view[segment.start - 4 : segment.end])
        if header.last.marker == SOS:
            missing -= set(jpeg.components_in(header))
            if jpeg.process.order == "sequential":
                parts[-1:] = parts[-1][: -len(_WHOLE_BLOCKS)], _WHOLE_BLOCKS
            parts.append(jpeg.view[header.last.end : end])
    if missing:  # libjpeg would fill it with grey, and say nothing.
        raise damaged(f"component {min(missing) + 1} of {len(jpeg.frame.components)} has no scan")
    return bytearray().join([*parts, b"\xff\xd9"]), precision_at
