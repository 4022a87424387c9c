"""Each function here takes one filter's own options, and returns its arguments. `_command` adds what all share."""

import inspect
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import surefoot as sf
from surefoot.cli.options import (
    Device,
    Memory,
    Overwrite,
    Scheduler,
    SkipExisting,
    Threads,
    Workers,
    check_outputs,
    kept,
    placed,
)
from surefoot.cli.printing import say, say_skipped, tell
from surefoot.runtime.sizes import counted

app = typer.Typer(help="Filter an image, a stack or a folder.", no_args_is_help=True, rich_markup_mode=None)

Arguments = dict[str, Any]

_PER_AXIS = "One number, or Y,X, or with --volume Z,Y,X."
Size = Annotated[str, typer.Option(metavar="N", help=f"Of the window, in pixels. {_PER_AXIS}")]
OptionalSize = Annotated[str | None, typer.Option(metavar="N", help=f"Of the window, in pixels. {_PER_AXIS}")]
Anchor = Annotated[
    str | None, typer.Option(metavar="N", help="The pixel's place in the window; by default its centre.")
]
Dtype = Annotated[str | None, typer.Option(help="Of the result, such as uint8, int16 or float32.")]
Dx = Annotated[int, typer.Option(help="The order of the derivative along x.")]
Dy = Annotated[int, typer.Option(help="The order of the derivative along y.")]
Scale = Annotated[float, typer.Option(help="A factor for the result.")]
Taps = Annotated[Path, typer.Option(help="A text, CSV, .npy or image file of taps.")]


def _run(
    name: str,
    arguments: Arguments,
    kernel_files: list[Path],
    /,
    *,
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE", help="An image, a stack, a Zarr array or a folder; with --each, several files or folders."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A file; or with --each, for a folder or several files, a folder.")
    ],
    volume: Annotated[bool, typer.Option("--volume", help="Filter a stack or folder in depth too.")] = False,
    each: Annotated[bool, typer.Option("--each", help="Filter each image of a stack or folder alone.")] = False,
    ending: Annotated[str | None, typer.Option("--format", help="For a folder: tif, png, bmp, jpg or npy.")] = None,
    border: Annotated[
        str | None, typer.Option(help="reflect101, reflect, replicate, constant or wrap; for morphology also ignore.")
    ] = None,
    value: Annotated[float | None, typer.Option(help="Of a constant border; by default 0.")] = None,
    overwrite: Overwrite = False,
    skip_existing: SkipExisting = False,
    device: Device = None,
    memory: Memory = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    workers: Workers = None,
) -> None:
    from surefoot.filters import files

    plan = files.plan(sources, output, volume=volume, each=each, ending=ending)
    check_outputs(plan.outputs, [*plan.inputs, *kernel_files], overwrite=overwrite or bool(plan.folder))
    existing: set[Path] = set()
    if plan.folder:
        existing = kept(plan.outputs, overwrite=overwrite, skip_existing=skip_existing)
        plan = plan.without(existing)
    elif skip_existing:
        raise sf.InputError("--skip-existing is for a folder of outputs: leave it out")
    arguments |= {"border": border, "value": int(value) if value is not None and value.is_integer() else value}
    apply = partial(getattr(sf.filters, name), **{key: given for key, given in arguments.items() if given is not None})
    failed, begin = 0, time.perf_counter()
    with placed(device, memory, threads, scheduler, workers, progress=True) as run:
        if plan.folder:
            for error in files.filter_folder(apply, plan):
                tell(f"error: {error}")
                failed += 1
        else:
            files.filter_file(apply, sources[0], plan.outputs[0], volume=volume)
    say_skipped(plan.passed_over, len(existing))
    if failed < len(plan.inputs):
        done = counted(len(plan.inputs) - failed, "file") if plan.folder else sources[0]
        say("Filtered", f"{done} on {run.device} in {time.perf_counter() - begin:.2f} s")
        say("Result", output)
    if failed:
        raise sf.Error(f"{failed:,} of {counted(len(plan.inputs), 'file')} could not be filtered, as listed above")


def _command(options: Callable[..., Arguments], name: str = "", summary: str = "", *, volumes: bool = False) -> None:
    """Add a command for the function `name` of `sf.filters`. If `options` has a parameter `volume`, it gets that."""
    name = name or options.__name__
    own = inspect.signature(options).parameters
    shared = {key: each for key, each in inspect.signature(_run).parameters.items() if each.kind == each.KEYWORD_ONLY}

    def command(**given: Any) -> None:
        if given["volume"] and not volumes:
            raise sf.InputError(f"{name} works on one image at a time: pass --each in place of --volume")
        kernel_files = [given[key] for key in own if isinstance(given[key], Path)]
        _run(name, options(**{key: given[key] for key in own}), kernel_files, **{key: given[key] for key in shared})

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in {**own, **shared}.values()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    app.command(name.replace("_", "-"), help=summary or options.__doc__)(command)


def _per_axis(option: str, text: str | None, kind: type = int) -> Any:
    if text is None:
        return None
    if kind is float and re.fullmatch(r"\d+,\d+", text):
        one, two = text.replace(",", "."), text.replace(",", ".0,")
        raise sf.InputError(
            f"--{option} is {text}: write {one} for one number, or {two}.0 for Y,X; a volume takes Z,Y,X"
        )
    try:
        numbers = tuple(map(kind, text.split(",")))
    except ValueError:
        what = "whole number" if kind is int else "number"
        raise sf.InputError(f"--{option} is {text!r}: give a {what}, or one for each axis as Y,X or Z,Y,X") from None
    return numbers if len(numbers) > 1 else numbers[0]


