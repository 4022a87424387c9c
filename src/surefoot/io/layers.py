"""A folder of layers for printing, which a new set replaces as a whole."""

import os
import re
import shutil
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from surefoot.io import bitmaps, folders
from surefoot.io.paths import atomic_write
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import Error, InputError

_NAME = re.compile(r"layer_[0-9]+\.png", re.IGNORECASE)
_DIGITS = 4  # at least
_HEADER_BYTES = 33  # PNG's signature, and its IHDR chunk
_METRE = 1  # as the unit of a pHYs chunk


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(f">I4s{len(data)}sI", len(data), kind, data, zlib.crc32(kind + data))


_MARK = _chunk(b"tEXt", b"Software\0surefoot")


def earlier(folder: Path) -> list[Path]:
    """The layers that `write` would replace. A file that is only named like one is refused."""
    if not folders.is_writable(folder):
        raise InputError(f"cannot write to {folder}: choose a folder that you may write to")
    names = [entry.name for entry in folders.entries(folder)] if folders.is_folder(folder) else []
    found = [folder / name for name in names if _NAME.fullmatch(name)]
    if strange := next((path for path in found if not _is_ours(path)), None):
        raise InputError(
            f"{strange} is named like a layer, but surefoot did not write it: move it, or use another folder"
        )
    return found


def write(folder: Path, images: Iterable[HostArray], count: int, pixels_per_metre: float, description: str) -> None:
    """The earlier layers stay until all the new ones are on disk."""
    notes = _MARK + _chunk(b"tEXt", b"Description\0" + description.encode("latin-1", "replace"))
    if 1 <= pixels_per_metre < 2**31 - 1:
        notes += _chunk(b"pHYs", struct.pack(">IIB", *[round(pixels_per_metre)] * 2, _METRE))
    names = [f"layer_{number:0{max(_DIGITS, len(str(count)))}}.png" for number in range(1, count + 1)]
    is_new, stage = not folders.is_folder(folder), folder / f".surefoot-{os.urandom(8).hex()}.tmp"
    try:
        folders.create(stage)
        for name, image in zip(names, images, strict=True):
            data = bitmaps.encode(".png", image)
            with atomic_write(stage / name) as file:
                file.writelines([data[:_HEADER_BYTES], notes, data[_HEADER_BYTES:]])
        moves = [(path, stage / f"earlier-{path.name}") for path in earlier(folder)]
        _move_all([*moves, *((stage / name, folder / name) for name in names)])
    except OSError as error:
        raise Error(f"cannot replace the layers in {folder}: {error.strerror}; close them in other programs") from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        if is_new:
            with suppress(OSError):  # It stays if it has layers.
                folder.rmdir()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Or none: a printer must not find layers of two solids, or half of one."""
    done = 0
    try:
        for source, target in moves:
            done += 1
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves[:done]):
            with suppress(OSError):  # The last may not have moved.
                target.replace(source)
        raise


def _is_ours(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_HEADER_BYTES + len(_MARK))[_HEADER_BYTES:] == _MARK
    return False
