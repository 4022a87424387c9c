"""The TOML file of settings that lies beside a result."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO

from surefoot.dic.sequences import planning
from surefoot.dic.sequences.frames import checksum
from surefoot.dic.settings import writing
from surefoot.dic.settings.model import Settings
from surefoot.runtime.errors import InputError, warn

_MASKED = "# An array was given as the mask too. To use it again, pass mask=surefoot.dic.load(result).mask\n"


def path_of(target: Path) -> Path:
    return target.with_name(f"{target.name}.toml")


def write(
    path: Path, settings: Settings, masked: bool, create: Callable[[Path], AbstractContextManager[BinaryIO]]
) -> None:
    """Replace an earlier record, but no file that anyone else has written in."""
    if not path.exists() or _signed((earlier := path.read_bytes()).partition(b"\n")[2]) == earlier:
        with create(path) as file:
            file.write(_signed((_MASKED * masked + writing.to_toml(settings, path.parent)).encode()))
        return
    with suppress(InputError):
        if planning.completed(path, {}) == settings and not masked:
            return
    warn(f"{path} was edited, so it is kept, but this run had other settings: they are in the result")


def _signed(body: bytes) -> bytes:
    return (
        b"# The settings of the result beside this file. Once edited, it is never replaced. (%08x)\n" % checksum(body)
        + body
    )
