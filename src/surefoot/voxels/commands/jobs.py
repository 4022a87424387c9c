"""What a command is asked to do, and all that can be checked before its input is read."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from surefoot.io import binaries, clouds, folders, images, npy, tiff
from surefoot.io.meshes import reading as meshes
from surefoot.io.paths import PathLike, reading
from surefoot.io.spacing import checked_unit
from surefoot.runtime import checks
from surefoot.runtime.errors import InputError
from surefoot.voxels import files

GRID, CLOUD, STACK, MESH = "a file of grids", "a point cloud", "a stack", "a mesh"
DENSE_SUFFIXES = (".npy", ".tif", ".tiff")
MESH_KINDS = ("level-set", "solid", "shell", "points")

_TAKES = {
    GRID: ("grid", "channel"),
    CLOUD: ("voxel_size", "origin", "radius", "channel"),
    STACK: ("spacing", "origin", "threshold", "background", "tolerance", "dtype", "scheduler", "workers"),
    MESH: ("voxel_size", "origin", "kind", "half_width"),
}
_OF_INPUTS = {name for names in _TAKES.values() for name in names}


class Job(NamedTuple):
    source: Path
    kind: str
    output: Path
    options: dict[str, Any]  # only those that were given
    guessing: bool = False  # whether to choose, for want of options, what makes the input visible

    def given(self, *names: str) -> dict[str, Any]:
        return {name: self.options[name] for name in names if name in self.options}


def kind_of(source: Path) -> str:
    if folders.is_folder(source):
        return STACK
    with reading(source) as file:
        start, suffix = images.signature(file), source.suffix.lower()
        if start.startswith(npy.SIGNATURE):
            shape = npy.read_header(file).shape
            if len(shape) < 3 and shape[1:] != (3,):
                raise InputError(f"the array has shape {shape}; a point cloud is (count, 3), and a stack (z, y, x)")
            return CLOUD if len(shape) == 2 else STACK
        if start.startswith(tiff.SIGNATURES) or suffix in images.SUFFIXES or binaries.is_named_bin(source):
            return STACK
        if suffix in files.SUFFIXES:
            return GRID
        if (suffix == ".ply" or suffix not in clouds.SUFFIXES) and meshes.is_mesh(source, file):
            return MESH
        if suffix in clouds.SUFFIXES:
            return CLOUD
        known = ", ".join(dict.fromkeys((*files.SUFFIXES, *DENSE_SUFFIXES, *meshes.SUFFIXES, *clouds.SUFFIXES)))
        raise InputError(f"the name tells no format that is known; give a folder of slices, or one of {known}")


def planned(source: PathLike, output: Path, options: Mapping[str, Any]) -> Job:
    """An option that is None was not given."""
    source, given = folders.existing(source), {name: value for name, value in options.items() if value is not None}
    kind = kind_of(source)
    if "kind" in given:
        given["kind"] = checks.choice("--kind", given["kind"].replace("_", "-"), MESH_KINDS)
    if given.get("kind") == "points" and kind in (MESH, CLOUD):
        kind = CLOUD
        del given["kind"]
    if kind == STACK and "iso" in given:
        given.setdefault("threshold", given["iso"])
    if "unit" in given:
        given["unit"] = checked_unit("--unit", given["unit"])
    if stray := [name for name in given if name in _OF_INPUTS and name not in _TAKES[kind]]:
        hint = "; --kind points takes its vertices as a cloud" if kind == MESH and stray[0] in _TAKES[CLOUD] else ""
        takes = [name for name in _TAKES[kind] if name in options]
        raise InputError(f"{_typed(stray[:1])} does not apply to {kind}, which takes {_typed(takes)}{hint}")
    if output.suffix.lower() in images.SUFFIXES:
        folders.check_apart(source, output)
    return Job(source, kind, output, given)


def refuse(job: Job, subject: str, *names: str) -> None:
    if stray := list(job.given(*names)):
        raise InputError(f"{_typed(stray[:1])} does not apply to {subject}: leave it out")


def check_voxel_size(job: Job) -> None:
    if job.kind in (CLOUD, MESH) and "voxel_size" not in job.options:
        raise InputError(f"{job.kind} needs --voxel-size: 'surefoot voxels info' suggests one")


def check_surface(job: Job) -> None:
    check_voxel_size(job)
    if job.kind == STACK and "threshold" not in job.options:
        raise InputError("a stack needs --threshold, the value at its surface: 'surefoot voxels info' suggests one")


def _typed(names: Sequence[str]) -> str:
    return ", ".join(f"--{name.replace('_', '-')}" for name in names)
