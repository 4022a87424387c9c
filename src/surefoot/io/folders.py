"""The images in a folder, their order as slices, and a folder for what is made of them."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise, takewhile
from pathlib import Path

from surefoot.io import zarrs
from surefoot.io.images import SUFFIXES
from surefoot.io.paths import PathLike, as_path
from surefoot.io.refusals import NO_ROOM, refusal
from surefoot.runtime.errors import InputError

_FILE_ENDINGS = (*SUFFIXES, ".npy", ".gif", ".webp", ".pdf", ".svg", ".json", ".csv")
_KEEP_ONE = "keep one series in the folder, and move the other images out"


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """In natural order, without the hidden ones."""
    try:
        with os.scandir(folder) as found:
            shown = [entry for entry in found if not entry.name.startswith(".")]
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}; check the name, and who may read it") from error
    return sorted(shown, key=lambda entry: natural(entry.name))


def list_images(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[Path]:
    """In natural order, 2 before 10. Hidden files, subfolders and files with other endings are passed over."""
    names = [entry.name for entry in entries(folder) if entry.name.lower().endswith(suffixes) and not entry.is_dir()]
    if not names:
        raise InputError(f"{folder} holds no images: name a folder with files that end in {', '.join(suffixes)}")
    return [folder / name for name in names]


def check_apart(source: Path, image: Path) -> None:
    if is_folder(source) and image.parent.samefile(source):
        raise InputError(f"{image} would lie among the slices: write it outside {source}")


def list_slices(folder: Path) -> list[Path]:
    """The images, once it is sure that their names count up one by one."""
    files = list_images(folder)
    try:
        _check_numbering([file.name for file in files])
    except InputError as error:
        raise InputError(f"cannot read {folder} as a volume: {error}") from None
    return files


def existing(path: PathLike) -> Path:
    """A file or folder to read."""
    source = as_path(path)
    if not os.path.exists(source):  # noqa: PTH110, as in is_folder
        raise InputError(f"cannot read {source}: there is no such file or folder; check the name")
    return source


def distinct(paths: Iterable[PathLike]) -> list[Path]:
    """Files and folders to read, each once however it is named. Links count by their own names."""
    return list({(path.parent.resolve(), path.name): path for path in map(existing, paths)}.values())


def names_a_file(output: Path) -> bool:
    """Where an output may be either. A new name is a folder's, unless it ends as a picture or a table does."""
    return (output.suffix.lower() in _FILE_ENDINGS or os.path.lexists(output)) and not is_folder(output)


def check_output(folder: Path, sources: Iterable[Path]) -> None:
    """Refuse, as the place for the images that are made from `sources`, all but a plain folder of its own."""
    if zarrs.is_named(folder) or zarrs.is_store(folder):
        raise InputError(f"{folder} names a Zarr array, but the results go to a folder: name one")
    if names_a_file(folder):
        raise InputError(f"{folder} names a file, but the results go to a folder: name one")
    if is_folder(folder) and any(folder.samefile(source) for source in sources):
        raise InputError(f"{folder} is the folder of the inputs: choose another for the output")


def create(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise refusal(f"create the folder {folder}", error) from error
        raise InputError(f"cannot create the folder {folder}: {error.strerror}; choose another") from error


@contextmanager
def created(folder: Path) -> Iterator[None]:
    """Create a folder for the block. Those that are new go again if it leaves them empty."""
    new = list(takewhile(lambda up: not os.path.lexists(up), (folder, *folder.parents)))
    try:
        create(folder)
        yield
    finally:
        for each in new:
            with suppress(OSError):
                each.rmdir()


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112, since Path.is_dir raises on a name that is too long, or out of reach


def is_writable(folder: Path) -> bool:
    """Whether files can be put there, once it is created."""
    nearest = next(filter(os.path.lexists, (folder, *folder.absolute().parents)), folder)
    return is_folder(nearest) and os.access(nearest, os.W_OK | os.X_OK)


def is_within(path: Path, folder: Path) -> bool:
    """Whether `path` is `folder` or lies below it, through any links, and however the disk lets either be spelled."""
    real = Path(os.path.realpath(path))
    return is_folder(folder) and any(is_folder(up) and up.samefile(folder) for up in (real, *real.parents))


def relative(path: Path, folder: Path) -> Path:
    """The way from a folder to an absolute path that climbs least, through any links. On another drive, the path."""
    ways, start = [], os.path.realpath(folder)
    for up in (*path.parents, path):
        with suppress(ValueError):
            ways.append(Path(os.path.relpath(Path(os.path.realpath(up), path.relative_to(up)), start)))
    return min(ways, key=lambda way: way.parts.count(".."), default=path)


def folded(name: str) -> str:
    """A name without the differences that Windows and macOS ignore."""
    return unicodedata.normalize("NFC", name).casefold()


def natural(name: str) -> tuple[list[str | int], str]:
    """A key that sorts 2 before 10."""
    return split(name), name


def split(name: str) -> list[str | int]:
    """Text and numbers in turn, with text first and last."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", folded(name)))]


def patterns(names: Iterable[str]) -> list[list[str]]:
    """The names, in groups that differ only in their numbers."""
    groups: dict[tuple[str | int, ...], list[str]] = {}
    for name in names:
        groups.setdefault(tuple(split(name)[::2]), []).append(name)
    return list(groups.values())


def several_patterns(groups: Iterable[Sequence[str]], cure: str) -> InputError:
    ranked = sorted(groups, key=len, reverse=True)
    told = [group[0] if len(group) == 1 else f"{group[0]} to {group[-1]}" for group in ranked]
    return InputError(f"its names follow {len(told)} patterns ({_some(told)}); {cure}")


def _check_numbering(names: Sequence[str]) -> None:
    if len(groups := patterns(names)) > 1:
        raise several_patterns(groups, _KEEP_ONE)
    parts = [split(name) for name in names]
    counter, gaps = None, []
    for (before, first), (after, second) in pairwise(zip(names, parts, strict=True)):
        changed = [index for index, part in enumerate(first) if part != second[index]]
        if not changed:
            raise InputError(f"{before} and {after} have the same number; remove one")
        counter = counter or changed[0]
        if changed != [counter]:
            raise InputError(f"more than one number changes among {names[0]} to {before} and {after}; {_KEEP_ONE}")
        if int(second[counter]) > int(first[counter]) + 1:
            gaps.append(f"between {before} and {after}")
    if gaps:
        raise InputError(f"slices are missing {_some(gaps)}; restore them, or number the files without gaps")


def _some(items: list[str], most: int = 4) -> str:
    return ", ".join(items[:most]) + (f", and {len(items) - most} more" if len(items) > most else "")
