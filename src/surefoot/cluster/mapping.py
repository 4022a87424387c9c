"""A user's own function, on the workers."""

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import TypeVar

from surefoot.runtime import progress, tasks

Item = TypeVar("Item")
Value = TypeVar("Value")


def map(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """Call a function for each item: on the workers inside a `connect` block, and otherwise here.

    Parameters
    ----------
    function : callable
        Of one item, such as a file or a whole test. It runs under the current `device`, `memory` and `threads`. If its
        worker dies it is called again, so it should replace what it writes. Its first error ends the map.
    items : iterable
        They and the results are pickled. Give absolute paths, unless the workers share this working folder.

    Returns
    -------
    list
        In the order of the items.

    Examples
    --------
    >>> import surefoot as sf
    >>> sf.cluster.map(lambda grey: sf.jpeg.encode(np.full((8, 8), grey, np.uint8))[:2], [0, 255])
    [b'\\xff\\xd8', b'\\xff\\xd8']
    """
    items = list(items)
    with progress.reporting() as report, closing(tasks.spread(function, items, large=False)) as results:
        return list(progress.counted(report, "mapping", results, len(items)))
