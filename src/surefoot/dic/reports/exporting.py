"""A test for other programs."""

from surefoot.dic.sequences.series import Series
from surefoot.io.paths import PathLike

SUFFIXES = (".mp4", ".gif", ".csv", ".vtk.series")


def export(
    series: Series,
    path: PathLike,
    *,
    quantity: str = "e1",
    limits: tuple[float, float] | None = None,
    fps: float = 20,
) -> None:
    """Write a movie of one quantity (.mp4, .gif), the curves (.csv), a ParaView time series (.vtk.series), or each
    frame's points (a .csv with "{frame}" in its name). The options are for movies."""
    raise NotImplementedError
