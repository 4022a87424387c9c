"""A result for each image of some files and folder trees, in a folder that mirrors them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path, PurePath

from surefoot.io import folders, trees
from surefoot.runtime.errors import InputError

SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".jpe", ".jfif")


def gather(
    sources: list[Path], output: Path, suffixes: tuple[str, ...] = SUFFIXES
) -> tuple[dict[Path, PurePath], trees.Tree]:
    """Each input's place below the output folder, and what was passed over."""
    places: dict[Path, PurePath] = {}
    found = trees.Tree()
    for source in sources:
        if not source.is_dir():
            places.setdefault(source, PurePath(source.name))
            continue
        tree = trees.walk(source, suffixes, avoid=output)
        own = source.resolve().name if source.name in ("", "..") else source.name
        places |= {path: PurePath(own if len(sources) > 1 else "", path.relative_to(source)) for path in tree.images}
        found.pass_over(tree)
    return places, found


def names(places: dict[Path, PurePath], suffix: str) -> dict[Path, PurePath]:
    """Names that differ on any disk, and depend on no order of listing.

    Of the files that want one name, one that ends in `suffix` keeps it, and the others keep their ending before
    `suffix`. A number settles what is left.
    """

    def key(name: PurePath) -> str:
        return folders.folded(name.as_posix())

    plain = {path: place.with_suffix(suffix) for path, place in places.items()}
    wanted = Counter(map(key, plain.values()))
    taken = {
        key(folder) for parent in {place.parent for place in places.values()} for folder in (parent, *parent.parents)
    }
    chosen = {}
    # Files that can keep their plain name go first, so that none loses it to a name that was made up.
    for path in sorted(places, key=lambda path: (path.suffix != suffix, path.suffix.lower() != suffix, str(path))):
        name = key(plain[path])
        if name not in taken and (wanted[name] == 1 or path.suffix.lower() == suffix):
            chosen[path] = plain[path]
            taken.add(name)
    untried: dict[str, Iterator[str]] = {}  # endings, by the name before them
    for path in sorted(places.keys() - chosen.keys(), key=str):
        fresh = chain([suffix], (f"-{number}{suffix}" for number in count(2)))
        endings = untried.setdefault(key(places[path].with_name(path.name)), fresh)
        choices = (places[path].with_name(path.name + ending) for ending in endings)
        chosen[path] = next(choice for choice in choices if key(choice) not in taken)
        taken.add(key(chosen[path]))
    return {path: chosen[path] for path in places}


def check_places(parents: Iterable[Path], folder: Path, sources: list[Path], option: str) -> None:
    # An output folder within a source is not read. Anywhere else in a source, the next run would read the results.
    exposed = [source for source in sources if source.is_dir() and not folders.is_within(folder, source)]
    for parent in parents:
        if source := next((source for source in exposed if folders.is_within(parent, source)), None):
            raise InputError(f"the results would lie among the inputs in {source}: choose another folder with {option}")


def check_writable(folder: Path, below: Iterable[Path], option: str) -> None:
    """Refuse a run that could write nothing. A lesser obstacle fails only its own files."""
    if not any(map(folders.is_writable, (folder, *below))):
        action = "write in" if folders.is_folder(folder) else "create"
        raise InputError(
            f"cannot {action} the folder {folder}: check who may write there, or choose another with {option}"
        )
