"""The frames of a test, wherever they are, read one at a time."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from surefoot.io import counters, folders, images, tables, tiff, videos
from surefoot.io.paths import as_path, reading
from surefoot.io.recordings import Recording
from surefoot.io.volumes import Volume, is_stack, open_volume
from surefoot.runtime.arrays import Array, HostArray, check_usable
from surefoot.runtime.errors import InputError

SUFFIXES = (*images.SUFFIXES, ".pgm", ".ppm")
_SOURCES = "a folder, a glob, a list of files, a TIFF or .npy stack, a video, or an array or a list of images"


class Frames:
    """Images in order, from `open_frames`. Indexing by an integer reads one, from any thread.

    Attributes
    ----------
    names : sequence of str
        Of each frame: its file's, or such as "frame 7".
    numbers : sequence of int
        The number that counts in the files' names; otherwise the index.
    times : ndarray or None
        A video's, in seconds from its first frame.
    files : tuple of Path
        Each frame's, or the one that holds them all; none for arrays.
    source : Path or None
        The folder that the names count from, or that one file.
    in_order : bool
        Whether it is slow to read them in any other order, as from a video.
    """

    def __init__(self, count: int, read: Callable[[int], Array], file: Path | None = None) -> None:
        self._read = read
        self.names: Sequence[str] = [f"frame {index}" for index in range(count)]
        self.numbers: Sequence[int] = list(range(count))
        self.times: HostArray | None = None
        self.files: tuple[Path, ...] = (file,) if file else ()
        self.source = file
        self.in_order = False

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Array:
        if isinstance(index, slice):
            raise InputError("frames are read one at a time: open a part with open_frames(frames.files[start:stop])")
        return self._read(range(len(self))[index])

    def __iter__(self) -> Iterator[Array]:
        return map(self._read, range(len(self)))

    def __repr__(self) -> str:
        return f"<Frames: {len(self):,}, {self.names[0]} to {self.names[-1]}, in {self.source or 'memory'}>"

    def file_of(self, index: int) -> Path | None:
        """The file that a frame is in."""
        return self.files[index % len(self.files)] if self.files else None

    def close(self) -> None:
        """Let go of a video's file, until it is read again. No other source holds one open."""


def open_frames(source: Any) -> Frames:
    """Open the images of a test, to read them one at a time.

    Parameters
    ----------
    source : str, Path, list of paths, array or sequence of arrays
        A folder or a glob, whose images are taken in natural order, 2 before 10; a list of files and globs, in its
        own order, or a ``.txt`` file with one a line; a TIFF or ``.npy`` stack; a video; an array of ``(frames, rows,
        columns)`` or ``(frames, rows, columns, channels)``; or a sequence of images.

    Returns
    -------
    Frames
        A frame from a file is as `read_image` gives it. A fault in one shows only when it is read.

    Raises
    ------
    InputError
        If there are no frames, or the names in a folder or glob follow several patterns or leave the order in doubt.

    Examples
    --------
    >>> frames = sf.io.open_frames("test/img_*_0.tif")  # doctest: +SKIP
    >>> frames.names[0], frames[0].shape  # doctest: +SKIP
    """
    if isinstance(source, Frames):
        return source
    if isinstance(source, str | os.PathLike):
        return _open_path(as_path(source))
    if isinstance(source, Volume):
        if len(source.files) > 1:
            return _Files(source.files, source.__getitem__)
        return Frames(len(source), source.__getitem__, source.files[0])
    check_usable("frames", source)
    if (shape := getattr(source, "shape", None)) is not None and len(shape) != 1:
        if len(shape) not in (3, 4) or (len(shape) == 3 and shape[2] <= 4):
            raise InputError(f"frames has shape {tuple(shape)}: give (frames, rows, columns), with or without channels")
    elif not (hasattr(source, "__len__") and hasattr(source, "__getitem__")) or isinstance(source, bytes | dict):
        raise InputError(f"frames is a {type(source).__name__}: give {_SOURCES}")
    if not len(source):
        raise InputError(f"frames is empty: give {_SOURCES}")
    if isinstance(source[0], str | os.PathLike):
        return listed(file for path in map(as_path, source) for file in (_matches(path) if _is_glob(path) else [path]))
    return Frames(len(source), source.__getitem__)


def open_typed(paths: Sequence[Path]) -> Frames:
    """The arguments of a command. Several files are taken for a glob that a shell has expanded, if they can be."""
    paths = list(map(as_path, paths))
    files = [path for path in paths if path.name.lower().endswith(SUFFIXES)]
    if len(paths) == 1:
        return listed(files) if files and paths[0].is_file() and not _is_stack(paths[0]) else open_frames(paths[0])
    if any(map(_is_glob, paths)):
        return open_frames([path if _is_glob(path) else folders.existing(path) for path in paths])
    if not files:
        raise InputError(f"{paths[0]} to {paths[-1]} are no images: name one folder, stack or video at a time")
    own = _is_reference([str(folders.existing(file)) for file in files])
    return listed([*files[:own], *_ordered(files[own:], "the list of files")])


