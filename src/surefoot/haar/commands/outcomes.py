"""The tally of a run over many images, in which one that fails spoils no other."""

from collections.abc import Callable

from surefoot.haar.commands.sources import Sources
from surefoot.runtime.errors import Error
from surefoot.runtime.sizes import counted


class Outcome:
    def __init__(self, sources: Sources, tell: Callable[[str], None]) -> None:
        self.done = self.failed = self.found = 0  # images, images, and the features or boxes in them
        self._sources, self._tell, self._last = sources, tell, ""
        for error in sources.passed_over.unreadable:
            tell(f"error: {error}")

    def fail(self, error: Error) -> None:
        if len(self._sources.items) == 1:
            raise error
        self.failed += 1
        if str(error) != self._last:  # An image that cannot be read fails each of its boxes.
            self._tell(f"error: {error}")
        self._last = str(error)

    def require_any(self) -> None:
        """An empty result must not replace an earlier one."""
        if not self.done:
            raise Error(f"all {self.failed:,} images failed, as listed above, so nothing was written")

    def require_all(self, consequence: str) -> None:
        if self.failed:
            total = counted(len(self._sources.items), "image")
            raise Error(f"{self.failed:,} of {total} failed, as listed above; {consequence}")
        if unlisted := len(self._sources.passed_over.unreadable):
            raise Error(f"{counted(unlisted, 'folder')} could not be read, as listed above; {consequence}")
