"""The report of a test, as one HTML file."""

from surefoot.dic.sequences.series import Series
from surefoot.io.paths import PathLike

SUFFIXES = (".html", ".htm")


def report(series: Series, path: PathLike) -> None:
    """Write a test as one HTML file that works offline."""
    raise NotImplementedError
