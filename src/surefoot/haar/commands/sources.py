"""What a command was given, as a list of images: files, folder trees, stacks, lists and annotations."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from surefoot.io import annotations, folders, idx, images, mirrors, npy, tiff, trees, upright
from surefoot.io.paths import reading
from surefoot.io.vec import read_vec
from surefoot.io.volumes import is_stack, open_volume
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

Size = tuple[int, int]  # width, height

_SUFFIXES = (*mirrors.SUFFIXES, ".pgm", ".ppm")  # The classic sets of faces are PGM.
_IMAGE_NAMES = (*_SUFFIXES, ".npy", ".gif", ".webp", ".heic")  # The last three get an error.
_IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", npy.SIGNATURE, *tiff.SIGNATURES)


class Item(NamedTuple):
    """One image, which has not been read unless it is in a stack."""

    path: Path
    place: PurePath  # its name below an output folder
    frame: int | None = None  # in `stack`
    stack: Any = None  # an array or a Volume
    box: tuple[int, ...] | None = None  # x, y, width, height: the part that is meant
    origin: str = ""  # the line that names it
    orientation: int = 1  # of a frame; a single image's is read with it
    bits: int | None = None

    def __str__(self) -> str:
        return str(self.path) if self.frame is None else f"{self.path}, frame {self.frame}"


@dataclass
class Sources:
    named: list[Path] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    annotated: list[Path] = field(default_factory=list)  # the annotation files among those named
    passed_over: trees.Tree = field(default_factory=trees.Tree)

    def files(self) -> set[Path]:
        """Every file that is read."""
        return {*self.named, *(item.path for item in self.items)}


def gather(given: Sequence[Path], *, avoid: Path, window: Size | None, crop: bool, must_exist: bool = False) -> Sources:
    """In the order given. With `crop` an annotation file gives its boxes, and without, its whole images."""
    named = folders.distinct(given)
    found = Sources(named)
    for source in named:
        if source.is_dir():
            found.items += _in_folder(source, avoid, found.passed_over, several=len(named) > 1)
        elif (kind := _kind(source)) == "text":
            if boxed := annotations.has_boxes(source):
                found.annotated.append(source)
            found.items += _in_list(source, boxed=boxed, crop=crop, must_exist=must_exist)
        elif kind == "image":
            found.items.append(Item(source, PurePath(source.name)))
        else:
            found.items += _in_stack(source, kind, window)
    return found


def read_labels(path: Path, found: Sources) -> HostArray:
    labels = idx.read_idx(path)
    if labels.ndim != 1 or labels.dtype.kind == "f":
        raise InputError(f"{path} holds {labels.dtype} of shape {labels.shape}: name a file of labels with --labels")
    if len(found.named) > 1 or found.items[0].frame is None:
        raise InputError("--labels goes by the order of one stack of images, such as an IDX file: name one, alone")
    if len(labels) != len(found.items):
        raise InputError(
            f"{path} has {len(labels):,} labels, and {found.named[0]} has {len(found.items):,} images: "
            "name two files of one set"
        )
    return labels


def _kind(source: Path) -> str:
    if source.suffix.lower() == ".vec":
        return "vec"
    if source.suffix.lower() not in _IMAGE_NAMES:
        with reading(source) as file:
            start = images.signature(file)
            if start.startswith(idx.SIGNATURES):
                return "idx"
            if not start.startswith(_IMAGE_STARTS) and b"\0" not in start:
                return "text"
            if not (start.startswith(_IMAGE_STARTS) or (start.startswith(b"BM") and b"\0" in start)):
                raise InputError(
                    "it is no PNG, TIFF, BMP or JPEG image, IDX or .vec file, or list of images in UTF-8; "
                    "save it as one of them"
                )
    try:
        return "volume" if is_stack(source) else "image"
    except InputError:  # It is reported when its turn comes, so that it spoils no other.
        return "image"


def _in_folder(source: Path, avoid: Path, passed_over: trees.Tree, *, several: bool) -> list[Item]:
    places, tree = mirrors.gather([source], avoid, _SUFFIXES)
    if not places:
        raise tree.why_empty(source, _SUFFIXES)
    passed_over.pass_over(tree)
    own = Path(os.path.abspath(source)).name if several else ""  # noqa: PTH100, since resolve would follow a link
    return [Item(path, PurePath(own, place)) for path, place in places.items()]


def _in_list(source: Path, *, boxed: bool, crop: bool, must_exist: bool) -> list[Item]:
    lines = annotations.read(source, boxes=boxed, must_exist=must_exist)
    if not any(os.path.isfile(each.path) for each in lines):  # noqa: PTH113, never raises
        annotations.read(source, boxes=boxed)  # One message, rather than one for each line of what may be no list.
    places = _below_common_folder([each.path for each in lines])
    items = [
        Item(each.path, place, origin=f"{source}, line {each.line}") for each, place in zip(lines, places, strict=True)
    ]
    if not (boxed and crop):
        return list({item.path: item for item in items}.values())
    items = [
        item._replace(box=tuple(box)) for item, each in zip(items, lines, strict=True) for box in each.boxes.tolist()
    ]
    if not items:
        raise InputError(f"{source} marks no boxes: mark some, or list the images without a count to take them whole")
    return items


def _below_common_folder(paths: list[Path]) -> list[PurePath]:
    """Sets such as s1/1.png and s2/1.png differ only in their folders."""
    parts = [Path(os.path.abspath(path)).parts[1:] for path in paths]  # noqa: PTH100, since resolve would follow a link
    columns = zip(*(each[:-1] for each in parts), strict=False)
    shared = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, columns))
    return [PurePath(*each[shared:] or "_") for each in parts]


def _in_stack(source: Path, kind: str, window: Size | None) -> list[Item]:
    stack: Any = read_vec(source, window=window) if kind == "vec" else idx.read_idx(source) if kind == "idx" else None
    if stack is None:
        stack = open_volume(source)
    shape = stack.shape
    if len(shape) not in (3, 4) or not np.prod(shape) or (len(shape) == 4 and shape[3] > 4):
        cure = "it may be the labels, which go with --labels" if len(shape) == 1 else "name a stack of images"
        raise InputError(f"{source} has the shape {shape}, and not (images, rows, columns): {cure}")
    orientation, bits = upright.of_stack(source)
    first = Item(source, PurePath(), 0, stack, orientation=orientation, bits=bits)
    return [first._replace(place=PurePath(source.stem, f"{frame}.png"), frame=frame) for frame in range(len(stack))]