def _window(size: str | None, anchor: str | None) -> Arguments:
    return {"size": _per_axis("size", size), "anchor": _per_axis("anchor", anchor)}


def box(size: Size, anchor: Anchor = None, dtype: Dtype = None) -> Arguments:
    """The mean of a window."""
    return {**_window(size, anchor), "dtype": dtype}


def gaussian(
    sigma: Annotated[str, typer.Option(metavar="S", help=f"In pixels; 0 leaves an axis as it is. {_PER_AXIS}")],
    size: OptionalSize = None,
    anchor: Anchor = None,
    dtype: Dtype = None,
) -> Arguments:
    """Gaussian blur."""
    return {"sigma": _per_axis("sigma", sigma, float), **_window(size, anchor), "dtype": dtype}


def median(size: Size, anchor: Anchor = None) -> Arguments:
    """The median of a window."""
    return _window(size, anchor)


def bilateral(
    sigma_color: Annotated[float, typer.Option(help="In the image's own values.")],
    sigma_space: Annotated[float, typer.Option(help="In pixels.")],
    size: Annotated[int | None, typer.Option(help="The window's diameter, in pixels.")] = None,
) -> Arguments:
    """Blur that keeps edges."""
    return {"sigma_color": sigma_color, "sigma_space": sigma_space, "size": size}


def correlate(kernel: Taps, anchor: Anchor = None, dtype: Dtype = None) -> Arguments:
    """Any kernel, which is not mirrored."""
    return {"kernel": sf.io.read_kernel(kernel), "anchor": _per_axis("anchor", anchor), "dtype": dtype}


def separable(kernel_y: Taps, kernel_x: Taps, anchor: Anchor = None, dtype: Dtype = None) -> Arguments:
    """One row of taps along y, and one along x."""
    rows = (sf.io.read_kernel(path) for path in (kernel_y, kernel_x))
    kernels = tuple(row.ravel() if row.size in row.shape else row for row in rows)
    return {"kernels": kernels, "anchor": _per_axis("anchor", anchor), "dtype": dtype}


def sobel(
    dx: Dx = 0,
    dy: Dy = 0,
    size: Annotated[int, typer.Option(help="Of the kernel, in pixels.")] = 3,
    scale: Scale = 1,
    dtype: Dtype = None,
) -> Arguments:
    """Sobel's derivative."""
    return {"dx": dx, "dy": dy, "size": size, "scale": scale, "dtype": dtype}


def scharr(dx: Dx = 0, dy: Dy = 0, scale: Scale = 1, dtype: Dtype = None) -> Arguments:
    """Scharr's first derivative."""
    return {"dx": dx, "dy": dy, "scale": scale, "dtype": dtype}


def laplacian(
    size: Annotated[int, typer.Option(help="Of the derivatives' kernels; 1 is the five-point stencil.")] = 1,
    scale: Scale = 1,
    dtype: Dtype = None,
) -> Arguments:
    """The sum of the second derivatives."""
    return {"size": size, "scale": scale, "dtype": dtype}


def _sum(
    size: Annotated[int, typer.Option(help="Of the window, in pixels.")],
    anchor: Annotated[int | None, typer.Option(help="The pixel's place in the window; by default its centre.")] = None,
    dtype: Dtype = None,
) -> Arguments:
    return {"size": size, "anchor": anchor, "dtype": dtype}


def _morphology(
    volume: bool,
    size: OptionalSize = None,
    disk: Annotated[int | None, typer.Option(metavar="RADIUS", help="A disk, or with --volume a ball.")] = None,
    cross: Annotated[int | None, typer.Option(metavar="RADIUS", help="A cross along the axes.")] = None,
    footprint: Annotated[Path | None, typer.Option(help="A text, CSV, .npy or image file of 0 and 1.")] = None,
    iterations: Annotated[int, typer.Option(help="How often to erode or dilate.")] = 1,
    anchor: Anchor = None,
) -> Arguments:
    if [size, disk, cross, footprint].count(None) != 3:
        raise sf.InputError("the footprint is not clear: pass exactly one of --size, --disk, --cross and --footprint")
    shape = sf.io.read_footprint(footprint) if footprint else _per_axis("size", size)
    for make, radius in (sf.filters.disk, disk), (sf.filters.cross, cross):
        if radius is not None:
            shape = make(radius, ndim=3 if volume else 2)
    return {"footprint": shape, "iterations": iterations, "anchor": _per_axis("anchor", anchor)}


for _options in box, gaussian, median:
    _command(_options, volumes=True)
for _plane_options in bilateral, correlate, separable, sobel, scharr, laplacian:
    _command(_plane_options)
_command(_sum, "row_sum", "The sum of a window along each row.")
_command(_sum, "column_sum", "The sum of a window down each column.")
_command(_morphology, "erode", "The least value under a footprint.", volumes=True)
_command(_morphology, "dilate", "The greatest value under a footprint.", volumes=True)
_command(_morphology, "open", "Erode, then dilate: removes bright specks.", volumes=True)
_command(_morphology, "close", "Dilate, then erode: fills dark holes.", volumes=True)
_command(_morphology, "gradient", "Dilation minus erosion: outlines.", volumes=True)
_command(_morphology, "top_hat", "The image minus its opening: bright details.", volumes=True)
_command(_morphology, "black_hat", "The closing minus the image: dark details.", volumes=True)
