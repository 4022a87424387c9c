"""The one loop that cuts a pass into pieces that fit, and runs them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from surefoot.runtime import boxes
from surefoot.runtime.boxes import Box
from surefoot.runtime.call import Call, Value, Write
from surefoot.runtime.errors import OutOfMemoryError, is_shortage
from surefoot.runtime.ledger import Arena
from surefoot.runtime.sizes import MiB

LARGEST_PIECE = 256 * MiB  # A larger one is no faster, and the device is shared.


class Piece(NamedTuple):
    """What computing a piece gave."""

    writes: Sequence[Write] = ()
    state: Any = None  # for the next piece; on the host, as the piece's own memory is about to go
    then: Callable[[], None] | None = None  # once the writes have landed: saves to a file


class Pass(NamedTuple):
    """Work over an array of items, any box of which can be computed alone, to the same bits."""

    stage: str  # what the user is told is happening
    shape: tuple[int, ...]
    needs: Callable[[Box], int]  # the bytes that computing a box allocates, the windows that it reads included
    compute: Callable[[Box, Any], Piece]  # given the state so far; may be called again after running out of memory
    steps: float = 1  # of an inner loop per item, at worst: keeps each launch short
    too_large: Callable[[Box], bool] = lambda box: False  # when smaller pieces would be faster
    in_order: bool = False  # pieces follow the items' C order, for a state that depends on it
    state: Any = None
    axis_to_cut: Callable[[Box], int] | None = None  # one longer than 1; by default the longest
    largest: int = LARGEST_PIECE  # bytes that a piece may need, however much room there is


def run(call: Call, work: Pass) -> Any:
    """Compute and write every piece of a pass. Returns the last state."""
    return _Loop(call, work).run()


def once(call: Call, stage: str, work: Callable[[], Value], host_bytes: int, fetched_bytes: int = 0) -> Value:
    """Run the host's work that cannot be cut, as a pass of one piece. What it fetches may need a copy on the device."""

    def compute(box: Box, state: None) -> Piece:
        call.charge(call.if_cpu(host_bytes))
        return Piece(state=work())

    return cast(Value, run(call, Pass(stage, (1,), lambda box: call.if_cpu(host_bytes) or fetched_bytes, compute)))


def queue(call: Call, steps: float, launch: Callable[[], object]) -> bool:
    """Run a pass that takes no memory as one piece, and do not wait for it. False if a GPU cannot do that."""
    if call.device.gpu is None or call.progress or steps > call.device.steps_per_piece(1):
        return False
    launch()
    call.pieces += 1
    return True


class _Loop:
    """Halves boxes until they fit. On a GPU, one piece is written while the next computes."""

    def __init__(self, call: Call, work: Pass) -> None:
        self.call, self.work = call, work
        self.on_gpu = call.device.gpu is not None
        self.total = math.prod(work.shape)
        self.most_items = call.device.steps_per_piece(1 if self.on_gpu else call.threads) / work.steps
        self.done = 0
        self.last_chance = False  # the smallest piece has failed with nothing left to give up
        self.crowded = False  # the smallest piece has failed beside another
        self.pending: tuple[int, Arena, Callable[[], None], Callable[[], None] | None] | None = None

    def run(self) -> Any:
        state = self.work.state
        todo = [boxes.whole(self.work.shape)] if self.total else []
        try:
            while todo:
                box = todo.pop()
                items = boxes.volume(box)
                if items > 1 and not self._fits(box, items):
                    todo += reversed(self._halves(box))
                elif piece := self._attempt(box, items, state):
                    state = piece.state
                else:
                    self.call.trim()
                    todo.append(box)
            self._settle()
        finally:
            if self.pending:
                self.call.release(self.pending[1])
        return state

    def _halves(self, box: Box) -> tuple[Box, Box]:
        if self.work.axis_to_cut:
            return boxes.cut(box, self.work.axis_to_cut(box))
        return boxes.halves(box, in_order=self.work.in_order)

    def _needs(self, box: Box) -> int:
        return self.call.footprint(self.work.needs(box))

    def _fits(self, box: Box, items: int) -> bool:
        if items > self.most_items or self.work.too_large(box):
            return False
        room = self.call.ledger.room + (self.pending[1].bytes if self.pending else 0)
        needs = self._needs(box)
        if needs > min(room, self.work.largest):
            return False
        if not self.on_gpu or items == self.total or needs <= room // 2:
            return True
        # Two pieces share the room, which is pointless where a halo makes even one item fill a quarter of it.
        return self._needs(tuple(slice(side.start, side.start + 1) for side in box)) > room // 4

    def _attempt(self, box: Box, items: int, state: Any) -> Piece | None:
        """Run a piece; or, out of memory, change something so that another attempt can succeed."""
        call, arena, asked = self.call, Arena(), self.work.needs(box)
        needs = call.footprint(asked)
        if self.crowded or needs > call.ledger.room:
            self._settle()
        if self.crowded:  # Split blocks could get every piece refused, and CuPy collects all garbage each time.
            call.trim()

        def start() -> tuple[Piece, Callable[[], None]]:
            piece = self.work.compute(box, state)
            return piece, call.commit(piece.writes)

        try:
            if asked > call.ledger.room:  # Short of that, rounding may yet be kind.
                raise MemoryError
            piece, finish = call.inside(arena, start)
        except Exception as error:
            if not is_shortage(error):
                raise
            if items > 1:
                self.most_items = items // 2
                self._settle()
            elif self._settle():
                self.crowded = True
            elif not call.drop_kept():
                if self.last_chance and isinstance(error, OutOfMemoryError) and needs <= call.ledger.room:
                    raise  # The piece took more than it could foresee, and the ledger knows how much.
                if self.last_chance:
                    raise call.ledger.shortage(f"the smallest piece of '{self.work.stage}'", needs) from error
                self.last_chance = True
            return None
        self.last_chance = False
        try:
            self._settle()
        finally:
            self.pending = items, arena, finish, piece.then
        if not self.on_gpu:
            self._settle()
        return Piece((), piece.state)  # Without the writes, whose memory must go when the ledger releases it.

    def _settle(self) -> bool:
        """Finish the piece that is under way, and say whether there was one."""
        if not self.pending:
            return False
        (items, arena, finish, then), self.pending = self.pending, None
        self.call.inside(arena, finish)
        if then:
            self.call.inside(arena, then)
        self.call.ledger.release(arena)
        self.call.pieces += 1
        self.done += items
        if self.call.progress:
            self.call.progress(self.work.stage, self.done, self.total)
        return True
