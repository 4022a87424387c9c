"""3MF, the format of 3D printers, which states its unit. trimesh would drop copies that share a part number."""

import zipfile
from collections.abc import Iterator
from functools import cache
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np

from surefoot.io.meshes import text, units
from surefoot.io.meshes.polygons import Mesh, Model, assembled, triangulated
from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

_XML = '<?xml version="1.0" encoding="UTF-8"?>\n'
_PACKAGE, _3D = "http://schemas.openxmlformats.org/package/2006", "http://schemas.microsoft.com/3dmanufacturing"
_MODEL = "3D/3dmodel.model"
_FIXED = {
    "[Content_Types].xml": f'<Types xmlns="{_PACKAGE}/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="model" ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_PACKAGE}/relationships">'
    f'<Relationship Id="model" Target="/{_MODEL}" Type="{_3D}/2013/01/3dmodel"/></Relationships>',
}
_ROW_BYTES = 100  # at most
_PATH = f"{{{_3D}/production/2015/06}}path"  # of an object that is in another member of the archive

MOST_PARTS = 1_000_000  # placed in all


def read(file: BinaryIO) -> Model:
    with zipfile.ZipFile(file) as archive:
        package = _Package(archive)
        links = package.parsed("_rels/.rels").iterfind("{*}Relationship")
        root = next((link.get("Target") for link in links if link.get("Type", "").endswith("/3dmodel")), _MODEL)
        model = package.parsed(root)
        items = model.findall("{*}build/{*}item")
        if sum(package.size(*_target(root, item)) for item in items) > MOST_PARTS:
            raise InputError(f"it places more than {MOST_PARTS:,} parts; export fewer")
        parts = [part for item in items for part in package.parts(root, item, np.eye(4))]
        return Model(assembled(parts), units.named(model.get("unit", "millimeter")))


class _Package:
    """An object is known by the member that it is in, and its id there."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._names = archive, {unquote(name).lower(): name for name in archive.namelist()}
        self.parsed, self._objects = cache(self._parse), cache(self._list)
        self._mesh, self.size = cache(self._read), cache(self._count)
        self._entered: set[tuple[str, str]] = set()

    def parts(self, member: str, reference: Any, outer: HostArray) -> Iterator[tuple[Mesh, HostArray]]:
        """What an item or a component places."""
        (member, number), matrix = _target(member, reference), np.eye(4)
        if given := reference.get("transform"):
            matrix[:3] = np.array(given.split(), np.float64).reshape(4, 3).T
        yield self._mesh(member, number), outer @ matrix
        for component in self._components(member, number):
            yield from self.parts(member, component, outer @ matrix)

    def _parse(self, member: str) -> Any:
        from lxml import etree

        if (name := self._names.get(unquote(member).lower().lstrip("/"))) is None:
            raise damaged(f"{member[:200]!r} is not in it")
        return etree.fromstring(self._archive.read(name), etree.XMLParser(resolve_entities=False, huge_tree=True))

    def _list(self, member: str) -> dict[str, Any]:
        return {each.get("id"): each for each in self.parsed(member).iterfind("{*}resources/{*}object")}

    def _components(self, member: str, number: str) -> list[Any]:
        if number not in self._objects(member):
            raise damaged(f"it places object {number[:20]!r}, which it does not have")
        return self._objects(member)[number].findall("{*}components/{*}component")

    def _count(self, member: str, number: str) -> int:
        if (member, number) in self._entered:
            raise damaged(f"object {number[:20]!r} is a part of itself")
        self._entered.add((member, number))
        return 1 + sum(self.size(*_target(member, component)) for component in self._components(member, number))

    def _read(self, member: str, number: str) -> Mesh:
        found = self._objects(member)[number]
        if next(found.iter("{*}beamlattice", "{*}booleanshape", "{*}displacementmesh"), None) is not None:
            raise InputError("it has beams, Boolean shapes or displacement; export it as plain triangles")
        vertices = [float(each.attrib[axis]) for each in found.iter("{*}vertex") for axis in "xyz"]
        corners = [int(each.attrib[name]) for each in found.iter("{*}triangle") for name in ("v1", "v2", "v3")]
        return triangulated(np.array(vertices), np.array(corners))


def _target(member: str, reference: Any) -> tuple[str, str]:
    return reference.get(_PATH, member), reference.attrib["objectid"]


def write(file: BinaryIO, mesh: Mesh, unit: str | None) -> None:
    vertices, faces = mesh.vertices * units.factor(unit, "mm"), mesh.faces
    faces = faces[(faces != faces[:, [1, 2, 0]]).all(axis=1)]  # The format forbids a vertex twice in a triangle.
    large = _ROW_BYTES * (len(vertices) + len(faces)) > zipfile.ZIP64_LIMIT  # Not every slicer reads ZIP64.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in _FIXED.items():
            archive.writestr(name, _XML + content)
        with archive.open(_MODEL, "w", force_zip64=large) as model:
            model.write(f'{_XML}<model unit="millimeter" xmlns="{_3D}/core/2015/02">'.encode())
            model.write(b'<resources><object id="1" type="model"><mesh><vertices>\n')
            text.write_rows(model, '<vertex x="{0}" y="{0}" z="{0}"/>', vertices)
            model.write(b"</vertices><triangles>\n")
            text.write_rows(model, '<triangle v1="{0}" v2="{0}" v3="{0}"/>', faces)
            model.write(b'</triangles></mesh></object></resources><build><item objectid="1"/></build></model>\n')
