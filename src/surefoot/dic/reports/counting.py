"""Progress through the frames, for work that needs no device."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import TypeVar

from surefoot.runtime import progress, settings

Item = TypeVar("Item")


def counted(stage: str, items: Sequence[Item]) -> Iterator[Item]:
    chosen = settings.current().progress
    with progress.bar() if chosen is True else nullcontext(chosen) as tell:
        for done, item in enumerate(items, 1):
            yield item
            if tell:
                tell(stage, done, len(items))
