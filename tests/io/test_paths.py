import errno
import os

import pytest

import surefoot as sf
from surefoot.io import atomic_write
from surefoot.io.paths import reading

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


def write(path, data=b"new"):
    with atomic_write(path) as file:
        file.write(data)


def test_the_file_appears_only_when_it_is_whole(tmp_path):
    path = tmp_path / ("é" * 100 + ".bin")
    with atomic_write(path) as file:
        file.write(b"new")
        assert not path.exists()
    assert [(p, p.read_bytes()) for p in tmp_path.iterdir()] == [(path, b"new")]


@pytest.mark.parametrize(
    ("failure", "raised", "message"),
    [
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
        (OSError(errno.ENOSPC, "No space left"), sf.Error, r"a\.bin: No space left"),
        (PermissionError(errno.EACCES, "Access is denied"), sf.Error, "close it in other programs"),
    ],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure, raised, message):
    write(path := tmp_path / "a.bin", b"old")
    with pytest.raises(raised, match=message), atomic_write(path) as file:
        file.write(b"half")
        raise failure
    assert [p.read_bytes() for p in tmp_path.iterdir()] == [b"old"]


def test_bad_destinations(tmp_path):
    for path, cause in (tmp_path, "is a folder"), (tmp_path / "no" / "a", "no folder"), (b"a", "type bytes"):
        with pytest.raises(sf.InputError, match=cause):
            write(path)


@posix
def test_permissions_are_ordinary_or_those_of_the_old_file(tmp_path):
    (plain := tmp_path / "plain").touch()
    write(ours := tmp_path / "ours")
    assert ours.stat().st_mode == plain.stat().st_mode
    ours.chmod(0o640)
    write(ours)
    assert ours.stat().st_mode & 0o777 == 0o640


@posix
def test_a_link_is_followed(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "real")
    write(link)
    assert link.is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"


@pytest.mark.parametrize(
    ("failure", "raised", "message"),
    [
        (sf.OutOfMemoryError("it needs 9 GiB"), sf.OutOfMemoryError, r"a\.bin: it needs 9 GiB$"),
        (MemoryError(), sf.OutOfMemoryError, r"a\.bin: it does not fit in memory"),
        (UserWarning("made an error"), UserWarning, "^made an error$"),
        (KeyError("tag"), sf.InputError, r"a\.bin: it is damaged"),
    ],
)
def test_only_damage_is_reported_as_damage(tmp_path, failure, raised, message):
    write(path := tmp_path / "a.bin")
    with pytest.raises(raised, match=message), reading(path):
        raise failure
