"""The images in a folder and in all folders below it."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from surefoot.io import folders
from surefoot.runtime.errors import InputError


@dataclass
class Tree:
    images: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)  # what has another ending, or is no ordinary file
    avoided: list[Path] = field(default_factory=list)
    unreadable: list[InputError] = field(default_factory=list)  # one for each folder that could not be listed


def walk(root: Path, suffixes: tuple[str, ...], *, avoid: Path) -> Tree:
    """In natural order, without hidden names and what leads into the folder `avoid`.

    Links are followed, except back to where the walk came from. If `root` lies in `avoid`, only what leads out of
    `root` can be avoided.
    """
    tree, nested = Tree(), folders.is_within(root, avoid)

    def visit(folder: Path, above: tuple[Path, ...]) -> None:
        for entry in folders.entries(folder):
            path = folder / entry.name
            broken = entry.is_symlink() and not os.path.exists(path)  # noqa: PTH110, since Path's may raise
            may_lead_away = not broken and (entry.is_symlink() or entry.is_dir())
            if may_lead_away and folders.is_within(path, avoid) and not (nested and folders.is_within(path, root)):
                tree.avoided.append(path)
            elif broken or not entry.is_dir():
                wanted = entry.name.lower().endswith(suffixes) and (broken or entry.is_file())
                (tree.images if wanted else tree.others).append(path)  # Reading a broken link will report it.
            elif not any(folders.is_within(each, path) for each in above):
                try:
                    visit(path, (*above, path))
                except InputError as error:
                    tree.unreadable.append(error)

    visit(root, (root,))
    return tree
