"""surefoot's errors and warnings. Each message says what was wrong, with the value, and what to do."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_OPENCVS_WORDS = ("(-4:", "bad_alloc", "bad allocation")  # its own code; C++'s exception by GCC, and by MSVC


class Error(Exception):
    """Base of all of surefoot's errors."""


class InputError(Error, ValueError):
    """An argument, a setting or a file cannot be used."""


class OutOfMemoryError(Error, MemoryError):
    """The smallest piece of a job, or its result, does not fit."""


class DeviceError(Error):
    """The device that was asked for is missing, unusable or has failed."""


def warn(message: str | Warning) -> None:
    """Name the user's line, however deep in a job the cause is found."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("surefoot", "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def is_shortage(error: BaseException) -> bool:
    """Whether a library ran out of memory. OpenCV has an error of its own for that, or wraps NumPy's in another."""
    wrapped = error.__cause__ if isinstance(error, SystemError) else error
    of_opencv = type(error).__module__ == "cv2" and any(words in str(error) for words in _OPENCVS_WORDS)
    return of_opencv or isinstance(wrapped, MemoryError)


@contextmanager
def naming_shortages(place: str) -> Iterator[None]:
    """Any library's lack of memory in the block becomes an `OutOfMemoryError`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, Error) or not is_shortage(error):
            raise
        cure = "close other programs, or work on a part of the input at a time"
        raise OutOfMemoryError(f"memory ran out on {place} ({str(error).strip()}): {cure}") from error
