"""glTF and GLB."""

import json
import struct
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np

from surefoot.io.meshes import precision, scenes, units
from surefoot.io.meshes.polygons import Mesh, Model, assembled
from surefoot.io.paths import damaged
from surefoot.runtime.errors import InputError

_HEADER = struct.Struct("<4sIII4s")  # "glTF", the version, the file's length; the JSON's length, and "JSON"
_FAN, _UINT32, _FLOAT32, _VERTICES, _INDICES = 6, 5125, 5126, 34962, 34963  # OpenGL's numbers
_DRACO = "KHR_draco_mesh_compression"


def read(file: BinaryIO, suffix: str, fetch: scenes.Fetch) -> Model:
    tree = _binary_tree(file) if suffix == ".glb" else json.loads(file.read().decode("utf-8-sig", "replace"))
    if lacking := _unread_feature(tree):
        raise InputError(f"it uses {lacking}, which cannot be read; export it without")
    file.seek(0)
    parts, unit = scenes.load(file if suffix == ".glb" else BytesIO(json.dumps(tree).encode()), suffix, fetch)
    # trimesh leaves zeros where it could not decode.
    if _DRACO in tree.get("extensionsUsed", ()) and not (parts and all(part.vertices.any() for part, _ in parts)):
        raise InputError("it is compressed with Draco: pip install --upgrade DracoPy trimesh, or export it without")
    return Model(assembled(parts), unit)


def _binary_tree(file: BinaryIO) -> Any:
    magic, _, promised, length, _ = _HEADER.unpack(file.read(_HEADER.size))
    if magic != b"glTF":
        raise damaged("it does not start with 'glTF'")
    tree = file.read(length)
    if (size := file.seek(0, 2)) < promised:
        raise damaged(f"its header promises {promised:,} bytes, and it holds {size:,}")
    return json.loads(tree)


def _unread_feature(tree: Any) -> str | None:
    """One that trimesh would pass over, and so give another shape."""
    if not str(tree.get("asset", {}).get("version", "2")).startswith("2"):
        return "a version of glTF other than 2"
    if any(name.endswith("meshopt_compression") for name in tree.get("extensionsRequired", ())):
        return "meshopt compression"
    if "EXT_mesh_gpu_instancing" in tree.get("extensionsUsed", ()):
        return "GPU instances"
    for primitive in (each for mesh in tree.get("meshes", ()) for each in mesh["primitives"]):
        positions = tree["accessors"][primitive["attributes"]["POSITION"]]
        if primitive.get("mode") == _FAN:
            return "triangle fans"
        if "sparse" in positions or positions.get("normalized"):
            return "sparse or normalised positions"
    return None


def write(file: BinaryIO, mesh: Mesh, unit: str | None) -> None:
    """Positions are float32, so a mesh that is far from the origin is stored about its centre, which is not."""
    node: dict[str, Any] = {"mesh": 0}
    scale = units.factor(unit, "m")
    if precision.harm(mesh):
        centre = mesh.vertices.min(axis=0) / 2 + mesh.vertices.max(axis=0) / 2
        mesh, node["translation"] = mesh._replace(vertices=mesh.vertices - centre), (centre * scale).tolist()
        if error := precision.harm(mesh):
            raise InputError(f"GLB holds float32, which moves a vertex by {error:.2g}; write .ply, .obj or .3mf")
    if scale != 1:
        node["scale"] = [scale] * 3
    vertices, faces = np.ascontiguousarray(mesh.vertices, "<f4"), np.ascontiguousarray(mesh.faces, "<u4")
    tree: dict[str, Any] = {"asset": {"version": "2.0", "generator": "surefoot"}, "scene": 0, "scenes": [{}]}
    size = vertices.nbytes + faces.nbytes
    if len(faces):  # The format allows no empty list.
        box = {end.__name__: [float(end(column)) for column in vertices.T] for end in (np.min, np.max)}
        tree["scenes"], tree["nodes"], tree["buffers"] = [{"nodes": [0]}], [node], [{"byteLength": size}]
        tree["meshes"] = [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}]
        tree["bufferViews"] = [
            {"buffer": 0, "byteLength": vertices.nbytes, "target": _VERTICES},
            {"buffer": 0, "byteOffset": vertices.nbytes, "byteLength": faces.nbytes, "target": _INDICES},
        ]
        tree["accessors"] = [
            {"bufferView": 0, "componentType": _FLOAT32, "count": len(vertices), "type": "VEC3", **box},
            {"bufferView": 1, "componentType": _UINT32, "count": faces.size, "type": "SCALAR"},
        ]
    words = json.dumps(tree).encode()
    words += b" " * (-len(words) % 4)
    if (total := _HEADER.size + len(words) + (8 + size if len(faces) else 0)) >= 2**32:
        raise InputError("GLB ends at 4 GiB; write .ply")
    file.write(_HEADER.pack(b"glTF", 2, total, len(words), b"JSON") + words)
    if len(faces):
        file.writelines([struct.pack("<I4s", size, b"BIN"), vertices.data, faces.data])
