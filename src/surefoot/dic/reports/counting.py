"""Progress through the frames, for work that needs no device."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from surefoot.runtime import progress

Item = TypeVar("Item")


def counted(stage: str, items: Sequence[Item]) -> Iterator[Item]:
    """An item counts once the caller's loop has worked on it."""
    with progress.reporting() as tell:
        for done, item in enumerate(items, 1):
            yield item
            if tell:
                tell(stage, done, len(items))
