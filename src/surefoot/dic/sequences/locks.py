"""Keeping a second run out of a folder, by a lock that ends with its process however that ends."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class Taken(Exception):
    """Another run holds the lock."""


@contextmanager
def held(path: Path) -> Iterator[None]:
    """Lock a file, which is made for that and removed afterwards."""
    with path.open("ab") as file:
        try:
            _lock(file.fileno())
            if not os.path.samestat(os.fstat(file.fileno()), path.stat()):  # Its last holder has just removed it.
                raise Taken
        except (BlockingIOError, PermissionError, FileNotFoundError):
            raise Taken from None
        except OSError:
            pass  # Some network drives have no locks. The checksums still keep two runs' frames apart.
        try:
            yield
        finally:
            if sys.platform == "win32":
                file.close()  # An open file cannot be removed there, which also keeps the next holder's safe.
            with suppress(OSError):
                path.unlink()


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
