"""The demonstration. Each job has `show`, a small scene, and `at_full_size`, the case that crashed its peer."""

from collections.abc import Callable
from pathlib import Path

from surefoot.demo import dic, filters, haar, jpeg, page, voxels
from surefoot.demo.trials import Section
from surefoot.io import folders

JOBS = dic, filters, jpeg, voxels, haar


def run(folder: Path, *, full: bool = False, say: Callable[[str], object] = print) -> bool:
    """Leave each job's files and the page in `folder`, and `say` how each went. True if every check passed."""
    folders.create(folder)
    say("The first run compiles its kernels, which can take a minute.")
    sections: dict[str, Section] = {}
    for job in JOBS:
        section = sections[job.TITLE] = job.at_full_size(folder) if full else job.show(folder)
        say(f"{job.TITLE:<14}{page.verdict(section.passed):<8}{section.headline}")
        for check in section.checks:
            if not check.passed:
                say(f"  {check.claim}: {check.found}")
    page.write(path := folder / ("full.html" if full else "index.html"), sections, full=full)
    say(f"{'Page':<14}{path}")
    return all(section.passed for section in sections.values())
