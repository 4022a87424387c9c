"""The page: one HTML file that holds its pictures, and has no script."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from pathlib import Path

import surefoot as sf
from surefoot.demo.trials import Section, Timing
from surefoot.runtime.sizes import format_bytes

_TYPES = {".png": "image/png", ".jpg": "image/jpeg"}
_COLUMNS = "Call", "Device", "First call", "Second call", "Peak memory", "Pieces"
_NOTE = (
    "Times are of single calls, from NumPy to NumPy. The first includes compiling or loading kernels. Peak memory is "
    "the working memory that the budget counts, without inputs and results. On the CPU, filters and JPEG themselves "
    "call OpenCV and libjpeg-turbo, so their checks there test only what surefoot adds."
)


def verdict(passed: bool) -> str:
    return "passed" if passed else "FAILED"


def write(path: Path, sections: dict[str, Section], *, full: bool) -> None:
    title = "surefoot: five jobs at the sizes that crashed their peers" if full else "surefoot: five jobs"
    checks = [check.passed for section in sections.values() for check in section.checks]
    used = {timing.run.device for section in sections.values() for timing in section.timings}
    devices = " and ".join(f"{device.name} ({device.model})" for device in sf.devices() if device.name in used)
    links = "".join(
        f'<a href="#job{index}">{escape(name)} {_badge(section.passed)}</a>'
        for index, (name, section) in enumerate(sections.items())
    )
    text = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{files(__package__).joinpath("page.css").read_text("utf-8")}</style>
<header>
<h1>{title}</h1>
<p>{sum(checks)} of {len(checks)} checks passed, on {escape(devices)}.</p>
<nav>{links}</nav>
</header>
{"".join(_section(index, *named) for index, named in enumerate(sections.items()))}
<footer>{escape(_NOTE)} Made by surefoot {escape(sf.__version__)}.</footer>
</html>
"""
    with sf.io.atomic_write(path) as file:
        file.write(text.encode())


def _section(index: int, name: str, section: Section) -> str:
    figures = "".join(
        f'<figure><img src="data:{_TYPES[path.suffix]};base64,{b64encode(path.read_bytes()).decode()}" '
        f'alt="{escape(caption)}"><figcaption>{escape(caption)}</figcaption></figure>'
        for path, caption in section.pictures.items()
    )
    checks = "".join(
        f"<li>{_badge(check.passed)}<span>{escape(check.claim)}: <b>{escape(check.found)}</b></span></li>"
        for check in section.checks
    )
    return f"""<section id="job{index}">
<h2>{escape(name)}</h2>
<p>{escape(section.story)}</p>
<div class="pictures">{figures}</div>
<ul>{checks}</ul>
<table>{_row("th", _COLUMNS)}{"".join(_row("td", _cells(timing)) for timing in section.timings)}</table>
</section>
"""


def _cells(timing: Timing) -> list[str]:
    run, times = timing.run, map(_duration, (timing.first_seconds, timing.seconds))
    return [timing.call, str(run.device), *times, format_bytes(run.peak_bytes), f"{run.pieces:,}"]


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.1f} ms"


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _badge(passed: bool) -> str:
    return f'<span class="{verdict(passed).lower()}">{verdict(passed)}</span>'
