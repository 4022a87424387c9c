"""Converting files and folder trees: what is read, what it is named, and what is refused beforehand."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path, PurePath

from surefoot.io import folders, trees
from surefoot.io.paths import as_path
from surefoot.runtime.errors import InputError

_JPEG = (".jpg", ".jpeg")
SUFFIXES = (".png", ".tif", ".tiff", ".bmp", *_JPEG, ".jpe", ".jfif")


@dataclass
class Plan:
    outputs: dict[Path, Path]  # by input
    folder: Path | None = None  # unless the one output was named
    passed_over: trees.Tree = field(default_factory=trees.Tree)

    def existing(self) -> list[Path]:
        """The inputs whose output is there already."""
        return [path for path, output in self.outputs.items() if os.path.isfile(output)]  # noqa: PTH113, never raises

    def renamed(self) -> dict[Path, Path]:
        """The outputs whose plain name would have clashed."""
        return {path: output for path, output in self.outputs.items() if self.folder and output.stem != path.stem}


def plan(sources: Sequence[Path], output: Path) -> Plan:
    """The files to read and to write. Nothing is changed on disk."""
    if not sources:
        raise InputError("there is nothing to convert: name files or folders, as in 'surefoot jpeg photos -o out'")
    named, output = [folders.existing(source) for source in sources], as_path(output)
    named = list({(path.parent.resolve(), path.name): path for path in named}.values())
    if len(named) == 1 and not named[0].is_dir() and _names_a_file(output):
        if output.suffix.lower() not in _JPEG:
            raise InputError(
                f"{output} names a file, but no JPEG: end it in one of {', '.join(_JPEG)}, or name a folder"
            )
        _check_writable(output.parent, [])
        return Plan({named[0]: output})
    folders.check_output(output, named)
    places, found = _gather(named, output)
    if not places:
        raise (found.unreadable or [InputError(f"{named[0]} holds no images: {_look_for(found)}")])[0]
    outputs = {path: output / name for path, name in _names(places).items()}
    parents = {each.parent for each in outputs.values()}
    _check_places(parents, output, named)
    _check_writable(output, parents)
    return Plan(outputs, output, found)


def _names_a_file(output: Path) -> bool:
    like_an_image = output.suffix.lower() in (*SUFFIXES, ".npy", ".gif", ".webp")
    return (like_an_image or os.path.lexists(output)) and not folders.is_folder(output)


def _look_for(found: trees.Tree) -> str:
    if found.avoided:
        return f"{found.avoided[0]} is in the output folder, which is never read; choose another with -o"
    return f"name a folder with files that end in {', '.join(SUFFIXES)}"


def _gather(sources: list[Path], output: Path) -> tuple[dict[Path, PurePath], trees.Tree]:
    """Each input's place below the output folder, and what was passed over."""
    places: dict[Path, PurePath] = {}
    found = trees.Tree()
    for source in sources:
        if not source.is_dir():
            places.setdefault(source, PurePath(source.name))
            continue
        tree = trees.walk(source, SUFFIXES, avoid=output)
        own = source.resolve().name if source.name in ("", "..") else source.name
        places |= {path: PurePath(own if len(sources) > 1 else "", path.relative_to(source)) for path in tree.images}
        found.others += tree.others
        found.avoided += tree.avoided
        found.unreadable += tree.unreadable
    return places, found


def _names(places: dict[Path, PurePath]) -> dict[Path, PurePath]:
    """Names that differ on any disk, and depend on no order of listing.

    Of the files that want one name, a ".jpg" keeps it, and the others keep their ending before ".jpg". A number settles
    what is left.
    """

    def key(name: PurePath) -> str:
        return folders.folded(name.as_posix())

    plain = {path: place.with_suffix(".jpg") for path, place in places.items()}
    wanted = Counter(map(key, plain.values()))
    taken = {
        key(folder) for parent in {place.parent for place in places.values()} for folder in (parent, *parent.parents)
    }
    names = {}
    # Files that can keep their plain name go first, so that none loses it to a name that was made up.
    for path in sorted(places, key=lambda path: (path.suffix != ".jpg", path.suffix.lower() != ".jpg", str(path))):
        name = key(plain[path])
        if name not in taken and (wanted[name] == 1 or path.suffix.lower() == ".jpg"):
            names[path] = plain[path]
            taken.add(name)
    for path in sorted(places.keys() - names.keys(), key=str):
        endings = chain([".jpg"], (f"-{number}.jpg" for number in count(2)))
        choices = (places[path].with_name(path.name + ending) for ending in endings)
        names[path] = next(choice for choice in choices if key(choice) not in taken)
        taken.add(key(names[path]))
    return {path: names[path] for path in places}


def _check_places(parents: Iterable[Path], folder: Path, sources: list[Path]) -> None:
    # An output folder within a source is not read. Anywhere else in a source, the next run would read the results.
    exposed = [source for source in sources if source.is_dir() and not folders.is_within(folder, source)]
    for parent in parents:
        if source := next((source for source in exposed if folders.is_within(parent, source)), None):
            raise InputError(f"the results would lie among the inputs in {source}: choose another folder with -o")


def _check_writable(folder: Path, below: Iterable[Path]) -> None:
    """Refuse a run that could write nothing. A lesser obstacle fails only its own files."""
    if not any(map(folders.is_writable, (folder, *below))):
        action = "write in" if folders.is_folder(folder) else "create"
        raise InputError(f"cannot {action} the folder {folder}: check who may write there, or choose another with -o")
