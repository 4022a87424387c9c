"""COLLADA, by pycollada itself: trimesh passes over skinned and broken parts."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np

from surefoot.io.meshes import units
from surefoot.io.meshes.polygons import Mesh, Model, assembled, triangulated
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

# Many files have faults in these, which do the shape no harm.
_LOOKS = ["bind_material", "instance_light", "instance_camera"]
_LOOKS += [f"library_{name}" for name in ("images", "effects", "materials", "lights", "cameras", "animations")]


def read(file: BinaryIO) -> Model:
    import collada
    from lxml import etree

    tree = etree.parse(BytesIO(file.read()), etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True))
    etree.strip_elements(tree, etree.Entity, *(f"{{*}}{tag}" for tag in _LOOKS))
    if tree.find(".//{*}ph") is not None:
        raise InputError("it has polygons with holes; export it as triangles")
    document = collada.Collada(BytesIO(etree.tostring(tree.getroot())))
    scene = document.scene or next(iter(document.scenes), None)
    return Model(assembled(_parts(scene) if scene else ()), units.of_length(document.assetInfo.unitmeter or 1))


def _parts(scene: Any) -> Iterator[tuple[Mesh, HostArray]]:
    placed = [(each.original, each.matrix) for each in scene.objects("geometry")]
    for each in scene.objects("controller"):  # A skin in its bind pose, or what a morph starts from.
        skinned = hasattr(each, "skin")
        placed += [
            (each.geometry.original, each.geometry.matrix) if skinned else (each.original.source_geometry, each.matrix)
        ]
    for geometry, matrix in placed:
        for faces in geometry.primitives:
            if faces.vertex is not None and faces.vertex_index.shape[1:] != (2,):  # Those are lines.
                part = triangulated(faces.vertex, faces.vertex_index, getattr(faces, "vcounts", None))
                yield part, matrix.astype(np.float64)
