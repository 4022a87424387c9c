"""Geomview's OFF."""

import re
from typing import BinaryIO

from surefoot.io import records
from surefoot.io.meshes import text
from surefoot.io.meshes.polygons import Mesh, Model

_KEYWORD = re.compile(r"\A[STCN]*OFF", re.IGNORECASE)


def read(file: BinaryIO) -> Model:
    lines, listing = text.lines_of(file), text.Listing()
    number, words = next(lines, (1, []))
    # The keyword is optional, and ModelNet's files run it into the counts.
    if not (words := _KEYWORD.sub("", " ".join(words)).split()):
        number, words = next(lines, (number + 1, []))
    if len(words) not in (2, 3):
        raise text.bad_line(number, words, "the counts of vertices and faces")
    vertices, faces = records.count_in(words[0], "the vertices"), records.count_in(words[1], "the faces")
    for line in text.exactly(lines, vertices, "vertices"):
        listing.add_vertex(*line, 0)
    for line in text.exactly(lines, faces, "faces"):
        listing.add_counted_face(*line, 0)
    # A list of edges, or a note, may follow. Another face means that a count is wrong.
    text.check_end(line for line in lines if len(line[1]) > 3 and line[1][0].isdecimal())
    return Model(listing.mesh())


def write(file: BinaryIO, mesh: Mesh) -> None:
    file.write(f"OFF\n{len(mesh.vertices)} {len(mesh.faces)} 0\n".encode())
    text.write_rows(file, "{0} {0} {0}", mesh.vertices)
    text.write_rows(file, "3 {0} {0} {0}", mesh.faces)
