"""Three launches make a sweep: resize, run the cascade on tiles of windows, and join the tiles' rows."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surefoot.haar.detection import programs
from surefoot.haar.detection.programs import Layout, Program
from surefoot.haar.detection.pyramids import TAP_BITS
from surefoot.haar.detection.sweeps import WORD, Sweep
from surefoot.haar.models import FLAT, starts
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import GRAIN, CudaCall
from surefoot.runtime.kernels import Kernel, structure
from surefoot.runtime.sizes import MiB

WINDOWS_AT_ONCE = 1  # that a step of `Pass.steps` serves
THREADS = 256
TILE_ROWS = 32  # of windows, at most
FEWEST_ROWS = 4  # If shared memory holds the tables of fewer, they go to global memory.
TABLE_WORDS = 9216  # With the lists, five blocks fit a multiprocessor of Hopper, and one fits 48 KiB.
MOST_SLABS = 64 * MiB  # of tables in global memory
FIRST_LISTED = 1024  # words that come back along with their count
PATCH_WIDTH, PATCH_HEIGHT = 128, 16  # pixels that a block resizes

_CONSTANTS = {
    "THREADS": THREADS,
    "TILE_ROWS": TILE_ROWS,
    "TABLE_WORDS": TABLE_WORDS,
    "PATCH_HEIGHT": PATCH_HEIGHT,
    "TAP_BITS": TAP_BITS,
    **{name: getattr(programs, name) for name in ("FIRST", "SECOND", "NUMBERS", "OUTCOME", "THIRD")},
}
_HERE = Path(__file__).parent
RESIZE = Kernel(_HERE / "resize.cu", "resize", constants=_CONSTANTS)
SCAN = Kernel(_HERE / "scan.cu", "scan", ("false, true", "true, true", "false, false", "true, false"), _CONSTANTS)
JOIN_TILES = Kernel(_HERE / "join.cu", "join_tiles")


class _Tiling(NamedTuple):
    """A cascade for both steps."""

    layouts: tuple[Layout, ...]
    rows: tuple[int, ...]  # of windows in a tile
    slab: int  # words of a block's tables, if they are in global memory
    code: HostArray  # int32: [steps, PARTS, nodes, 4], so that lanes that share a stage out read together; the stages


class _Grid(NamedTuple):
    """What the launches cover of one image."""

    planes: HostArray  # int64 [planes, members of `Plane`]
    pixels: int
    patches: int
    tiles: int


def needs(call: CudaCall, program: Program, sweep: Sweep, count: int) -> int:
    tiling = _tiling(program)
    grid = _grid(sweep, tiling.rows)
    tables = tiling.code.nbytes + grid.planes.nbytes + 4 * sweep.tap_count
    slabs = 4 * tiling.slab * _blocks(call, tiling, count * grid.tiles)
    return tables + slabs + count * (grid.pixels + (2 * 4 + 8) * sweep.words) + 6 * GRAIN


def scan(call: CudaCall, program: Program, sweep: Sweep, source: Array, sums: Array) -> tuple[HostArray, HostArray]:
    """The mask's words that have hits: their indices, and their bits. `sums`, unless None, gets the hits' last."""
    model, tiling, count = program.model, _tiling(program), len(source)
    grid = _grid(sweep, tiling.rows)
    tables = call.read_table(_tables(sweep, tiling.rows))
    pixels = call.empty((count * grid.pixels,), np.uint8)
    masks = call.empty((2, count * sweep.words), np.uint32)
    taps = tables.data.ptr + grid.planes.nbytes
    totals = len(grid.planes), grid.pixels, grid.patches, grid.tiles, sweep.rows, sweep.words, count
    described = structure("QQQqqqqqqq", tables.data.ptr, taps, pixels.data.ptr, *totals)
    sizes = map(np.int32, source.shape[1:])
    call.launch(RESIZE, count * grid.patches * PATCH_WIDTH, described, source, *sizes, block=PATCH_WIDTH)

    code = call.read_table(tiling.code)
    stages = code.data.ptr + code.nbytes - program.stages.nbytes
    facts = len(model.features), len(program.stages), program.has_trees, model.width, model.height
    layouts = (member for layout, rows in zip(*tiling[:2], strict=True) for member in (*layout, rows))
    cascade = structure("QQd" + "i" * 15, code.data.ptr, stages, FLAT, *facts, *layouts)
    blocks = _blocks(call, tiling, count * grid.tiles)
    slabs = call.empty((blocks * tiling.slab,), np.uint32) if tiling.slab else None
    variant = f"{model.lbp}, {not tiling.slab}".lower()
    arguments = described, cascade, slabs, np.int64(tiling.slab), masks, sums
    call.launch(SCAN, blocks * THREADS, *arguments, variant=variant, block=THREADS)
    return _joined(call, described, count * sweep.rows, masks)


def _joined(call: CudaCall, described: HostArray, rows: int, masks: Array) -> tuple[HostArray, HostArray]:
    listed = call.empty((1 + masks.shape[1],), np.uint64)
    head = listed[:FIRST_LISTED]
    call.xp.cuda.runtime.memsetAsync(head.data.ptr, 0, head.nbytes, call.stream.ptr)
    call.launch(JOIN_TILES, rows * WORD, described, masks, listed)
    first = call.fetch(head)
    stop = 1 + int(first[0])
    halves = np.sort(first[1:stop] if stop <= len(first) else call.fetch(listed[1:stop])).view(np.uint32)
    return halves[1::2].astype(np.int64), halves[::2].copy()


def _blocks(call: CudaCall, tiling: _Tiling, tiles: int) -> int:
    if not tiling.slab:
        return tiles
    return min(tiles, 4 * call.device.properties["multiProcessorCount"], max(MOST_SLABS // (4 * tiling.slab), 1))


@lru_cache(maxsize=8)
def _tiling(program: Program) -> _Tiling:
    layouts = tuple(program.layout(step, WORD) for step in (1, 2))
    spare = [TABLE_WORDS // layout.pitch - program.table_height(layout.step, 1) for layout in layouts]
    rows = tuple(min(1 + room // layout.step, TILE_ROWS) for room, layout in zip(spare, layouts, strict=True))
    slab = 0
    if min(rows) < FEWEST_ROWS:
        rows, slab = (TILE_ROWS, TILE_ROWS), layouts[1].pitch * program.table_height(2, TILE_ROWS)
    nodes = [_packed(program.nodes(layout, unit=4)) for layout in layouts]
    return _Tiling(layouts, rows, slab, np.concatenate([*nodes, program.stages.view(np.int32).ravel()]))


def _packed(nodes: HostArray) -> HostArray:
    """The first part gets the low halves of the first two parts' offsets, which in shared memory is all of them."""
    first, second = (nodes[:, part].view(np.uint32) for part in (programs.FIRST, programs.SECOND))
    first[...], second[...] = first & 0xFFFF | second << 16, first >> 16 | second & 0xFFFF0000
    return nodes.swapaxes(0, 1).ravel()


@lru_cache(maxsize=8)
def _tables(sweep: Sweep, rows: tuple[int, ...]) -> HostArray:
    return np.append(_grid(sweep, rows).planes.view(np.int32), sweep.taps)


@lru_cache(maxsize=32)
def _grid(sweep: Sweep, rows: tuple[int, ...]) -> _Grid:
    planes = sweep.planes
    pixels = planes["width"] * planes["height"]
    patches = -(-planes["width"] // PATCH_WIDTH) * -(-planes["height"] // PATCH_HEIGHT)
    tiles = sweep.row_words * -(-planes["down"] // np.array(rows)[planes["step"] - 1])
    table = np.column_stack([planes.view(np.int64).reshape(len(planes), -1), *map(starts, (pixels, patches, tiles))])
    return _Grid(table, *(int(each.sum()) for each in (pixels, patches, tiles)))
