"""The formats that trimesh reads for us."""

from collections.abc import Callable
from typing import Any, BinaryIO, TypeAlias

from surefoot.io.meshes import units
from surefoot.io.meshes.polygons import Mesh, Model, assembled, triangulated
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

PACKAGES = {".stp": "cascadio", ".step": "cascadio", ".ctm": "openctm"}
PACKAGES |= dict.fromkeys((".msh", ".vtk", ".vtu"), "meshio")

Fetch: TypeAlias = Callable[[str], bytes]  # a file that the mesh's own refers to, by name


class _Resolver:
    """All that trimesh can reach beside the file."""

    def __init__(self, fetch: Fetch) -> None:
        self.get = fetch

    def __getitem__(self, name: str) -> bytes:
        return self.get(name)


def can_read(suffix: str) -> bool:
    from trimesh.exchange.load import mesh_formats

    return suffix[1:] in mesh_formats()


def read(file: BinaryIO, suffix: str, fetch: Fetch) -> Model:
    parts, unit = load(file, suffix, fetch)
    return Model(assembled(parts), unit)


def load(file: BinaryIO, suffix: str, fetch: Fetch) -> tuple[list[tuple[Mesh, HostArray]], str | None]:
    """Each instance of each mesh, with its place in the scene; and the unit."""
    import trimesh

    if not can_read(suffix):
        raise InputError(f"{suffix} needs another package: pip install {PACKAGES.get(suffix, 'trimesh[easy]')}")
    resolver: Any = _Resolver(fetch)
    scene = trimesh.load_scene(file, suffix[1:], resolver, process=False, skip_materials=True)
    found = {name: each for name, each in scene.geometry.items() if isinstance(each, trimesh.Trimesh)}
    meshes = {name: triangulated(each.vertices, each.faces) for name, each in found.items()}
    placed = (scene.graph[node] for node in scene.graph.nodes_geometry)
    parts = [(meshes[name], matrix) for matrix, name in placed if name in meshes]
    return parts, next((units.named(each.units) for each in found.values()), None)
