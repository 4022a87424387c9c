from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import surefoot as sf
from surefoot.cli.dic import inputs
from surefoot.cli.options import Memory, Overwrite, Threads, check_outputs
from surefoot.cli.printing import printable

if TYPE_CHECKING:
    from surefoot.dic.calibration.boards import Board
    from surefoot.dic.calibration.rigs import Calibration

_Counts = tuple[int, int] | None


def calibrate(
    images: Annotated[
        list[Path],
        typer.Argument(
            metavar="IMAGES0 IMAGES1",
            help="Each camera's photographs: a folder, quoted glob, stack, video or .txt list.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The calibration: .json, or .yml or .xml for OpenCV.")],
    board: Annotated[str, typer.Option(help="checkerboard, charuco or dots.")],
    squares: Annotated[_Counts, typer.Option(metavar="COLUMNS ROWS", help="Squares, not inner corners.")] = None,
    square_size: Annotated[float | None, typer.Option(help="The side of a square, in mm.")] = None,
    marker_size: Annotated[float | None, typer.Option(help="The side of a ChArUco marker, in mm.")] = None,
    dictionary: Annotated[str | None, typer.Option(help="Of the markers, such as 5x5_100.")] = None,
    legacy: Annotated[bool | None, typer.Option("--legacy", help="ChArUco's layout before OpenCV 4.6.")] = None,
    dots: Annotated[_Counts, typer.Option(metavar="PER_ROW ROWS", help="Dots in one row, and rows.")] = None,
    spacing: Annotated[float | None, typer.Option(help="From dot to dot along a row, in mm.")] = None,
    staggered: Annotated[bool | None, typer.Option("--staggered", help="OpenCV's asymmetric grid.")] = None,
    overwrite: Overwrite = False,
    memory: Memory = None,
    threads: Threads = None,
) -> None:
    """Calibrate two cameras from photographs of a board."""
    from surefoot.dic.calibration import calibrating, files
    from surefoot.io.paths import destination

    described = _board(
        board,
        squares=squares,
        square_size=square_size,
        marker_size=marker_size,
        dictionary=dictionary,
        legacy=legacy,
        dots=dots,
        spacing=spacing,
        staggered=staggered,
    )
    output = destination(output, suffixes=files.SUFFIXES)
    first, second = map(inputs.frames_in, inputs.two_cameras(images))
    check_outputs([output], [*first.files, *second.files], overwrite=overwrite)
    with sf.using(memory=memory, threads=threads, progress=True):
        rig = calibrating.calibrate(first, second, described)
    rig.save(output)
    _print(rig)
    typer.echo(f"Result   {output}")


def _board(name: str, **options: Any) -> "Board":
    from dataclasses import MISSING, fields

    from surefoot.dic.calibration.boards import Charuco, Checkerboard, DotGrid
    from surefoot.runtime import checks

    kinds: dict[str, type[Board]] = {"checkerboard": Checkerboard, "charuco": Charuco, "dots": DotGrid}
    kind = kinds[checks.choice("--board", name, kinds)]
    given = {key: value for key, value in options.items() if value is not None}
    defaults = {field.name: field.default for field in fields(kind)}
    faults = {
        "takes no": [key for key in given if key not in defaults],
        "needs": [key for key, default in defaults.items() if default is MISSING and key not in given],
    }
    if told := [f"{fault} --{', --'.join(keys).replace('_', '-')}" for fault, keys in faults.items() if keys]:
        raise sf.InputError(f"--board {name} {', and '.join(told)}")
    return kind(**given)


def _print(rig: "Calibration") -> None:
    width = max(len(name) for view in rig.views for name in view.names)
    for view in rig.views:
        errors = [f"{error:.3f} px" for error in view.errors] if view.errors else ["", ""]
        images = "  ".join(f"{name:<{width}} {error:>10}" for name, error in zip(view.names, errors, strict=True))
        typer.echo(printable(f"{'Left out' if view.reason else 'Used':<9}{images}  {view.reason or ''}".rstrip()))
    typer.echo(f"Error    {rig.error:.3f} px RMS, in {len(rig.views) - len(rig.left_out)} of {len(rig.views)} pairs")
    for at, camera in enumerate(rig.cameras):
        (fx, _, cx), (_, fy, cy), _ = camera.matrix
        typer.echo(f"Camera {at} focal lengths {fx:.1f}, {fy:.1f} px; centre {cx:.1f}, {cy:.1f}")
    typer.echo(f"Rig      {rig.baseline:.2f} mm and {rig.angle:.2f} degrees between the cameras")
