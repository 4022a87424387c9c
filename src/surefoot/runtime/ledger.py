"""The account of one call's working memory."""

from dataclasses import dataclass, field

from surefoot.runtime.errors import OutOfMemoryError
from surefoot.runtime.sizes import format_bytes


@dataclass(eq=False)
class Arena:
    """Allocations that end together. Holding them until the device is done with all makes their reuse safe."""

    bytes: int = 0
    held: list[object] = field(default_factory=list)


@dataclass
class Ledger:
    budget: int
    device: str
    used: int = 0
    peak: int = 0

    @property
    def room(self) -> int:
        return self.budget - self.used

    def charge(self, arena: Arena, count: int) -> None:
        if count > self.room:
            raise self.shortage("this job", count)
        arena.bytes += count
        self.used += count
        self.peak = max(self.peak, self.used)

    def release(self, arena: Arena) -> None:
        self.used -= arena.bytes
        arena.bytes = 0
        arena.held.clear()

    def shortage(self, what: str, count: int) -> OutOfMemoryError:
        need = f"{what} needs {format_bytes(self.used + count)} of working memory on {self.device}"
        if count > self.room:
            cure = "raise memory= (--memory, SUREFOOT_MEMORY) if it is set, or free some memory"
            return OutOfMemoryError(f"{need}, but the budget is {format_bytes(self.budget)}: {cure}")
        return OutOfMemoryError(f"{need}, but that could not be allocated: close other programs that use the device")
