"""``slice``: a PNG file for each layer of any input."""

from collections.abc import Iterator, Mapping
from typing import Any

from surefoot.io import folders, layers
from surefoot.io.paths import PathLike, as_path
from surefoot.io.spacing import MICRONS
from surefoot.runtime import checks, progress, settings
from surefoot.runtime.arrays import HostArray
from surefoot.voxels import layering
from surefoot.voxels.commands import jobs, sources
from surefoot.voxels.commands.jobs import Job
from surefoot.voxels.commands.reports import WORLD_DIGITS, Tell, numbers


def plan(source: PathLike, output: PathLike, options: Mapping[str, Any]) -> Job:
    folders.check_output(folder := as_path(output), [folders.existing(source)])
    job = jobs.planned(source, folder, options)
    jobs.check_surface(job)
    checks.choice("--up", job.options["axis"], layering.FRAMES)
    for name, step in job.given("height", "pixel_size").items():
        layering.checked_step(name, step)
    return job


def slice_up(job: Job, tell: Tell) -> None:
    grid = sources.only_grid(job, tell, "layers are cut from one grid")
    found = layering.layers(
        grid, iso=sources.iso_of(job, grid), **job.given("axis", "height", "pixel_size", "antialias")
    )
    if not found:
        raise sources.nothing_inside(job)
    unit = str(grid.metadata.get("unit", "mm"))
    sizes = f"pixels of {numbers(found.pixel_size)} {unit}, layers of {numbers(found.height)} {unit}"
    per_metre = MICRONS["m"] / MICRONS[unit] / found.pixel_size if unit in MICRONS else 0

    with progress.bar() as report, settings.using(progress=False):

        def images() -> Iterator[HostArray]:
            for done, image in enumerate(found):
                report("writing layers", done, len(found))
                yield image

        layers.write(job.output, images(), len(found), per_metre, sizes)
    tell(("Layers", f"{len(found):,} of {found.shape[1]} x {found.shape[0]} pixels; {sizes}"))
    if "unit" not in grid.metadata:
        tell(("Unit", "millimetres, since the input states none; --unit sets it"))
    tell(("First pixel", f"at {numbers(found.matrix[:3, 3], WORLD_DIGITS)} in the world"))
