"""What the five jobs share: how a call is timed and checked, and what a job hands to the page."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

import surefoot as sf
from surefoot.runtime import settings
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.sizes import MiB, format_bytes

Result = TypeVar("Result")

BUDGET = 256 * MiB  # of the limited run, unless the user has set one
THUMBNAIL = 1000  # pixels across


class Check(NamedTuple):
    claim: str
    found: str
    passed: bool


class Timing(NamedTuple):
    call: str
    first_seconds: float  # with whatever had to be compiled or loaded
    seconds: float
    run: settings.Run


@dataclass
class Section:
    """One job's part of the page."""

    story: str
    headline: str = ""
    checks: list[Check] = field(default_factory=list)
    timings: list[Timing] = field(default_factory=list)
    pictures: dict[Path, str] = field(default_factory=dict)  # with their captions

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def time(self, call: str, work: Callable[[], Result]) -> Result:
        begin = perf_counter()
        with sf.using(progress=True):
            work()
        between = perf_counter()
        with sf.using() as run:
            result = work()
        self.timings.append(Timing(call, between - begin, perf_counter() - between, run))
        return result

    def time_at_both_budgets(
        self, call: str, work: Callable[[], Result], parts: Callable[[Result], Iterable[HostArray | bytes]]
    ) -> Result:
        """Check that the `parts` of the two results have the same bits. Only a digest of the first is kept."""
        budget = settings.current().memory or BUDGET
        with sf.using(memory="auto"):
            unlimited = _digest(parts(self.time(f"{call}, unlimited", work)))
        with sf.using(memory=budget):
            result = self.time(f"{call}, in {format_bytes(budget)}", work)
        limited, (before, after) = _digest(parts(result)), (timing.run for timing in self.timings[-2:])
        found = f"SHA-256 {unlimited[:12]} and {limited[:12]}"
        self.check(f"The same bits unlimited and in {format_bytes(budget)}", found, unlimited == limited)
        self.check("Working memory keeps to the budget", format_bytes(after.peak_bytes), after.peak_bytes <= budget)
        if before.peak_bytes <= budget:
            self.story += " The unlimited run fitted the budget too: a smaller --memory is a harder test."
        self.headline = (
            f"peak {format_bytes(before.peak_bytes)}, pieces {before.pieces}; "
            f"limited: peak {format_bytes(after.peak_bytes)}, pieces {after.pieces}"
        )
        return result

    def check(self, claim: str, found: str, passed: object) -> None:
        self.checks.append(Check(claim, found, bool(passed)))

    def check_below(self, claim: str, value: float, limit: float, unit: str) -> None:
        """NaN fails."""
        self.check(f"{claim} is under {limit:g}{unit}", f"{value:.3g}{unit}", value < limit)

    def check_equal(self, claim: str, result: HostArray, truth: HostArray, unit: str) -> None:
        if result.shape != truth.shape:
            self.check(claim, f"shape {result.shape}, and not {truth.shape}", False)
        else:
            wrong = np.count_nonzero(result != truth)
            self.check(claim, f"{wrong:,} of {truth.size:,} {unit} differ", not wrong)

    def draw(self, path: Path, image: HostArray, caption: str) -> None:
        if (scale := THUMBNAIL / image.shape[1]) < 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        sf.io.write_image(path, image)
        self.pictures[path] = caption

    def speed(self, count: float, unit: str) -> str:
        """Of the latest call that was timed."""
        timing = self.timings[-1]
        return f"{count / timing.seconds:,.0f} {unit}/s on {timing.run.device}"


def tiled(image: HostArray, shape: tuple[int, int]) -> HostArray:
    """Copies side by side, cut to that many rows and columns."""
    corner = image[: shape[0], : shape[1]]
    return cv2.copyMakeBorder(corner, 0, shape[0] - corner.shape[0], 0, shape[1] - corner.shape[1], cv2.BORDER_WRAP)


def _digest(parts: Iterable[HostArray | bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else part.ravel().view(np.uint8).data)
    return digest.hexdigest()
