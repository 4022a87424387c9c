"""``render``: a picture of any input."""

import os
from collections.abc import Mapping
from typing import Any

from surefoot.io import images, outputs
from surefoot.io.paths import PathLike, destination
from surefoot.runtime.errors import InputError
from surefoot.voxels.commands import jobs, sources
from surefoot.voxels.commands.jobs import DENSE_SUFFIXES, MESH, STACK, Job
from surefoot.voxels.commands.reports import Tell
from surefoot.voxels.rays.cameras import Camera
from surefoot.voxels.rays.rendering import render

_UP = {".stl": "z", ".3mf": "z", ".glb": "y", ".gltf": "y", ".obj": "y"}  # by each format's rule, or its custom
_VIEW = ("azimuth", "elevation", "up", "zoom", "orthographic")
_LOOK = ("mode", "samples", "iso", "plane", "color", "colormap", "color_range", "value_range", "density", "shadows")


def plan(source: PathLike, output: PathLike, options: Mapping[str, Any]) -> Job:
    job = jobs.planned(source, destination(output, suffixes=images.SUFFIXES), options)
    if "depth" in job.options:
        depth = job.options["depth"] = destination(job.options["depth"], suffixes=DENSE_SUFFIXES)
        jobs.check_apart(job.source, depth)
        if os.path.realpath(depth) == os.path.realpath(job.output):
            raise InputError(f"--depth is {depth}, which is the picture: choose another name")
    mode = job.options["mode"]
    if mode != "section" and job.source.suffix.lower() in _UP:
        job.options.setdefault("up", _UP[job.source.suffix.lower()])
    shows_values = mode in ("fog", "section") or job.given("density", "value_range")
    if job.given("kind", "half_width", "threshold") or (job.kind == STACK and shows_values):
        return job
    if job.kind == MESH and (mode == "blocks" or shows_values):  # A level set would show its band.
        job.options["kind"] = "solid"
    return job._replace(guessing=True)


def draw(job: Job, tell: Tell) -> None:
    grid, size = sources.only_grid(job, tell, "a picture shows one grid"), job.options["size"]
    camera = Camera.framing(grid, size=size, **view) if (view := job.given(*_VIEW)) else None
    look: dict[str, Any] = job.given(*_LOOK) | {"background": job.options.get("backdrop")}
    image, depth = render(grid, size=size, camera=camera, return_depth=True, **look)
    outputs.write_image(job.output, image)
    if "depth" in job.options:
        outputs.write_image(job.options["depth"], depth)
        tell(("Depth", str(job.options["depth"])))
