"""Converting files and folder trees: what is read, what it is named, and what is refused beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from surefoot.io import folders, mirrors, trees
from surefoot.io.mirrors import SUFFIXES
from surefoot.io.paths import as_path
from surefoot.runtime.errors import InputError

_JPEG = (".jpg", ".jpeg")


@dataclass
class Plan:
    outputs: dict[Path, Path]  # by input
    folder: Path | None = None  # unless the one output was named
    passed_over: trees.Tree = field(default_factory=trees.Tree)

    def renamed(self) -> dict[Path, Path]:
        """The outputs whose plain name would have clashed."""
        return {path: output for path, output in self.outputs.items() if self.folder and output.stem != path.stem}


def plan(sources: Sequence[Path], output: Path) -> Plan:
    """The files to read and to write. Nothing is changed on disk."""
    if not sources:
        raise InputError("there is nothing to convert: name files or folders, as in 'surefoot jpeg photos -o out'")
    named, output = folders.distinct(sources), as_path(output)
    if len(named) == 1 and not named[0].is_dir() and folders.names_a_file(output):
        if output.suffix.lower() not in _JPEG:
            raise InputError(
                f"{output} names a file, but no JPEG: end it in one of {', '.join(_JPEG)}, or name a folder"
            )
        mirrors.check_writable(output.parent, [], "-o")
        return Plan({named[0]: output})
    folders.check_output(output, named)
    places, found = mirrors.gather(named, output)
    if not places:
        raise found.why_empty(named[0], SUFFIXES)
    outputs = {path: output / name for path, name in mirrors.names(places, ".jpg").items()}
    parents = {each.parent for each in outputs.values()}
    mirrors.check_places(parents, output, named, "-o")
    mirrors.check_writable(output, parents, "-o")
    return Plan(outputs, output, found)
