"""Wavefront OBJ."""

from typing import BinaryIO

from surefoot.io.meshes import text
from surefoot.io.meshes.polygons import Mesh, Model
from surefoot.runtime.errors import InputError


def read(file: BinaryIO) -> Model:
    """All objects and groups together."""
    file.seek(-1, 2)
    listing, ends_a_line, number, words = text.Listing(), file.read() in b"\r\n", 0, [""]
    file.seek(0)
    for number, words in text.lines_of(file):
        key = words[0].lower()
        if key == "v":
            listing.add_vertex(number, words, 1)
        elif key == "f":
            _add_face(listing, number, words)
        elif key == "surf":
            raise InputError(f"line {number} starts a free-form surface; export it as polygons")
    if words[0] == "f" and len(words) < 4 and not ends_a_line:  # Elsewhere that is a loose edge, as Blender wrote them.
        raise text.bad_line(number, words, "the numbers of three vertices or more")
    return Model(listing.mesh())


def _add_face(listing: text.Listing, number: int, words: list[str]) -> None:
    count = len(listing.coordinates) // 3  # Negative numbers count back from the latest vertex.
    try:
        corners = [int(word.partition("/")[0]) for word in words[1:]]
        listing.corners.extend([corner + count if corner < 0 else corner - 1 for corner in corners])
    except (ValueError, OverflowError):
        raise text.bad_line(number, words, "the numbers of vertices") from None
    listing.lengths.append(len(corners))


def write(file: BinaryIO, mesh: Mesh) -> None:
    file.write(b"# surefoot\n")
    text.write_rows(file, "v {0} {0} {0}", mesh.vertices)
    text.write_rows(file, "f {0} {0} {0}", mesh.faces + 1)
