"""What the commands share."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from surefoot.runtime.errors import InputError
from surefoot.runtime.settings import Run, using

Device = Annotated[str | None, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Memory = Annotated[str | None, typer.Option(help="Bound on working memory, such as 512MiB.")]
Threads = Annotated[int | None, typer.Option(help="CPU threads. By default, every core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Of a Dask cluster to work on.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Work on so many processes here, which take the GPUs in turn.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")]
ValueRange = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="The values for black and white in deep, signed or float images."),
]

_AS_TYPED = {
    "memory= (--memory, SUREFOOT_MEMORY)": "--memory (or SUREFOOT_MEMORY)",
    "device='cpu'": "--device cpu",
    "dtype='float32'": "--dtype float32",
    "an origin= near": "an --origin near",
    "a larger pixel_size": "a larger --pixel-size",
    "a larger height": "a larger --height",
    "as iso=": "as --iso",
    "an origin near": "an --origin near",
    "use color_range": "use --color-range",
    "half_width is": "--half-width is",
    "voxel_size is": "--voxel-size is",
    "again with threshold=": "again with --threshold ",
    "move the surface by sf.voxels.offset": "convert the mesh with a larger --half-width",
    "pixel_size is": "--pixel-size is",
    "value_range is": "--value-range is",
    "color_range is": "--color-range is",
    "by grid[name]": "by --channel",
    "spacing=(z, y, x)": "--spacing Z,Y,X",
    "radius=(4, 16, 16)": "--radius 4,16,16",
    "give its shape and dtype": "'surefoot dic volume' takes it with --raw-shape and --raw-dtype",
    "give byte_order as": "give --raw-byte-order as",
    "as the offset": "as --raw-offset",
    "scale_factor is": "--scale-factor is",
    "min_neighbors is": "--min-neighbors is",
    "max_size is": "--max-size is",
    "than min_size": "than --min-size",
    "max_stumps is": "--max-stumps is",
    "narrow value_range": "narrow --value-range",
    "name another, or delete it": "choose another output, or delete it",
    "window=(width, height)": "--window WxH",
    "pass overwrite=True": "pass --overwrite",
    "try order=2": "try --order 2",
    "give frame_rate or times": "give --frame-rate, or times in the settings",
    "lower min_zncc": "lower --min-zncc",
    "or max_iterations": "or --max-iterations",
    "raise max_jump": "raise --max-jump",
    "raise max_epipolar_error": "raise --max-epipolar-error",
    "pass unit= as": "pass --unit as",
    'times_follow = "numbers"': "--times-follow numbers",
    'times_follow = "order"': "--times-follow order",
    "square_size is": "--square-size is",
    "marker_size is": "--marker-size is",
    "pass legacy=True": "pass --legacy",
    "pass legacy=False": "leave out --legacy",
    "pass staggered=True": "pass --staggered",
    "pass staggered=False": "leave out --staggered",
    "mode='ycbcr'": "-fmt yuv",
    ", or ask for mode='grey'": "",
}


@contextmanager
def placed(
    device: str | None,
    memory: str | None,
    threads: int | None,
    scheduler: str | None,
    workers: int | None,
    *,
    progress: bool = False,
) -> Iterator[Run]:
    """The settings of a command, and its cluster if it names one."""
    from surefoot.cluster import connect

    with (
        using(device=device, memory=memory, threads=threads, progress=progress or None) as run,
        nullcontext() if scheduler is None and workers is None else connect(scheduler, workers=workers),
    ):
        yield run


def as_typed(message: str) -> str:
    """A message of the library, with its cure in the command line's words."""
    for python, typed in _AS_TYPED.items():
        message = message.replace(python, typed)
    return message


def printable(text: str) -> str:
    """Text from a file, with line breaks and terminal escapes spelled out."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path | None], *, overwrite: bool) -> None:
    """Refuse, before any work is done, to replace an input ever, or another file unasked."""
    from surefoot.io.paths import spare

    spare(outputs := list(outputs), inputs)
    if not overwrite and (output := next(filter(os.path.exists, outputs), None)):
        raise InputError(f"{output} exists: choose another name, or pass --overwrite")
