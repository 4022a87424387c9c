"""The images in a folder and in all folders below it."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from surefoot.io import folders
from surefoot.runtime.errors import InputError
from surefoot.runtime.sizes import counted


@dataclass
class Tree:
    images: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)  # what has another ending, or is no ordinary file
    avoided: list[Path] = field(default_factory=list)
    unreadable: list[InputError] = field(default_factory=list)  # one for each folder that could not be listed
    unentered: list[Path] = field(default_factory=list)  # folders, where only the top one is read

    def pass_over(self, other: "Tree") -> None:
        self.others += other.others
        self.avoided += other.avoided
        self.unreadable += other.unreadable

    def skipped(self) -> Iterator[str]:
        """For the user, who may have expected more files to be done."""
        for path in self.avoided:
            yield f"{path}: the output folder is never read"
        if self.unentered:
            yield f"{counted(len(self.unentered), 'subfolder')}, such as {self.unentered[0]}: name those that you want"
        if self.others:
            endings = Counter(path.suffix.lower() or "no ending" for path in self.others)
            yield f"{counted(len(self.others), 'file')} of other kinds: {', '.join(dict(endings.most_common(8)))}"

    def why_empty(self, root: Path, suffixes: tuple[str, ...]) -> InputError:
        cure = f"name a folder with files that end in {', '.join(suffixes)}"
        if self.avoided:
            cure = f"{self.avoided[0]} is in the output folder, which is never read; choose another"
        return self.unreadable[0] if self.unreadable else InputError(f"{root} holds no images: {cure}")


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
