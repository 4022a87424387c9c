"""A benchmark's rows, as a Markdown table."""

import math
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from surefoot.runtime.sizes import format_bytes

Peer = tuple[str, float | str]  # its name, and its seconds or why there are none


class PeerError(Exception):
    """A peer is missing, or refuses the work."""


@dataclass
class Row:
    case: str
    seconds: float
    check: str = ""  # what was verified before the timing
    target: str = ""
    peer: Peer | None = None
    floor: float | None = None  # seconds to copy the same bytes
    peak_bytes: int | None = None  # as surefoot counts it
    real_bytes: int | None = None  # as the system does
    other_peers: list[Peer] = field(default_factory=list)

    def cells(self) -> dict[str, str]:
        timed = self.peer and not isinstance(self.peer[1], str)
        return {
            "Case": self.case,
            "Time": format_seconds(self.seconds),
            "Peer": _peer(self.peer) if self.peer else "",
            "Speed-up": _ratio(self.peer[1] / self.seconds) if timed else "",
            "Other peers": "; ".join(_peer(peer, self.seconds) for peer in self.other_peers),
            "Target": self.target,
            "Over floor": _ratio(self.seconds / self.floor) if self.floor else "",
            "Counted peak": "" if self.peak_bytes is None else format_bytes(self.peak_bytes),
            "Real peak": "" if self.real_bytes is None else format_bytes(self.real_bytes),
            "Check": self.check,
        }


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'MISSED'}"


def speed_verdict(times: float, name: str, peer: Peer | None, seconds: float) -> str:
    target = f"≥ {times:g}× {name}"
    if peer is None or isinstance(peer[1], str):
        return f"{target}: not measured"
    return verdict(target, peer[1] >= times * seconds)


def fastest(peers: list[Peer]) -> tuple[Peer, list[Peer]]:
    """The fastest, or the first if all failed, and the rest."""
    best, *rest = sorted(peers, key=lambda peer: math.inf if isinstance(peer[1], str) else peer[1])
    return best, rest


def show(title: str, rows: Iterable[Row]) -> None:
    """Log each row to standard error as it comes, then print the table: after a failure too, as far as it got."""
    cells, begin = [], time.perf_counter()
    try:
        for row in rows:
            cells.append(row.cells())
            print(
                f"[{time.perf_counter() - begin:.1f} s]", " | ".join(filter(None, cells[-1].values())), file=sys.stderr
            )
    finally:
        if cells:
            columns = [name for name in cells[0] if any(line[name] for line in cells)]
            print(f"\n## {title}\n")
            for line in (columns, ["---"] * len(columns), *([line[name] for name in columns] for line in cells)):
                print("| " + " | ".join(line) + " |", flush=True)


def format_seconds(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    if seconds >= 1e-3:
        return f"{1e3 * seconds:.{2 if seconds < 1e-2 else 1}f} ms"
    return f"{1e6 * seconds:.{1 if seconds < 1e-4 else 0}f} µs"


def _peer(peer: Peer, ours: float | None = None) -> str:
    name, outcome = peer
    if isinstance(outcome, str):
        return f"{name}: {outcome}"
    return f"{name}: {format_seconds(outcome)}" + (f" ({_ratio(outcome / ours)})" if ours else "")


def _ratio(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 10 else 1 if ratio < 100 else 0}f}×"
