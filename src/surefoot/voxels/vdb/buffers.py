"""The values of nodes, of which a file mostly stores only the active ones.

A node's buffer is a mode, up to two inactive values, a mask that selects the second of them, and a chunk of values.
Many nodes are taken at once, so that Python only finds the pieces and NumPy moves the values.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.voxels.topology import unpacked
from surefoot.voxels.vdb import chunks

# The modes, by what the inactive values are.
BACKGROUND, NEGATED, ONE, NEGATED_OR_BACKGROUND, ONE_OR_BACKGROUND, TWO, MANY = range(7)
_SPELLED_OUT = np.array([0, 0, 1, 0, 1, 2, 0])  # how many of them follow the mode
_SELECTS = np.array([0, 0, 0, 1, 1, 1, 0], bool)  # whether a mask follows those


@dataclass(frozen=True)
class Storage:
    """How one grid's values are written."""

    background: HostArray  # of shape () or (3,), in the grid's own type
    half: bool  # Chunks then hold float16, though all other values keep their type.
    flags: int

    @property
    def chunk_type(self) -> np.dtype[Any]:
        return np.dtype(np.float16) if self.half else self.background.dtype

    @cached_property
    def negated(self) -> HostArray:
        return np.asarray(~self.background if self.background.dtype == bool else -self.background)

    @cached_property
    def blank(self) -> bytes:
        """The shortest buffer of a node that holds only the inactive background."""
        return bytes(1 if self.half or not self.flags & (chunks.ZIP | chunks.BLOSC) else 9)


def read(file: BinaryIO, storage: Storage, masks: HostArray, out: HostArray, *, leaves: bool) -> None:
    """Fill `out`, of shape (nodes, slots, ...), with the next buffers. Those of `leaves` repeat their mask."""
    background, mask_bytes = storage.background, masks[0].nbytes
    active = unpacked(masks)
    modes, spelled_out, selections, data = _pieces(file, storage, masks, mask_bytes if leaves else 0)
    if not storage.flags & chunks.ACTIVE_MASK:
        modes = np.full_like(modes, MANY)
    active[modes == MANY] = True
    values = np.frombuffer(data, storage.chunk_type).astype(background.dtype, copy=False)
    if len(values) != np.count_nonzero(active) * background.size:
        raise damaged("a node has too few values")
    target = _whole(out, background)
    if not active.all():
        inactive = np.full((len(out), 2, *background.shape), background)
        inactive[modes != BACKGROUND, 0] = storage.negated
        inactive[_SPELLED_OUT[modes, None] > (0, 1)] = np.frombuffer(spelled_out, (background.dtype, background.shape))
        inactive = _whole(inactive, background)
        target[...] = inactive[:, :1]
        if selections:
            second = np.zeros((len(out), mask_bytes), np.uint8)
            second[_SELECTS[modes]] = np.frombuffer(selections, np.uint8).reshape(-1, mask_bytes)
            np.copyto(target, inactive[:, 1:], where=unpacked(second))
    target[active] = _whole(values.reshape(-1, *background.shape), background)


def skip_blank(file: BinaryIO, storage: Storage) -> bool:
    """Pass over the buffer of a node with no active value, if it is all background, as it is among scattered leaves."""
    start = file.tell()
    if not storage.flags & chunks.ACTIVE_MASK or file.read(1) != bytes([BACKGROUND]):
        file.seek(start)
        return False
    if not storage.half:
        chunks.reader(file.read, storage.flags)(0)
    return True


def _pieces(file: BinaryIO, storage: Storage, masks: HostArray, lead: int) -> tuple[HostArray, bytes, bytes, bytes]:
    """The modes, and each other part of the buffers, joined."""
    take, chunk = file.read, chunks.reader(file.read, storage.flags)
    mask_bytes, value_bytes = masks[0].nbytes, storage.background.size * storage.chunk_type.itemsize
    full = 8 * mask_bytes * value_bytes
    sizes = np.bitwise_count(masks).sum(axis=1, dtype=np.int64) * value_bytes
    if not storage.flags & chunks.ACTIVE_MASK:
        sizes[:] = full
    spelled_bytes, selects = (_SPELLED_OUT * storage.background.nbytes).tolist(), _SELECTS.tolist()
    heads, spelled_out, selections, data = [], [], [], []
    for size in sizes.tolist():
        head = take(lead + 1)
        if len(head) <= lead or (mode := head[lead]) > MANY:
            raise damaged("a node has no mode for its inactive values")
        heads.append(head)
        if spelled_bytes[mode]:
            spelled_out.append(take(spelled_bytes[mode]))
        if selects[mode]:
            selections.append(take(mask_bytes))
        if mode == MANY:
            data.append(chunk(full))
        elif size or not storage.half:  # An empty chunk of half floats lacks even its length.
            data.append(chunk(size))
    table = np.frombuffer(b"".join(heads), np.uint8).reshape(len(masks), -1)
    if lead and table[:, :lead].tobytes() != masks.tobytes():
        raise damaged("a leaf's two masks differ")
    return table[:, lead], b"".join(spelled_out), b"".join(selections), b"".join(data)


