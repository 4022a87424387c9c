"""Settings from TOML, as people type it."""

import difflib
import os
import re
import reprlib
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, fields
from pathlib import Path, PureWindowsPath
from typing import Any

from surefoot.dic.settings import values
from surefoot.dic.settings.model import Area, Load, Probe, Region, Segment, Settings
from surefoot.io.paths import PathLike, as_path, reading
from surefoot.runtime.errors import InputError

MAX_BYTES = 2**25  # room for the most times that settings may hold


@dataclass(frozen=True)
class _Times:
    file: Path
    column: str | int
    unit: str | None = None

    def __post_init__(self) -> None:
        values.normalise(self, file=values.path, column=values.column)


TABLES: dict[str, type] = {"region": Region, "load": Load}
GAUGES: dict[str, type] = {"extensometer": Segment, "probe": Probe, "line": Segment, "area": Area}


def _keys(kind: type) -> list[str]:
    return ["name", *_keys(Region)] if kind is Area else [field.name for field in fields(kind)]


_TOP = "above the first [table]"
_PLACES = {
    _TOP: [key for key in _keys(Settings) if key[:-1] not in GAUGES] + list(GAUGES),
    **{f"under [{name}]": _keys(kind) for name, kind in {**TABLES, "times": _Times}.items()},
    **{f"under [[{name}]]": _keys(kind) for name, kind in GAUGES.items()},
}
_OTHER_WORDS = {"subset": "radius", "subset_size": "radius", "fps": "frame_rate", "roi": "region", "path": "file"}
_OTHER_WORDS |= {"mm_per_pixel": "scale", "pixel_size": "scale", "offset": "clock_offset", "strain_window": "window"}


def read(path: PathLike) -> Settings:
    with reading(path) as file:
        data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"it has over {MAX_BYTES >> 20} MiB, too much for settings; name a TOML file")
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError("it is not UTF-8 text; save it with the encoding UTF-8") from None
        return parse(text, as_path(path).absolute().parent)


def parse(text: str, folder: Path | None = None) -> Settings:
    """`folder` is where the text's file lies. Without one, no file is opened."""
    try:
        given = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(_explained(error, text)) from None
    _check_keys(given, _TOP)
    for name, kind in TABLES.items():
        if name in given:
            given[name] = _made(kind, given[name], f"[{name}]", folder)
    for name, kind in GAUGES.items():
        tables = given.pop(name, [])
        given[f"{name}s"] = [
            _made(kind, table, f"[[{name}]]", folder, name=f"{name} {number}")
            for number, table in enumerate(tables if isinstance(tables, list) else [tables], 1)
        ]
    if "times_file" in given:
        if "times" not in given:
            raise InputError("times_file only records where times came from: to read them, name the file under [times]")
        given["times_file"] = _located("times_file", given["times_file"], folder)
    if isinstance(given.get("times"), dict | str):
        table = _made(_Times, given["times"], "[times]", folder)
        if folder is None:
            raise InputError("[times] names a file, which only Settings.from_file reads: use that, or list the times")
        from surefoot.io.loads import read_times

        given |= {"times": read_times(table.file, table.column, unit=table.unit), "times_file": table.file}
    return Settings(**given)


def _made(kind: type, table: Any, heading: str, folder: Path | None, **defaults: str) -> Any:
    place = f"under {heading}"
    if not isinstance(table, dict):
        raise InputError(
            f"{heading.strip('[]')} is {reprlib.repr(table)}: write one line {heading}, and below it its keys, from "
            + ", ".join(_PLACES[place])
        )
    _check_keys(table, place)
    given: dict[str, Any] = defaults | table
    with _in(f"{heading} {reprlib.repr(given['name'])}" if defaults else heading):
        given |= {key: _located(key, given[key], folder) for key in ("file", "mask") if key in given}
        if kind is Area:
            return Area(given.pop("name"), Region(**given))
        if missing := [field.name for field in fields(kind) if field.default is MISSING and field.name not in given]:
            raise InputError(f"there is no {' and no '.join(missing)}: add a line '{missing[0]} = ...'")
        return kind(**given)


@contextmanager
def _in(table: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"in {table}, {error}") from None


def _located(key: str, name: Any, folder: Path | None) -> Path:
    values.path(key, name)
    if folder and os.name != "nt" and PureWindowsPath(name).drive and not name.startswith("//"):
        raise InputError(f"{key} is '{name}', a place on a Windows machine: give it relative to this file")
    return (folder or Path()) / as_path(name.replace("\\", "/"))


def _check_keys(table: dict[str, Any], place: str) -> None:
    known = _PLACES[place]
    for key, value in table.items():
        if key in known:
            continue
        if home := next((other for other, keys in _PLACES.items() if key in keys), None):
            raise InputError(f"{key} is {place}, but belongs {home}: move it there")
        if isinstance(value, dict) and value and set(value) <= set(_PLACES[_TOP]):
            raise InputError(f"there is no table [{key}]: remove that line, and put its keys {_TOP}")
        word = _OTHER_WORDS.get(key.lower(), key.lower())
        for where in (place, *_PLACES):
            for near in difflib.get_close_matches(word, _PLACES[where], 1, 0.7):
                meant = f"[[{near}]]" if where == _TOP and near in GAUGES else near
                moved = "" if where == place else f", which belongs {where}"
                raise InputError(f"{reprlib.repr(key)} is no setting: did you mean {meant}{moved}?")
        raise InputError(f"{reprlib.repr(key)} is no setting: {place}, choose from {', '.join(known)}")


def _explained(error: tomllib.TOMLDecodeError, text: str) -> str:
    at = re.search(r"at line (\d+)", str(error))
    lines = text.split("\n")
    line = lines[int(at[1]) - 1 if at else -1].strip()
    if "\\" in line:
        cure = values.BACKSLASHES
    elif "\u00a0" in line:
        cure = "it has a no-break space, as text copied from a page may; type the line again"
    elif line.startswith("[") and re.search("twice|overwrite|immutable", str(error)):
        gauge = line.strip("[] ") in GAUGES
        cure = f"start each with [[{line.strip('[] ')}]]" if gauge else "delete the older one, or merge the two"
    elif "overwrite" in str(error):
        cure = "give each key once"
    elif re.search(r"=\s*[-+]?\d+,\d", line):
        cure = "write decimals with a point, and lists in [brackets]"
    else:
        cure = (
            'write key = value, with text in "straight quotes", lists in [brackets], and numbers as 0.5, without units'
        )
    return f"{error}{f', in {line[:80]!r}' if line else ''}; {cure}"
