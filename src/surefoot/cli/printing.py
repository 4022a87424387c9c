"""What the commands print: results to standard output, and faults to standard error, each on one line."""

import re
import sys
from typing import TYPE_CHECKING

import typer

from surefoot.runtime.sizes import counted

if TYPE_CHECKING:
    from surefoot.io.trees import Tree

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
    "again with threshold=": "again with --threshold ",
    "move the surface by sf.voxels.offset": "convert the mesh with a larger --half-width",
    "by grid[name]": "by --channel",
    "spacing=(z, y, x)": "--spacing Z,Y,X",
    "radius=(4, 16, 16)": "--radius 4,16,16",
    "give its shape and dtype": "'surefoot dic volume' takes it with --raw-shape and --raw-dtype",
    "give byte_order as": "give --raw-byte-order as",
    "as the offset": "as --raw-offset",
    "than min_size": "than --min-size",
    "of color_range": "of --color-range",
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
    "pass legacy=True": "pass --legacy",
    "pass legacy=False": "leave out --legacy",
    "pass staggered=True": "pass --staggered",
    "pass staggered=False": "leave out --staggered",
    "mode='ycbcr'": "-fmt yuv",
    ", or ask for mode='grey'": "",
}


def say(heading: str, text: object) -> None:
    typer.echo(printable(f"{heading:<10}{text}"))


def say_skipped(passed_over: "Tree", existing: int = 0) -> None:
    for note in passed_over.skipped():
        say("Skipped", note)
    if existing:
        say("Skipped", f"{counted(existing, 'file')} whose output exists")


def tell(line: str) -> None:
    print(printable(as_typed(line)), file=sys.stderr)  # Unlike typer.echo, this goes above the progress bar.


def as_typed(message: str) -> str:
    """A message of the library, with its options and its cure in the command line's words."""
    for python, typed in _AS_TYPED.items():
        message = message.replace(python, typed)
    if "cannot read " in message:  # The name is then a file's setting.
        return message
    for option in (word.partition("=")[0] for word in sys.argv if re.match(r"--[a-z][a-z-]*(=|$)", word)):
        message = re.sub(f"(^|: ){option[2:].replace('-', '_')} is ", rf"\1{option} is ", message)
    return message


def printable(text: str) -> str:
    """Text from a file, with line breaks and terminal escapes spelled out."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
