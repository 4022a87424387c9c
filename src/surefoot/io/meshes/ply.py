"""PLY files that have faces."""

from typing import BinaryIO

import numpy as np

from surefoot.io import ply, records
from surefoot.io.meshes import text
from surefoot.io.meshes.polygons import Mesh, Model, triangulated
from surefoot.io.ply import Element, Header
from surefoot.runtime.errors import InputError

_CORNERS = ("vertex_indices", "vertex_index")
_FACE = np.dtype([("length", "u1"), ("corners", "<i4", 3)])


def has_faces(file: BinaryIO) -> bool:
    return any(_corners_in(element) >= 0 for element in ply.read_header(file).elements)


def read(file: BinaryIO) -> Model:
    header = ply.read_header(file)
    if any(element.name == "tristrips" and element.rows for element in header.elements):
        raise InputError("it holds triangle strips; export it with faces")
    names = [each.name.lower() for each in header.elements[header.vertices].scalars]
    if not set("xyz") <= set(names):
        raise InputError(f"its vertices have {names[:8]}, and not x, y and z; export it with coordinates")
    return Model((_from_text if header.form == "ascii" else _from_bytes)(file, header, [*map(names.index, "xyz")]))


def _corners_in(element: Element) -> int:
    """Which of its properties lists a face's vertices, or -1."""
    lists = {each.name: index for index, each in enumerate(element.properties) if each.length is not None}
    fitting = (index for name, index in lists.items() if name in _CORNERS or len(lists) == 1)
    return next(fitting, -1) if element.name == "face" and element.rows else -1


def _from_bytes(file: BinaryIO, header: Header, columns: list[int]) -> Mesh:
    rest, corners, lengths = np.frombuffer(bytearray(file.read()), np.uint8), np.empty(0), None
    for index, element in enumerate(header.elements):
        picked = _corners_in(element)
        found = ply.from_bytes(rest, element, big_endian=header.big_endian, picked=picked)
        rest = found.rest
        if index == header.vertices:
            vertices = np.stack([found.scalars[column] for column in columns], axis=1)
        elif picked >= 0 and found.items is not None:
            corners, lengths = found.items, found.lengths
    records.check_end(rest)
    return triangulated(vertices, corners, lengths)


def _from_text(file: BinaryIO, header: Header, columns: list[int]) -> Mesh:
    lines, listing = text.lines_of(file, header.lines + 1), text.Listing()
    for index, element in enumerate(header.elements):
        picked = _corners_in(element)
        scalars = [at for at, each in enumerate(element.properties) if each.length is None]
        for number, words in text.exactly(lines, element.rows, f"of {element.name[:40]!r}"):
            starts = _starts(element, number, words)
            if index == header.vertices:
                listing.add_vertex(number, [words[starts[scalars[column]]] for column in columns], 0)
            elif picked >= 0:
                listing.add_counted_face(number, words, starts[picked])
    text.check_end(lines)
    return listing.mesh()


def _starts(element: Element, number: int, words: list[str]) -> list[int]:
    """Where each property is on a line."""
    starts, at = [], 0
    for each in element.properties:
        starts.append(at)
        try:
            at += 1 if each.length is None else 1 + max(text.whole(words[at]), 0)
        except (ValueError, IndexError):
            raise text.bad_line(number, words, f"the length of the list {each.name[:40]!r}") from None
    if at > len(words) or (at < len(words) and element.name != "face"):  # A face's colour often goes undeclared.
        raise text.bad_line(number, words, f"the {at} numbers of a {element.name[:40]!r}")
    return starts


def write(file: BinaryIO, mesh: Mesh) -> None:
    kind = "float" if mesh.vertices.dtype == np.float32 else "double"
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(mesh.vertices)}"]
    lines += [*(f"property {kind} {axis}" for axis in "xyz"), f"element face {len(mesh.faces)}"]
    file.write("\n".join([*lines, "property list uchar int vertex_indices", "end_header", ""]).encode())
    file.write(np.ascontiguousarray(mesh.vertices, mesh.vertices.dtype.newbyteorder("<")).ravel().data)
    faces = np.empty(len(mesh.faces), _FACE)
    faces["length"], faces["corners"] = 3, mesh.faces
    file.write(faces.data)
