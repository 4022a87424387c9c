"""Loads from a testing machine's log, and the times of a camera's frames."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import PureWindowsPath

import numpy as np

from surefoot.io import counters, logs, tables, units
from surefoot.io.columns import NUMBER
from surefoot.io.logs import Column, Log
from surefoot.io.paths import PathLike, reading
from surefoot.runtime import checks
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

DAY = 86_400  # seconds
SAME_TIME = 1e-6  # seconds: room for rounding at the ends of a log
HOLE = 10  # times the interval between the rows around it, from which a gap in a log is no change of its rate
_AROUND = 5  # rows on each side
_SERIALS = 36_526, 73_051  # the years 2000 and 2100, as spreadsheets count days
_CLOCK = re.compile(r"(?:(\S+?),?[ T]+)?(\d+):(\d\d):(\d\d(?:[.,]\d+)?) ?([AP]M)?", re.IGNORECASE)


def read_times(path: PathLike, column: str | int, *, unit: str | None = None) -> HostArray:
    """Read the time of each frame from a table, as cameras' software writes it.

    Parameters
    ----------
    path : str or Path
        CSV or text, with a row for each frame, in order.
    column : str or int
        A heading, or a column counted from 1. It holds numbers, or times such as ``14:03:07.25``, with or without a
        date; those count from the first row.
    unit : "s", "ms", "us", "ns", "min", "h" or "d", optional
        By default the unit that the file states, or seconds if it states none.

    Returns
    -------
    ndarray
        float64 seconds.

    Examples
    --------
    >>> settings = sf.dic.Settings(times=sf.io.read_times("camera.csv", "Time_0"))  # doctest: +SKIP
    """
    if not isinstance(column, str):
        column = checks.integer("column, a heading or a column counted from 1,", column, 1, 10**6)
    if unit is not None:
        checks.choice("unit", unit, units.SECONDS)
    with reading(path) as file:
        log = logs.read(file, [column], complete=True)
        return _seconds(log, log.columns[0], unit, "unit")


def by_time(
    path: PathLike, column: str | int, unit: str, time_column: str | int, time_unit: str | None, times: HostArray
) -> tuple[HostArray, list[tuple[float, float]]]:
    """The load at each of `times` on the log's clock, and the holes that they fall in. NaN there and outside it."""
    with reading(path) as file:
        log = logs.read(file, [column, time_column])
        loads, clock = _loads(log, unit), _seconds(log, log.columns[1], time_unit, "time_unit")
    covered = (times >= clock[0] - SAME_TIME) & (times <= clock[-1] + SAME_TIME)
    if not covered.any():
        raise InputError(
            f"the log {path} runs from {clock[0]:.10g} to {clock[-1]:.10g} s, but on its clock the frames run from "
            f"{times[0]:.10g} to {times[-1]:.10g} s: check clock_offset and the units of time"
        )
    holes = _holes(clock, loads, times[covered])
    for start, end in holes:
        covered &= (times <= start + SAME_TIME) | (times >= end - SAME_TIME)
    return np.where(covered, np.interp(times, clock, loads), np.nan), holes


def _holes(clock: HostArray, loads: HostArray, times: HostArray) -> list[tuple[float, float]]:
    """A machine that logs by steps of load may pause for long, but then its load has moved by one step only."""
    rows = np.flatnonzero(np.diff(clock) > 0)  # A coarse clock gives several rows one time.
    starts, ends, steps = clock[rows], clock[rows + 1], np.abs(np.diff(loads))[rows]
    gaps, holes = ends - starts, []
    started, ended = np.searchsorted(starts, times - SAME_TIME), np.searchsorted(ends, times + SAME_TIME, "right")
    for at in np.unique(ended[started > ended]):
        sides = [
            side for side in (np.s_[max(at - _AROUND, 0) : at], np.s_[at + 1 : at + 1 + _AROUND]) if gaps[side].size
        ]
        gap, step = (max((np.median(each[side]) for side in sides), default=np.inf) for each in (gaps, steps))
        if gaps[at] > HOLE * gap and steps[at] > 2 * step:
            holes.append((float(starts[at]), float(ends[at])))
    return holes


def by_number(
    path: PathLike,
    column: str | int,
    unit: str,
    number_column: str | int,
    numbers: Sequence[int],
    names: Sequence[str],
    first_number: int | None = None,
) -> HostArray:
    """The load in the row with each frame's number or name. NaN where there is none."""
    indices = counters.are_indices(names, numbers)
    if first_number is not None:
        numbers = [number - numbers[0] + first_number for number in numbers]
    with reading(path) as file:
        log = logs.read(file, [column, number_column])
        by_name = dict(zip(map(_stem, names), numbers, strict=True))
        cells = log.columns[1].cells
        stems = [] if NUMBER.fullmatch(cells[0]) else list(map(_stem, cells))
        named = bool(by_name.keys() & set(stems))
        keys = [by_name.get(stem) for stem in stems] if named else _frame_numbers(log, log.columns[1], stems)
        rows: dict[int, tuple[int, float]] = {}
        for key, line, load in zip(keys, log.lines, _loads(log, unit), strict=True):
            if key is not None and rows.setdefault(key, (line, load))[1] != load:
                raise InputError(
                    f"lines {rows[key][0]} and {line} give frame {key} different loads; keep one row for each frame, "
                    "or join by time"
                )
    told = (
        f"the log {path} has the numbers {min(rows)} to {max(rows)} under {log.columns[1].heading!r}, but the frames "
        f"have {min(numbers)} to {max(numbers)}"
    )
    if not rows.keys() & set(numbers):
        raise InputError(f"{told}: check number_column, give first_number, or join by time")
    late = min(rows) > 0 if indices else (min(numbers), min(rows), max(rows)) == (0, 1, max(numbers) + 1)
    if late and first_number is None and not named:
        raise InputError(
            f"{told}: add first_number = {min(rows)} to [load] if its first row is the first frame's, or "
            "first_number = 0 if that frame has no row"
        )
    return np.array([rows[number][1] if number in rows else np.nan for number in numbers])


