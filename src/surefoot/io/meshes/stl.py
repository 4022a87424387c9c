"""STL, as text or as bytes."""

import re
from typing import BinaryIO

import numpy as np

from surefoot.io.meshes import precision, text
from surefoot.io.meshes.polygons import Mesh, Model, triangulated, welded
from surefoot.io.paths import damaged
from surefoot.runtime.errors import InputError

_TITLE_BYTES, _HEADER_BYTES = 80, 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_FIRST_BYTES = 4096  # Text has its first facet within these.
_WORDS = re.compile(
    rb"\A(\xef\xbb\xbf)?\s*solid[^\0]*\Z|[\r\n][ \t]*facet\s+normal\s|\A\xff\xfes\0|\A\xfe\xff\0s", re.IGNORECASE
)
_PASSED_OVER = ("facet", "normal", "outer", "end", "color")
_BLOCK_FACES = 2**16


def read(file: BinaryIO) -> Model:
    # A binary file's title may start with "solid" too, but its count has a zero byte, or else fits its size.
    start, size = file.read(_FIRST_BYTES), file.seek(0, 2)
    count = int.from_bytes(start[_TITLE_BYTES:_HEADER_BYTES], "little")
    as_text = _WORDS.search(start) and size != _HEADER_BYTES + count * _FACET.itemsize
    file.seek(0 if as_text else _HEADER_BYTES)
    if not as_text and size < _HEADER_BYTES:
        raise damaged("its header is incomplete")
    return Model(welded(_from_text(file) if as_text else _from_bytes(file.read(), count)))


def _from_bytes(data: bytes, count: int) -> Mesh:
    # Writers pad with zeros or a line's end.
    if count * _FACET.itemsize > len(data) or data[count * _FACET.itemsize :].strip(b"\0\r\n"):
        held, over = divmod(len(data), _FACET.itemsize)
        more = f", and {over} bytes more" if held == count else ""
        raise damaged(f"its header promises {count:,} triangles, and it holds {held:,}{more}")
    return triangulated(np.frombuffer(data, _FACET, count)["corners"], np.arange(3 * count))


def _from_text(file: BinaryIO) -> Mesh:
    """Titles and notes may stand anywhere but among a solid's facets."""
    listing, length, among_facets, ended = text.Listing(), 0, False, False
    for number, words in text.lines_of(file):
        key = words[0].lower()
        if key == "vertex":
            if len(words) != 4:
                raise text.bad_line(number, words, "three numbers")
            listing.add_vertex(number, words, 1)
            length, among_facets, ended = length + 1, True, False
        elif length >= 3 and key in ("endloop", "endfacet", "end"):
            listing.lengths.append(length)
            length = 0
        elif length or (among_facets and not key.startswith((*_PASSED_OVER, "solid"))):
            raise text.bad_line(number, words, "to be part of a facet of three vertices")
        elif key.startswith(("solid", "facet")):
            among_facets, ended = key.startswith("facet"), False
        elif "".join(words[:2]).lower().startswith("endsolid"):
            among_facets, ended = False, True
    if not ended:
        raise damaged("it does not end with 'endsolid'")
    listing.corners.extend(range(len(listing.coordinates) // 3))
    return listing.mesh()


def write(file: BinaryIO, mesh: Mesh) -> None:
    if error := precision.harm(mesh):
        raise InputError(
            f"STL holds float32, which this far from the origin moves a vertex by {error:.2g}; "
            "write .ply, .obj, .glb or .3mf, or move the mesh to the origin"
        )
    file.write(b"surefoot".ljust(_TITLE_BYTES) + len(mesh.faces).to_bytes(4, "little"))
    for at in range(0, len(mesh.faces), _BLOCK_FACES):
        corners = mesh.vertices.take(mesh.faces[at : at + _BLOCK_FACES], axis=0)
        sides = np.subtract(corners[:, 1:], corners[:, :1], dtype=np.float64)
        normals = np.cross(sides[:, 0], sides[:, 1])
        lengths = np.sqrt(np.einsum("fi,fi->f", normals, normals))
        facets = np.zeros(len(corners), _FACET)
        facets["corners"], facets["normal"] = corners, normals / np.where(lengths, lengths, 1)[:, None]
        file.write(facets.data)
