"""Writing 3MF, the format of 3D printers, which states its unit."""

import zipfile
from typing import BinaryIO

from surefoot.io.meshes import text, units
from surefoot.io.meshes.polygons import Mesh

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
