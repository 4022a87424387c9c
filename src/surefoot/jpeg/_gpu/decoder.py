"""A sequential Huffman-coded file to pixels on the GPU."""

import numpy as np

from surefoot.jpeg._gpu import bands, indexing
from surefoot.jpeg._gpu.bands import Indexed
from surefoot.jpeg._gpu.scans import IrregularError, Layout
from surefoot.jpeg.frames import Scan
from surefoot.jpeg.parsing import Jpeg
from surefoot.runtime import arrays
from surefoot.runtime.arrays import Array
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.errors import InputError


def decode(call: CudaCall, jpeg: Jpeg, picture: Array, mode: str | None) -> bool:
    """Write `picture`, a view of the result as it is stored; or say that libjpeg-turbo must judge the file."""
    try:
        with call.scratch():
            data, room = _stores(call, jpeg)
            bands.reconstruct(call, jpeg.frame, _index(call, jpeg, data, room), data, picture, mode)
    except IrregularError:
        return False
    return True


def _stores(call: CudaCall, jpeg: Jpeg) -> tuple[Array, Array]:
    """The file, and room for an entry a block: both on the GPU, or both on the host."""
    blocks = jpeg.frame.block_count
    if len(jpeg.data) > bands.LONGEST_WINDOW:
        return jpeg.data, call.host_result((blocks,), np.uint64)
    store = call.between_passes((8 * blocks + len(jpeg.data),), np.uint8)
    room, data = store[: 8 * blocks].view(np.uint64), store[8 * blocks :]
    if arrays.on_host(store):
        return jpeg.data, room
    call.device.transfers.upload(jpeg.data, data)
    return data, room


def _index(call: CudaCall, jpeg: Jpeg, data: Array, room: Array) -> list[Indexed]:
    found: dict[int, Indexed] = {}
    scan: Scan | None = jpeg.first_scan
    while scan:
        if any(member.component in found for member in scan.members):
            raise IrregularError
        layout = Layout.of(jpeg.frame, scan)
        entries, room = room[: layout.blocks], room[layout.blocks :]
        end = indexing.index(call, layout, data, entries)
        found |= {member.component: Indexed(layout, at, entries, end) for at, member in enumerate(scan.members)}
        try:
            scan = jpeg.scan_after(end, scan)
        except InputError as error:
            raise IrregularError from error
    if len(found) < len(jpeg.frame.components):
        raise IrregularError
    return [found[component] for component in sorted(found)]
