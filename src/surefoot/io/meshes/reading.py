"""A mesh from a file of any format."""

import os
import posixpath
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO
from urllib.parse import unquote

from surefoot.io import folders
from surefoot.io.meshes import collada, gltf, obj, off, ply, scenes, stl, threemf
from surefoot.io.meshes.polygons import Mesh, Model
from surefoot.io.paths import PathLike, as_path, reading
from surefoot.runtime.errors import InputError

_READERS: dict[str, Callable[[BinaryIO], Model]] = {".stl": stl.read, ".obj": obj.read, ".ply": ply.read}
_READERS |= {".off": off.read, ".dae": collada.read, ".3mf": threemf.read}
_GLTF = (".glb", ".gltf")
_ARCHIVES = {".zip": "zip", ".zae": "zip", ".tar.gz": "tar", ".tar.bz2": "tar", ".bz2": "bz2"}

SUFFIXES = (*_READERS, *_GLTF)  # the usual ones
_PLAIN = (*SUFFIXES, ".3dxml", ".xaml", *scenes.PACKAGES)


def read_mesh(path: PathLike) -> Mesh:
    """Read the triangles of a mesh, or of all parts of a scene, each in its place.

    Parameters
    ----------
    path : str or Path
        STL, OBJ, PLY, OFF, GLB, glTF, 3MF, COLLADA, any other mesh that trimesh reads, or an archive with one such.
        Polygons become triangles. Colours and textures are not read, and units and axes stay as they are.

    Returns
    -------
    Mesh
        `vertices`, float64 of shape (count, 3), and `faces`, int64 of shape (count, 3).

    Raises
    ------
    InputError
        If the file is damaged or cut short, or has no face.

    Examples
    --------
    >>> vertices, faces = sf.io.read_mesh("part.stl")  # doctest: +SKIP
    >>> grid = sf.voxels.from_mesh(vertices, faces, voxel_size=0.1)  # doctest: +SKIP
    """
    return read_model(path).mesh


def read_model(path: PathLike) -> Model:
    """The mesh, and its unit."""
    source = as_path(path)
    with reading(source) as file:
        if archive := _archive_kind(source.name):
            model = _from_archive(file, archive)
        else:
            model = _read(file, source.suffix.lower(), partial(_beside, source))
        if not len(model.mesh.faces):
            cure = (
                "read its points as a cloud"
                if len(model.mesh.vertices) and source.suffix.lower() == ".ply"
                else "export it again, as a mesh"
            )
            raise InputError(f"it has no faces; {cure}")
        return model


def is_mesh(path: Path, file: BinaryIO) -> bool:
    """By its name; and a PLY file, by whether it has faces."""
    suffix = path.suffix.lower()
    if suffix == ".ply":
        return ply.has_faces(file)
    return suffix in _PLAIN or bool(_archive_kind(path.name)) or scenes.can_read(suffix)


def _archive_kind(name: str) -> str | None:
    return next((kind for ending, kind in _ARCHIVES.items() if name.lower().endswith(ending)), None)


def _read(file: BinaryIO, suffix: str, fetch: scenes.Fetch) -> Model:
    if suffix in _READERS:
        return _READERS[suffix](file)
    if suffix in _GLTF:
        return gltf.read(file, suffix, fetch)
    if suffix not in _PLAIN and not scenes.can_read(suffix):
        raise InputError(f"the name tells no format of mesh that is known; export it as one of {', '.join(SUFFIXES)}")
    return scenes.read(file, suffix, fetch)


def _beside(source: Path, name: str) -> bytes:
    path = source.parent / unquote(name)
    if ":" in name or not (folders.is_within(path, source.parent) and os.path.isfile(path)):  # noqa: PTH113
        raise _missing(name)
    return path.read_bytes()


def _missing(name: str) -> InputError:
    return InputError(f"it needs {name[:200]!r}, which is not in its folder; put it there, or export one .glb")


def _from_archive(file: BinaryIO, kind: str) -> Model:
    from trimesh.util import decompress

    members: dict[str, Any] = decompress(file, kind)
    paths = [path for path in map(PurePosixPath, members) if not path.name.startswith(".")]  # as macOS adds them
    paths = [path for path in paths if path.suffix.lower() in _PLAIN]
    if len(paths) != 1:
        names = ", ".join(repr(path.name) for path in paths[:4])
        raise InputError(f"it holds {len(paths)} meshes{names and f' ({names})'}; unpack it, and name one")
    named = {PurePosixPath(name): member for name, member in members.items()}

    def fetch(name: str) -> bytes:
        if (member := named.get(PurePosixPath(posixpath.normpath(paths[0].parent / unquote(name))))) is None:
            raise _missing(name)
        return member.read()

    return _read(named[paths[0]], paths[0].suffix.lower(), fetch)
