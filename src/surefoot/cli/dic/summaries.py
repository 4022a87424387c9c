"""What the commands print."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

import typer

from surefoot.cli.printing import as_typed, printable

if TYPE_CHECKING:
    from surefoot.dic import Settings, Suggestion
    from surefoot.dic.gauges.kinds import AnySeries
    from surefoot.dic.gauges.readings import Readings
    from surefoot.dic.outcomes import Outcome
    from surefoot.runtime.arrays import HostArray

MOST_NAMED = 10  # frames in a list

_kept: ContextVar[list[str] | None] = ContextVar("surefoot_lines", default=None)


def say(heading: str, text: object) -> None:
    (typer.echo if (lines := _kept.get()) is None else lines.append)(printable(f"{heading:<9}{text}"))


@contextmanager
def collected() -> Iterator[list[str]]:
    """What the block says, in place of printing it."""
    lines: list[str] = []
    try:
        _kept.set(lines)
        yield lines
    finally:
        _kept.set(None)


def print_advice(advice: "Suggestion", given: "Settings") -> None:
    if speckled := not math.isnan(advice.speckle_size):
        say("Speckle", f"{advice.speckle_size:.1f} px")
    otherwise = "suggested" if speckled else "default"
    origins = {name: "given" if getattr(given, name) else otherwise for name in ("radius", "step", "window")}
    say("Settings", ", ".join(f"{name} {getattr(advice, name)} ({origin})" for name, origin in origins.items()))
    if speckled:
        length = f" ({1000 * advice.displacement_floor * given.scale:.2g} µm)" if given.scale else ""
        source = "measured with the still frame" if advice.measured else "estimated without a still frame"
        floors = f"{advice.displacement_floor:.2g} px{length} in displacement, {advice.strain_floor:.3%} in strain"
        say("Noise", f"{floors}: {source}")
    for remark in advice.remarks:
        say("Note", as_typed(remark))


def print_outcome(series: "AnySeries", outcome: "Outcome") -> None:
    from surefoot.dic.outcomes import epipolar_errors, rig_facts

    for index in list(series.problems)[:MOST_NAMED]:
        say("Skipped", f"frame {index}: {series.problems[index]}")
    if len(series.problems) > MOST_NAMED:
        say("Skipped", f"{len(series.problems) - MOST_NAMED:,} more, which the report lists")
    share = math.floor(1000 * outcome.kept / outcome.points) / 1000  # 100.0% means all.
    say("Kept", f"{share:.1%} of {outcome.points:,} points, in {series.names[outcome.frame]}")
    if outcome.frame < len(series) - 1:
        say("Note", f"no point is left in the {len(series) - 1 - outcome.frame:,} frames after that")
    if outcome.reason is not None:
        say("Lost", f"most are '{outcome.reason.label}': {as_typed(outcome.cure)}")
    moves = sorted(set(series.references) - {0})
    say("Matched", f"against frame 0{', then ' + _some(moves) if moves else ' throughout'}")
    if stereo := series.header.stereo:
        for heading, fact in rig_facts(stereo.calibration, epipolar_errors(series)).items():
            say(heading, fact)


def print_readings(found: "Readings") -> None:
    for name, extension in found.extensometers.items():
        if (at := _last(extension.strain)) is not None:
            change = f"{extension.elongation[at]:+z.4g} {extension.unit} on {extension.gauge_length:.4g}"
            say("Gauge", f"{name}: strain {extension.strain[at]:z.3%}, {change}{_unless_last(found, at)}")
    for heading, gauges in (("Probe", found.probes), ("Area", found.areas)):
        for name, curves in gauges.items():
            if (at := _last(curves.u)) is not None:
                depth = "" if curves.w is None else f", w {curves.w[at]:z.4g}"
                motion = f"u {curves.u[at]:z.4g}, v {curves.v[at]:z.4g}{depth} {curves.unit}"
                strain = ", ".join(f"{part} {getattr(curves, part)[at]:z.3%}" for part in ("exx", "eyy", "exy"))
                say(heading, f"{name}: {motion}; {strain} ({curves.measure}){_unless_last(found, at)}")
    if curve := found.stress_strain:
        say("Curve", f"stress against the strain along {curve.axis}, from the {curve.source}")
        say("Fit", curve.fit)
        for note in curve.notes:
            say("Note", note)


def _last(values: "HostArray") -> int | None:
    return next((index for index in reversed(range(len(values))) if math.isfinite(values[index])), None)


def _unless_last(found: "Readings", index: int) -> str:
    return "" if index == len(found.series) - 1 else f", last read in {found.series.names[index]}"


def _some(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - MOST_NAMED:,} more" if len(numbers) > MOST_NAMED else ""
    return ", ".join(map(str, numbers[:MOST_NAMED])) + more