def _numbers(log: Log, column: Column) -> HostArray:
    cells = [cell if NUMBER.fullmatch(cell) else tables.ungrouped(cell) for cell in column.cells]
    for line, cell in zip(log.lines, cells, strict=True):
        if not NUMBER.fullmatch(cell) or not abs(tables.number_in(cell)) < 1e30:
            raise InputError(
                f"line {line} has {cell[:40]!r} under {column.heading!r}; give a plain number such as 1234.5, or "
                "remove the line"
            )
    # Another column can show which mark is the decimal one.
    others = (zip(log.lines, each.cells, strict=True) for each in log.columns if each is not column)
    marked = [(line, cell) for other in others for line, cell in other if NUMBER.fullmatch(cell)]
    tables.check_decimal_marks([*zip(log.lines, cells, strict=True), *marked], log.delimiter, digits=3)
    return np.array([tables.number_in(cell) for cell in cells])


def _loads(log: Log, unit: str) -> HostArray:
    column = log.columns[0]
    stated = units.stated(column.heading, column.below, units.NEWTONS)
    if units.is_no_load(stated):
        raise InputError(f"the column {column.heading!r} is in {stated}, which is no force; name the load's column")
    if stated in units.NEWTONS and stated != unit:
        raise InputError(f"the column {column.heading!r} is in {stated}, but unit is {unit!r}; correct one of them")
    return _numbers(log, column)


def _seconds(log: Log, column: Column, unit: str | None, option: str) -> HostArray:
    if ":" in column.cells[0]:
        seconds = _clock(log, column)
    else:
        stated = units.stated(column.heading, column.below, units.SECONDS)
        if stated in units.SECONDS and unit not in (None, stated):
            raise InputError(f"the column {column.heading!r} is in {stated}, but {option} is {unit!r}; correct one")
        if stated and stated not in units.SECONDS and unit is None:
            raise InputError(
                f"the column {column.heading!r} is in {stated!r}, which is no known unit of time; name another "
                f"column, or give {option}, from {', '.join(units.SECONDS)}"
            )
        seconds = _numbers(log, column) * units.SECONDS[unit or stated or "s"]
        if not (unit or stated) and _SERIALS[0] < seconds[0] < _SERIALS[1] and np.ptp(seconds) < len(seconds) / 100:
            raise InputError(
                f"the column {column.heading!r} starts at {column.cells[0]}, which may be a spreadsheet's count of "
                f"days; give {option}, as 'd' or 's'"
            )
    if (back := np.flatnonzero(np.diff(seconds) < 0)).size:
        at = int(back[0])
        raise InputError(
            f"the time goes back from {column.cells[at]} to {column.cells[at + 1]} in line {log.lines[at + 1]}; keep "
            "one test in a file, with its rows in order"
        )
    return seconds


def _clock(log: Log, column: Column) -> HostArray:
    """Seconds since the first row. Only ISO's dates say which part is the day, so any other must not change."""
    try:
        moments = [datetime.fromisoformat(cell) for cell in column.cells]
        return np.array([(moment - moments[0]).total_seconds() for moment in moments])
    except (ValueError, TypeError):
        pass
    seconds, dates = [], set()
    for line, cell in zip(log.lines, column.cells, strict=True):
        parts = _CLOCK.fullmatch(cell)
        dates.add(parts and parts[1])
        if parts is None or len(dates) > 1:
            raise InputError(
                f"line {line} has {cell[:40]!r} under {column.heading!r}; give seconds, or times such as 14:03:07.25 "
                "or 2025-01-31 14:03:07.25"
            )
        hours = int(parts[2]) % 12 + 12 * (parts[5].upper() == "PM") if parts[5] else int(parts[2])
        seconds.append(3600 * hours + 60 * int(parts[3]) + tables.number_in(parts[4]))
    midnights = np.cumsum(np.diff(seconds, prepend=seconds[0]) < -DAY / 2) if dates == {None} else 0
    return np.array(seconds) - seconds[0] + DAY * midnights


def _stem(name: str) -> str:
    return re.sub(r"\.[a-z][a-z\d]{1,3}$", "", tables.plain(PureWindowsPath(name).name))


def _frame_numbers(log: Log, column: Column, stems: list[str]) -> Sequence[int | None]:
    if not stems:
        numbers = _numbers(log, column)
        if (broken := np.flatnonzero(numbers % 1)).size:
            raise InputError(
                f"line {log.lines[broken[0]]} has {column.cells[broken[0]]!r} under {column.heading!r}, which is no "
                "frame's number; name another number_column, or join by time"
            )
        return [int(number) for number in numbers]
    groups = [tuple(map(int, re.findall(r"\d{1,18}", stem))) for stem in stems]
    counting = [numbers for numbers in zip(*groups, strict=False) if len(set(numbers)) > 1]
    if len(counting) != 1 or len(set(map(len, groups))) > 1:
        raise InputError(
            f"the names under {column.heading!r}, such as {column.cells[0][:60]!r}, are not the frames', and no one "
            "number counts up in them; name a column with the frames' numbers"
        )
    return counting[0]
