import math
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import surefoot as sf
from surefoot.cli.dic import options, pairs
from surefoot.cli.dic.summaries import say
from surefoot.cli.options import Device, Memory, Overwrite, Scheduler, Threads, Workers, check_outputs, placed
from surefoot.cli.voxels.inputs import numbers_in, one_or_three

_ORDER = "Z,Y,X"
_Region = tuple[int, int, int, int, int, int]


def volume(
    reference: Annotated[
        Path,
        typer.Argument(help="The first scan: a TIFF stack, a folder of slices, .zarr, .npy, .bin or raw."),
    ],
    deformed: Annotated[Path, typer.Argument(help="The scan after deformation.")],
    outputs: Annotated[
        list[Path], typer.Option("--output", "-o", help="The result: .h5, .csv or .vtk. Repeat it for several.")
    ],
    picture: Annotated[Path | None, typer.Option(help="By default, the first result's name plus .png.")] = None,
    radius: Annotated[str, typer.Option(metavar="N", help="Of a subset, in voxels: one number, or Z,Y,X.")] = "16",
    step: Annotated[str, typer.Option(metavar="N", help="Voxels between points: one number, or Z,Y,X.")] = "8",
    spacing: Annotated[
        str | None,
        typer.Option(metavar="N", help="A voxel's size: one number, or Z,Y,X. By default what a TIFF states."),
    ] = None,
    unit: Annotated[str | None, typer.Option(help="Of --spacing: um, mm and the like.")] = None,
    region: Annotated[
        _Region | None, typer.Option(metavar="X0 Y0 Z0 X1 Y1 Z1", help="The first and the last point, in voxels.")
    ] = None,
    mask: Annotated[Path | None, typer.Option(help="A volume of integers that is 0 off the specimen.")] = None,
    start: Annotated[str, typer.Option(help="auto, fft, or an earlier result's .h5 file.")] = "auto",
    max_iterations: options.MaxIterations = 30,
    tolerance: Annotated[float, typer.Option(help="The step, in voxels, at which a point has converged.")] = 0.001,
    min_zncc: options.MinZncc = 0.6,
    max_uncertainty: Annotated[float, typer.Option(help="The highest uncertainty to accept, in voxels.")] = 0.2,
    window: options.Window = 5,
    measure: options.Measure = "green",
    raw_shape: Annotated[str | None, typer.Option(metavar=_ORDER, help="Of raw scans: slices, rows, columns.")] = None,
    raw_dtype: Annotated[str | None, typer.Option(help="Of their voxels: uint8, uint16, int16, float32, ...")] = None,
    raw_byte_order: Annotated[str | None, typer.Option(help="little or big.")] = None,
    raw_offset: Annotated[int, typer.Option(help="The bytes of their header.")] = 0,
    overwrite: Overwrite = False,
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    workers: Workers = None,
) -> None:
    """Measure displacement and strain between two volumes."""
    from surefoot.dic import files, plots, strains
    from surefoot.dic.volumes.correlation import correlate_volumes
    from surefoot.dic.volumes.field import VolumeField
    from surefoot.dic.volumes.strains import MAX_WINDOW, volume_strain
    from surefoot.io.folders import check_apart
    from surefoot.io.paths import as_path, destination
    from surefoot.runtime import checks

    outputs = [destination(output, suffixes=files.SUFFIXES) for output in outputs]
    picture = destination(picture or f"{outputs[0]}.png", suffixes=plots.SUFFIXES)
    for source in filter(None, (reference, deformed, mask)):
        check_apart(as_path(source), picture)
    fit: dict[str, Any] = {"window": checks.integer("window", window, 3, MAX_WINDOW), "measure": measure}
    strains.check_options(**fit)

    raw = _raw_layout(raw_shape, raw_dtype, raw_byte_order, raw_offset)
    before, after = sf.io.open_volume(reference, **raw), sf.io.open_volume(deformed, **raw)
    bare = mask and mask.suffix.lower() in (".raw", reference.suffix.lower() if raw else None)
    raw_mask = _mask_layout(mask, before.shape[:3]) if mask and bare else {}
    specimen = sf.io.open_volume(mask, **raw_mask) if mask else None
    earlier = Path(start) if Path(start).suffix else None
    inputs = [*before.files, *after.files, *(specimen.files if specimen else ()), earlier]
    check_outputs([*outputs, picture], inputs, overwrite=overwrite)

    method: dict[str, Any] = {
        "radius": one_or_three("radius", radius, _ORDER),
        "step": one_or_three("step", step, _ORDER),
        "spacing": _spacing(spacing, unit),
        "region": region,
        "mask": specimen,
        "start": pairs.start_in(earlier, VolumeField, "volumes") if earlier else start,
        "max_iterations": max_iterations,
        "tolerance": tolerance,
        "min_zncc": min_zncc,
        "max_uncertainty": max_uncertainty,
    }
    with placed(device, memory, threads, scheduler, workers, progress=True) as run:
        begin = time.perf_counter()
        field = correlate_volumes(before, after, **method)
        say("Solved", f"{field.u.size:,} points on {run.device} in {time.perf_counter() - begin:.2f} s")
        strain = volume_strain(field, **fit) if min(field.u.shape) > 1 else None
    say("Spacing", _told(field.settings["spacing"], field.unit))
    if strain is None:
        say("Note", f"the grid has {field.u.shape} points, and strain needs two along each axis")
    pairs.deliver(field, strain, outputs, before, picture)


def _raw_layout(shape: str | None, dtype: str | None, byte_order: str | None, offset: int) -> dict[str, Any]:
    """The options of `open_volume`: none, if the scans describe themselves."""
    if not (shape or dtype or byte_order or offset):
        return {}
    if not dtype or len(sizes := numbers_in(shape or "")) != 3:
        raise sf.InputError(f"raw scans need --raw-shape as {_ORDER}, such as 500,1024,1024, and --raw-dtype")
    return {"shape": sizes, "dtype": dtype, "byte_order": byte_order, "offset": offset}


def _mask_layout(mask: Path, shape: tuple[int, ...]) -> dict[str, Any]:
    if mask.is_file() and (size := mask.stat().st_size) != math.prod(shape):
        raise sf.InputError(
            f"{mask} has {size:,} bytes, for scans of {math.prod(shape):,} voxels: "
            "save a raw mask in 8 bits with no header, or as a TIFF stack"
        )
    return {"shape": shape, "dtype": "uint8"}


def _spacing(text: str | None, unit: str | None) -> Any:
    from surefoot.io.spacing import Spacing, checked_unit

    if text is None:
        if unit:
            raise sf.InputError("--unit is that of --spacing: give both, or neither")
        return None
    sizes = one_or_three("spacing", text, _ORDER)
    sides = tuple(sizes) if isinstance(sizes, list) else (sizes,) * 3
    return Spacing(sides, checked_unit("--unit", unit) if unit else "")


def _told(sizes: list[float], unit: str) -> str:
    from surefoot.io.spacing import Spacing

    if unit == "voxel":
        return f"none is stated, so lengths are in voxels, taken as cubes; --spacing {_ORDER} sets it"
    return str(Spacing(tuple(sizes), unit))
