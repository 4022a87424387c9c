"""A benchmark's rows, as a Markdown table."""

from dataclasses import dataclass

from surefoot.runtime.sizes import format_bytes


@dataclass
class Row:
    case: str
    seconds: float
    check: str = ""  # what was verified before the timing
    target: str = ""
    peer: tuple[str, float] | None = None  # name and seconds
    floor: float | None = None  # seconds to copy the same bytes
    peak_bytes: int | None = None  # as surefoot counts it
    real_bytes: int | None = None  # as the system does

    def cells(self) -> dict[str, str]:
        peer = f"{self.peer[0]}: {_time(self.peer[1])}" if self.peer else ""
        return {
            "Case": self.case,
            "Time": _time(self.seconds),
            "Peer": peer,
            "Speed-up": f"{self.peer[1] / self.seconds:.1f}×" if self.peer else "",
            "Target": self.target,
            "Over floor": f"{self.seconds / self.floor:,.0f}×" if self.floor else "",
            "Counted peak": "" if self.peak_bytes is None else format_bytes(self.peak_bytes),
            "Real peak": "" if self.real_bytes is None else format_bytes(self.real_bytes),
            "Check": self.check,
        }


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"


def show(title: str, rows: list[Row]) -> None:
    if not rows:
        return
    cells = [row.cells() for row in rows]
    columns = [name for name in cells[0] if any(line[name] for line in cells)]
    print(f"\n## {title}\n")
    for line in (columns, ["---"] * len(columns), *([line[name] for name in columns] for line in cells)):
        print("| " + " | ".join(line) + " |", flush=True)


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.1f} ms"
