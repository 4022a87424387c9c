"""Writing under temporary names, so that a failure leaves no part of a file, and no part of a set of files."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from surefoot.io.paths import PathLike, destination
from surefoot.io.refusals import SET_TMPDIR, explained
from surefoot.runtime.errors import Error

KEPT_LETTERS = 50  # of a name that is set aside: at 4 bytes each, they leave room in 255


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Write a file whole or not at all.

    The bytes go to a temporary file in the same folder, which is renamed when the block ends. After any failure
    the temporary file is gone, and an earlier file at `path` is as it was.

    Parameters
    ----------
    path : str or Path
        A file that is already there is replaced, and keeps its permissions. A link is followed.

    Yields
    ------
    file
        Binary and seekable.

    Raises
    ------
    Error
        If the system refuses, as on a full disk.
    """
    with together() as batch, batch.write(path) as file:
        yield file


@contextmanager
def together() -> Iterator["Batch"]:
    """The batch's files take their names when the block ends: all of them, or after any failure none."""
    batch = Batch()
    try:
        yield batch
        batch.commit()
        batch.sweep()  # Ctrl-C may come as `_insist` starts.
    finally:
        _insist(batch.sweep)


@contextmanager
def scratch_folder(parent: Path, action: str, elsewhere: str = "choose") -> Iterator[Path]:
    """A hidden folder that goes when the block ends. Ctrl-C may come before tempfile has told the name of its own."""
    folder = _temporary_in(parent)
    try:
        with explained(action, elsewhere):
            # On Windows, files would take a private folder's permissions with them.
            folder.mkdir(0o777 if os.name == "nt" else 0o700)
        yield folder
        shutil.rmtree(folder, ignore_errors=True)  # Ctrl-C may come as `_insist` starts.
    finally:
        _insist(lambda: shutil.rmtree(folder, ignore_errors=True))


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """The place for a new folder, which takes that of `path` when the block ends. A link is followed."""
    target = Path(os.path.realpath(path))
    with scratch_folder(target.parent, f"write {path}") as scratch:
        yield (new := scratch / "new")
        aside = _temporary_in(target.parent)  # Not in the scratch folder, which goes whatever happens.
        try:
            with explained(f"write {path}"):
                if target.exists():
                    target.rename(aside)
                new.rename(target)
            with suppress(OSError):  # Ctrl-C may come as `_insist` starts.
                aside.rename(scratch / "old")
        finally:
            _insist(lambda: aside.exists() and aside.rename(scratch / "old" if target.exists() else target))


def system_folder() -> Path:
    """For temporary files. Python finds none if it can write a few bytes nowhere."""
    with explained("write temporary files", SET_TMPDIR):
        return Path(tempfile.gettempdir())


class Batch:
    """Files that are on disk, and wait for their names."""

    def __init__(self) -> None:
        self._written: list[tuple[Path, Path, Path]] = []  # the temporary file, its target, and the user's name for it
        self._removed: list[Path] = []
        self._litter: list[Path] = []

    @contextmanager
    def write(self, path: PathLike, stage: Path | None = None) -> Iterator[BinaryIO]:
        """If the file waits in a folder `stage`, a link at `path` is replaced: it may lead to another disk."""
        named = destination(path)
        target = named if stage else Path(os.path.realpath(named))
        self._litter.append(temporary := _temporary_in(stage or target.parent))
        with explained(f"write {named}"), temporary.open("x+b") as file:
            try:
                with suppress(OSError):  # There may be no earlier file, and some file systems have no permissions.
                    shutil.copymode(target, temporary)
                yield file
                file.flush()
                os.fsync(file.fileno())  # Network drives may report a full disk only here.
            except BaseException:
                with suppress(OSError):  # Closing writes the buffer, and that failure would hide the first.
                    file.close()
                raise
        self._written.append((temporary, target, named))

    def remove(self, path: Path) -> None:
        self._removed.append(path)

    def commit(self) -> None:
        """Earlier files are set aside, to be put back. The last rename settles it, so one file needs no other."""
        if not self._written:
            return
        *others, (last, last_target, last_name) = self._written
        earlier = {path: path for path in self._removed} | {target: named for _, target, named in others}
        moves: list[tuple[Path, Path]] = []
        settled = False

        def move(source: Path, target: Path, named: Path) -> None:
            moves.append((source, target))
            with explained(f"write {named}"):
                source.replace(target)

        def undo() -> None:
            while moves:
                with suppress(OSError):  # The latest may not have moved.
                    moves[-1][1].replace(moves[-1][0])
                moves.pop()

        try:
            for path in filter(os.path.lexists, earlier):
                aside = _temporary_in(path.parent)
                move(path, aside.with_name(f"{aside.stem}-earlier-{path.name[-KEPT_LETTERS:]}"), earlier[path])
            for written in others:
                move(*written)
            with explained(f"write {last_name}"):
                last.replace(last_target)
            settled = True
        except (KeyboardInterrupt, SystemExit):
            settled = not last.exists()
            raise
        finally:
            asides = [aside for source, aside in moves if source in earlier]
            if settled:
                self._litter += asides
            else:
                _insist(undo)
                if stranded := list(filter(os.path.lexists, asides)):
                    raise Error(
                        f"cannot write {last_name} and the files that belong to it, nor put back the earlier ones: "
                        f"check the disk, and rename {stranded[0]} and any like it"
                    )

    def sweep(self) -> None:
        for path in self._litter:
            with suppress(OSError):
                path.unlink()


def _temporary_in(folder: Path) -> Path:
    # Not tempfile, whose files only their owner may read; not the target's name, which may be as long as is allowed.
    return folder / f".surefoot-{os.urandom(8).hex()}.tmp"


def _insist(tidy: Callable[[], object]) -> None:
    """Finish tidying even if Ctrl-C comes meanwhile. A second one gets through."""
    try:
        tidy()
    except (KeyboardInterrupt, SystemExit):
        tidy()
        raise
