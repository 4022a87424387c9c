"""A grid as files hold it: one part for each channel, with ``surefoot_*`` metadata for what the formats lack."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from surefoot.io.paths import damaged
from surefoot.runtime.errors import warn
from surefoot.voxels import cells, trees
from surefoot.voxels.channels import FLOAT16, FLOAT32, Channel
from surefoot.voxels.grid import KINDS, Grid
from surefoot.voxels.topology import Topology, bounds_of

PREFIX = "surefoot_"
VERSION = 1
_UNNAMED = "value"  # the channel of a grid that has no name
_BATCH = 2048  # leaves that are compared at once


class _Place(NamedTuple):
    """A part's place in the file that we wrote. Other programs reorder grids, so the file's own order cannot say."""

    grid_name: str
    grid_number: int
    channel_count: int
    channel_number: int


def split(grid: Grid, number: int) -> list[Grid]:
    """One grid for each channel of a file's `number`-th grid. The added metadata are str, int, float or 3 ints."""
    shared = _foreign(grid.metadata) | {PREFIX + "version": VERSION}
    if grid.extent is not None:
        shared[PREFIX + "extent_min"], shared[PREFIX + "extent_max"] = (tuple(map(int, end)) for end in grid.extent)
    parts = []
    for at, (name, channel) in enumerate(grid.channels.items()):
        part = grid[name]
        entries: dict[str, Any] = {"channel": name, "type": channel.type_name, "kind": part.kind}
        if part.threshold is not None:
            entries["threshold"] = float(part.threshold)
        if len(grid.channels) > 1:
            entries |= _Place(grid.name, number, len(grid.channels), at)._asdict()
            part = replace(part, name=name)
        parts.append(replace(part, metadata=shared | {PREFIX + key: value for key, value in entries.items()}))
    return parts


def joined(parts: Sequence[Grid]) -> list[Grid]:
    """The reverse of `split`, for a whole file. Parts that no longer belong together stay grids of their own."""
    groups: list[tuple[_Place | None, dict[int, Grid]]] = []
    latest: dict[object, dict[int, Grid]] = {}
    for part in parts:
        grid, place = _restored(part)
        family, at = (place[:-1], place.channel_number) if place else (None, 0)
        if family not in latest or at in latest[family]:
            latest[family] = {}
            groups.append((place, latest[family]))
        latest[family][at] = grid
    grids = []
    for place, members in groups:
        ordered = [members[at] for at in sorted(members)]
        whole = _merged(place.grid_name, ordered) if place and len(ordered) == place.channel_count else None
        grids += ordered if whole is None else [whole]
    return grids


def _foreign(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in metadata.items() if not str(key).startswith(PREFIX)}


def _restored(part: Grid) -> tuple[Grid, _Place | None]:
    """A part with its metadata put to use. The name of its channel, as it comes from a reader, does not count."""
    grid = replace(part, channels={part.name or _UNNAMED: part.channel()}, metadata=_foreign(part.metadata))
    version = part.metadata.get(PREFIX + "version")
    if version != VERSION:
        if version is not None:
            message = f"grid {part.name!r} has surefoot's metadata in version {version!r}, which is ignored"
            warn(f"{message}: upgrade surefoot to get its channels, threshold and extent")
        return grid, None

    def entry(key: str, kind: type, default: Any = None) -> Any:
        value = part.metadata.get(PREFIX + key, default)
        if not isinstance(value, kind):
            raise damaged(f"{PREFIX}{key} of grid {part.name!r} is {value!r}")
        return value

    channel = _as_half(part.channel()) if entry("type", str, "") == FLOAT16.name else part.channel()
    grouped = PREFIX + "channel_count" in part.metadata  # Its name is then its channel's, and may have been changed.
    grid = replace(grid, channels={part.name if grouped else entry("channel", str, part.name or _UNNAMED): channel})
    if part.kind == "unknown" and entry("kind", str, "") in KINDS:  # A format may allow a class only with some types.
        grid = replace(grid, kind=entry("kind", str))
    if PREFIX + "threshold" in part.metadata:
        grid = replace(grid, threshold=entry("threshold", float))
    if PREFIX + "extent_min" in part.metadata:
        corners = np.array([part.metadata.get(PREFIX + key) for key in ("extent_min", "extent_max")])
        cells.check_range(f"the extent of grid {part.name!r}", *corners)
        grid = replace(grid, extent=bounds_of(*corners))
    if not grouped:
        return grid, None
    return grid, _Place(entry("grid_name", str), *(entry(key, int) for key in _Place._fields[1:]))


def _as_half(channel: Channel) -> Channel:
    """As float16, unless another program has since put in values that need more."""
    if channel.dtype != FLOAT32 or channel.item:
        return channel
    trees.check_room(channel.leaves.nbytes // 2)
    given = channel.leaves, channel.tiles, np.array([channel.background])
    with np.errstate(over="ignore", invalid="ignore"):
        leaves, tiles, background = halves = [array.astype(FLOAT16) for array in given]
        for full, half in zip(given, halves, strict=True):
            for at in range(0, len(full), _BATCH):
                some = full[at : at + _BATCH]
                if not ((some == half[at : at + _BATCH]) | np.isnan(some)).all():
                    return channel
    return Channel(leaves, tiles, background[0])


def _merged(name: str, parts: Sequence[Grid]) -> Grid | None:
    """One grid, if the parts agree. Each lacks the inactive tiles that hold its own background."""
    first = parts[0].topology
    tile_keys = cells.distinct(*(part.topology.tile_keys for part in parts))
    places = [cells.positions(tile_keys, part.topology.tile_keys) for part in parts]
    levels, active = np.zeros(len(tile_keys), np.uint8), np.zeros(len(tile_keys), bool)
    for part, at in zip(parts, places, strict=True):
        levels[at], active[at] = part.topology.tile_levels, part.topology.tile_active
    channels = {}
    for part, at in zip(parts, places, strict=True):
        expected = first.keys, first.masks, tile_keys[at], levels[at], active[at]
        same = all(map(np.array_equal, part.topology.arrays, expected)) and active[at].sum() == active.sum()
        if not same or part.transform != parts[0].transform:
            return None
        channel = part.channel()
        tiles = np.full((len(tile_keys), *channel.item), channel.background)
        tiles[at] = channel.tiles
        channels[part.channel_name(None)] = replace(channel, tiles=tiles)
    topology = Topology(first.keys, first.masks, tile_keys, levels, active)
    if len(channels) < len(parts) or trees.overlapping(topology):
        return None
    return replace(parts[0], topology=topology, channels=channels, name=name)