def listed(paths: Iterable[Any]) -> Frames:
    return _Files([as_path(path).absolute() for path in paths])


class _Files(Frames):
    def __init__(self, files: Sequence[Path], read: Callable[[int], HostArray] | None = None) -> None:
        super().__init__(0, read or (lambda index: images.read_image(files[index])))
        self.files = tuple(files)
        try:
            self.source = Path(os.path.commonpath(list({file.parent for file in files})))
            self.names = [file.relative_to(self.source).as_posix() for file in files]
        except ValueError:  # They are on several drives.
            self.source, self.names = files[0].parent, [file.as_posix() for file in files]
        self.numbers = counters.of_list(self.names)


class _Filmed(Frames):
    def __init__(self, path: Path) -> None:
        self._video = videos.Video(path)
        super().__init__(self._video.count, self._video.read, path)
        self.times, self.in_order = self._video.times, True

    def close(self) -> None:
        self._video.close()


def _open_path(path: Path) -> Frames:
    whole = path.absolute()  # Frames are read later, when the working folder may be another.
    if folders.is_folder(path):
        return _Files(_ordered(folders.list_images(whole, SUFFIXES), path))
    if _is_glob(path):
        return _Files(_matches(path))
    if not os.path.isfile(folders.existing(path)):  # noqa: PTH113
        raise InputError(f"cannot read {path}: it is no ordinary file; record the test to a file first")
    if path.suffix.lower() in videos.SUFFIXES:
        return _Filmed(whole)
    if path.suffix.lower() == ".txt":
        with reading(path) as file:
            lines = [line.strip().strip('"') for line in tables.read_lines(file, cure="save it as UTF-8")]
        return open_frames([whole.parent / as_path(line.replace("\\", "/")) for line in lines if line])
    if not _is_stack(path):
        cure = f"name the folder of the frames, a stack, or a video that ends in {', '.join(videos.SUFFIXES)}"
        raise InputError(f"cannot read {path} as frames: it is neither a stack of images nor a video; {cure}")
    with reading(whole) as file:
        if images.signature(file).startswith(tiff.SIGNATURES):
            recording = Recording(whole, file)
            return Frames(recording.count, recording.read, whole)
    return open_frames(open_volume(path))


def _is_stack(path: Path) -> bool:
    """A TIFF with a damaged page may count as one image, or not be counted at all."""
    with suppress(InputError):
        if is_stack(path):
            return True
    with reading(path) as file:
        if not images.signature(file).startswith(tiff.SIGNATURES):
            return is_stack(path)
        with suppress(InputError):
            return Recording(path, file).count > 2
    return False


def _is_glob(path: Path) -> bool:
    """A missing file in a folder with brackets in its name is none."""
    if os.path.lexists(path):
        return False
    rest = str(path.absolute().relative_to(_folder_of(path)))
    return glob.escape(rest) != rest


def _is_reference(names: Sequence[str]) -> bool:
    """Whether the first name is of a kind of its own, and no shell would have put it first, in any locale."""
    if len(names) < 2 or len(folders.patterns(names)[0]) > 1:
        return False
    own, other = next((pair for pair in zip(*names[:2], strict=False) if pair[0] != pair[1]), ("", ""))
    plain = (own + other).isascii() and own.isalpha() and other.isalnum()
    return plain and own > other and own.lower() > other.lower()


def _ordered(files: Sequence[Path], source: object) -> list[Path]:
    by_name = dict(zip(listed(files).names, files, strict=True))
    try:
        return [by_name[name] for name in counters.in_order(list(by_name))]
    except InputError as error:
        raise InputError(f"cannot read {source} as frames: {error}") from None


def _folder_of(pattern: Path) -> Path:
    whole = pattern.absolute()
    return next(filter(folders.is_folder, whole.parents), Path(whole.anchor))


def _matches(pattern: Path) -> list[Path]:
    """The part of the pattern that is a folder is taken as it stands, brackets and all."""
    folder = _folder_of(pattern)
    rest = str(pattern.absolute().relative_to(folder))
    found = glob.glob(rest, root_dir=folder, recursive=True)  # noqa: PTH207, for no hidden files
    files = [folder / name for name in found if name.lower().endswith(SUFFIXES)]
    if not (files := [file for file in files if not folders.is_folder(file)]):
        raise InputError(f"no image matches {pattern}: check the pattern; images end in {', '.join(SUFFIXES)}")
    return _ordered(files, pattern)