def encoded(storage: Storage, masks: HostArray, values: HostArray, *, leaves: bool) -> bytes:
    """The reverse of `read`. `values` are in the type of the chunks."""
    count, active = len(values), unpacked(masks)
    modes, inactive, selections = _described(storage, ~active, values)
    active[modes == MANY] = True
    data = _whole(values, storage.background)[active]
    ends = np.cumsum(np.where(modes == MANY, active.shape[1], np.bitwise_count(masks).sum(axis=1, dtype=np.int64)))

    # All that can come before a chunk, in one row for each node, less what its mode leaves out.
    columns = [masks, modes, inactive[:, 0].copy(), inactive[:, 1].copy(), selections]
    columns = [column.reshape(count, -1).view(np.uint8) for column in columns]
    present = [np.full(count, leaves), np.full(count, True), _SPELLED_OUT[modes] > 0, modes == TWO, _SELECTS[modes]]
    kept = np.repeat(np.stack(present, axis=1), [column.shape[1] for column in columns], axis=1)
    heads, head_ends = np.concatenate(columns, axis=1)[kept].tobytes(), np.cumsum(np.count_nonzero(kept, axis=1))

    pack, content = chunks.packer(storage.flags, values.itemsize), data.tobytes()
    pieces, head_start, start = [], 0, 0
    for head_end, end in zip(head_ends.tolist(), (ends * data.itemsize).tolist(), strict=True):
        pieces.append(heads[head_start:head_end])
        if end > start or not storage.half:
            pieces.append(pack(content[start:end]))
        head_start, start = head_end, end
    return b"".join(pieces)


def _described(storage: Storage, inactive: HostArray, values: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    """Each node's mode, its two inactive values and its mask of the second. Bits are compared, so −0 is not 0."""
    nodes = np.arange(len(values))
    first = values[nodes, inactive.argmax(axis=1)]
    others = inactive & _differ(values, first[:, None])
    second = values[nodes, others.argmax(axis=1)]
    two, many = others.any(axis=1), (others & _differ(values, second[:, None])).any(axis=1)
    pair = np.stack([first, second], axis=1).astype(storage.background.dtype, copy=False)
    selections = np.packbits(others, axis=1, bitorder="little")

    plain = ~_differ(pair, storage.background)
    swap = two & plain[:, 0]  # Of two values, only the second can be left to mean the background.
    pair[swap] = pair[swap, ::-1]
    selections[swap] ^= np.packbits(inactive[swap], axis=1, bitorder="little")
    negated, beside_background = ~_differ(pair, storage.negated)[:, 0], two & plain.any(axis=1)
    cases = {
        MANY: many,
        NEGATED_OR_BACKGROUND: beside_background & negated,
        ONE_OR_BACKGROUND: beside_background,
        TWO: two,
        BACKGROUND: plain[:, 0] | ~inactive.any(axis=1),
        NEGATED: negated,
    }
    return np.select(list(cases.values()), list(cases), ONE).astype(np.uint8), pair, selections


def _differ(values: HostArray, other: HostArray) -> HostArray:
    """For each slot of (nodes, slots, ...) `values`."""
    words = f"u{values.itemsize}"
    unequal = values.view(words) != other.view(words)
    return unequal if values.ndim == 2 else unequal[..., 0] | unequal[..., 1] | unequal[..., 2]


def _whole(values: HostArray, background: HostArray) -> HostArray:
    """With each vector as one element, which NumPy moves far more quickly than three."""
    return values.view(f"V{3 * values.itemsize}")[..., 0] if background.ndim else values
