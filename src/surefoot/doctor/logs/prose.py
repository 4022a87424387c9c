"""The explanation of a log, as paragraphs for people."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from surefoot.doctor.logs.report import Report
from surefoot.runtime.sizes import counted

MOST_QUOTED = 400  # characters of a line
MOST_EXPLAINED = 3  # problems; the rest get a line each


class Paragraph(NamedTuple):
    text: str = ""
    lead: str = ""  # opens its first line; the other lines are indented as far
    wraps: bool = True


def paragraphs(told: Report) -> Iterator[Paragraph]:
    found = told["problems"]
    if told["ok"]:
        yield from _no_error(told)
    for place, problem in enumerate(found[:MOST_EXPLAINED]):
        if place or told["ok"]:
            yield Paragraph()
        yield from _problem(problem, "Warning" if problem["severity"] == "warning" else _ordinal(place))
    yield from _listed("Also in the log (--json explains each):", found[MOST_EXPLAINED:])
    yield from _listed("Set aside, as programs meet these and carry on:", told["harmless"])
    if told["context"]:
        yield from _heading("The machine, by the log:")
        for label, facts in groupby(told["context"], itemgetter("label")):
            yield Paragraph(", ".join(f"{fact['value']} (line {fact['line']})" for fact in facts), f"  {label}: ")


def _ordinal(place: int) -> str:
    return "Another error, which may be unrelated" if place else "First error"


def _no_error(told: Report) -> Iterator[Paragraph]:
    yield Paragraph(f"No known CUDA error in {counted(told['lines'], 'line')}.")
    if told["unknown"]:
        yield from _heading("These speak of a failure, but name no error that surefoot knows:")
        yield from map(_quoted, told["unknown"])


def _problem(problem: Report, title: str) -> Iterator[Paragraph]:
    yield Paragraph(f"{title}: {_named(problem)}")
    yield Paragraph(problem["meaning"] + " Later CUDA calls in that process fail too." * problem["poisons"])
    yield from _heading("Evidence:")
    for _, group in groupby(sorted([problem, *problem["evidence"]], key=itemgetter("line")), itemgetter("line")):
        first, *others = group
        yield _quoted(first)
        yield from (Paragraph(clue["note"], "    - ") for clue in (first, *others) if "note" in clue)
    for heading, key in ("Likely causes, the likeliest first:", "causes"), ("What to try:", "cures"):
        yield from _heading(heading)
        yield from (Paragraph(sentence, f"  {place}. ") for place, sentence in enumerate(problem[key], 1))
    yield from _listed("Set aside, as they most likely follow from it:", problem["effects"])


def _listed(heading: str, faults: list[Report]) -> Iterator[Paragraph]:
    if faults:
        yield from _heading(heading)
        yield from (Paragraph(_named(fault), "  ") for fault in faults)


def _heading(text: str) -> tuple[Paragraph, Paragraph]:
    return Paragraph(), Paragraph(text)


def _named(fault: Report) -> str:
    more = fault["count"] - 1
    return f"{fault['key']}, at line {fault['line']}" + f" and {more:,} more" * (more > 0)


def _quoted(line: Report) -> Paragraph:
    text = line["text"].replace("\t", " ")
    if len(text) > MOST_QUOTED:
        text = f"{text[: MOST_QUOTED // 2]} ... {text[-MOST_QUOTED // 2 :]}"
    return Paragraph(text, f"  line {line['line']}: ", wraps=False)
