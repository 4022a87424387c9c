"""OpenCV's text files that name images: with boxes, as opencv_annotation writes them, or one path a line."""

import os
import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from surefoot.io import tables
from surefoot.io.paths import PathLike, as_path, reading
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError
from surefoot.runtime.sizes import MiB

MOST_BYTES = 256 * MiB

_NUMBER = re.compile(r"[-+−]?[0-9][0-9.,]*(e[-+]?[0-9]+)?", re.IGNORECASE)
_WHOLE = re.compile(r"(-?[0-9]{1,9})(\.0{1,2}|\.0{4,})?")  # but not 1.000, which may be a thousand
_PATH_LIKE = re.compile(
    r"\.[a-z]\w{1,3}\b|\s0$|(\s+[0-9]+){5}$", re.IGNORECASE
)  # a file's ending, or a count and boxes
_DELIMITED = re.compile(r"\.\w+[\"']?\s*[,;]\s*[0-9]")
_FORM = "write a path, a count, and x y width height for each box, divided by spaces"


class Annotation(NamedTuple):
    """One line of an annotation file."""

    path: Path
    boxes: HostArray  # int32 [count, 4]: x, y, width, height
    line: int  # counting from 1


def read_annotations(path: PathLike) -> list[Annotation]:
    """Read a file with ``path count x y width height ...`` on each line, as ``opencv_annotation`` writes it.

    Parameters
    ----------
    path : str or Path
        UTF-8 text. The paths in it are absolute, or start from its folder. They may hold spaces and backslashes.

    Returns
    -------
    list of Annotation
        In the file's order, each with a `path`, its `line`, and `boxes`: int32 ``(count, 4)``, of x, y, width and
        height. The images are not opened, so a box may end outside its image.

    Raises
    ------
    InputError
        With the line, if it has another form, a box is empty or starts outside, or its image does not exist.

    Examples
    --------
    >>> for image, boxes, _ in sf.io.read_annotations("info.txt"):  # doctest: +SKIP
    ...     print(image.name, len(boxes))
    """
    return read(path, boxes=True)


def read_image_list(path: PathLike) -> list[Path]:
    """Read a file with the path of an image on each line, such as the backgrounds of ``opencv_traincascade``.

    Parameters
    ----------
    path : str or Path
        UTF-8 text, with paths as in `read_annotations`.

    Returns
    -------
    list of Path
        In the file's order.

    Raises
    ------
    InputError
        With the line, if an image does not exist.

    Examples
    --------
    >>> backgrounds = [sf.io.read_image(each) for each in sf.io.read_image_list("bg.txt")]  # doctest: +SKIP
    """
    return [each.path for each in read(path, boxes=False)]


def has_boxes(path: PathLike) -> bool:
    """Whether it is an annotation file, whose lines end in numbers, rather than a list."""
    ends = (text.rsplit(maxsplit=1) for _, text in _lines(path))
    return any(len(end) == 2 and _NUMBER.fullmatch(end[1]) for end in ends)


def read(path: PathLike, *, boxes: bool, must_exist: bool = True) -> list[Annotation]:
    source, found = as_path(path), []
    for number, text in _lines(source):
        try:
            if _DELIMITED.search(text) and not os.path.lexists(source.parent / text):
                raise InputError(f"has commas or semicolons after its path; {_FORM}")
            name, own = _split(text) if boxes else (text, np.empty((0, 4), np.int32))
            found.append(Annotation(_located(name, source.parent, must_exist), own, number))
        except InputError as error:
            raise InputError(f"cannot read {source}: line {number} {error}") from None
    return found


def _lines(path: PathLike) -> list[tuple[int, str]]:
    with reading(path) as file:
        if os.fstat(file.fileno()).st_size > MOST_BYTES:
            raise InputError(f"it is larger than {MOST_BYTES // MiB} MiB, the limit for a list of images; split it")
        # Files that were joined have a byte-order mark in the middle, and DOS's copy ends them with Ctrl-Z.
        lines = [line.strip("\ufeff\x1a").strip() for line in tables.read_lines(file, cure="save it as UTF-8")]
        if not (kept := [(at, text) for at, text in enumerate(lines, 1) if text and not text.startswith("#")]):
            raise InputError("it names no images; write the path of one on each line")
    first = kept[0][1]
    is_title = not _PATH_LIKE.search(first) and not os.path.lexists(as_path(path).parent / first)
    return kept[1:] if is_title and kept[1:] else kept


def _split(text: str) -> tuple[str, HostArray]:
    """All the numbers at the end are taken, so that a wrong count is never passed off as the end of a name."""
    words = text.split()
    count = next((at for at, word in enumerate(reversed(words)) if not _NUMBER.fullmatch(word)), len(words))
    if count in (0, len(words)):
        raise InputError(f"{'has no path' if count else 'does not end in numbers'}: {text[:80]!r}; {_FORM}")
    name, *numbers = text.rsplit(maxsplit=count)
    values = []
    for number in numbers:
        if not (whole := _WHOLE.fullmatch(number)):
            raise InputError(f"has {number[:20]!r}; give whole numbers of pixels, with no mark for thousands")
        values.append(int(whole[1]))
    if len(values) != 1 + 4 * values[0]:
        raise InputError(f"has the count {values[0]} and then {len(values) - 1} numbers, not 4 for each box; {_FORM}")
    boxes = np.array(values[1:], np.int32).reshape(-1, 4)
    for x, y, width, height in boxes.tolist():
        if min(x, y) < 0 or min(width, height) < 1:
            fault = "starts outside the image" if min(x, y) < 0 else "has no area"
            raise InputError(f"has the box {x} {y} {width} {height}, which {fault}; correct it, or remove it")
    return name, boxes


def _located(name: str, folder: Path, must_exist: bool) -> Path:
    if len(name) > 2 and name[0] == name[-1] and name[0] in "\"'":  # as from "Copy as path" in Windows
        name = name[1:-1]
    path = folder / name.replace("\\", "/")
    if not must_exist or os.path.isfile(path):  # noqa: PTH113, since Path's raises on a name that is too long
        return path
    if "\ufffd" in name:
        raise InputError(f"names {name[:200]!r}, which is not UTF-8 text; save the file as UTF-8")
    if PureWindowsPath(name).anchor:
        raise InputError(
            f"names {name[:200]}, which is no file here; correct it, or give paths from {folder.absolute()}"
        )
    raise InputError(
        f"names {name[:200]!r}, which is no file in {folder.absolute()}; paths start from the list's folder"
    )
