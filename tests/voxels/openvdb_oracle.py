"""OpenVDB itself, in a subprocess: Debian's python3-openvdb serves only the system's Python."""

import pickle
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from surefoot.voxels import cells
from surefoot.voxels.topology import unpacked

PYTHON = Path("/usr/bin/python3")


def ask(command, path, argument=None):
    """See `answer` in openvdb_script.py."""
    if not _available():
        pytest.skip(f"{PYTHON} cannot import pyopenvdb: install Debian's python3-openvdb")
    script = Path(__file__).with_name("openvdb_script.py")
    request = pickle.dumps((command, str(path), argument))
    done = subprocess.run([PYTHON, "-I", script], input=request, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


@cache
def _available():
    command = [PYTHON, "-I", "-c", "import numpy, pyopenvdb"]
    return PYTHON.exists() and subprocess.run(command, capture_output=True).returncode == 0


def probed(grid, indices):
    """The values and activity of a grid's only channel, straight from its arrays."""
    topology, channel, keys = grid.topology, grid.channel(), cells.keys_of(indices)
    values, active = np.full((len(keys), *channel.item), channel.background), np.zeros(len(keys), bool)
    leaf = cells.positions(topology.keys, keys)
    voxels = (leaf[leaf >= 0], *(indices[leaf >= 0] % 8).T)
    values[leaf >= 0] = channel.leaves[voxels]
    active[leaf >= 0] = unpacked(topology.masks).reshape(-1, 8, 8, 8)[voxels]
    for level, span in enumerate(cells.SPANS):
        tiles = np.flatnonzero(topology.tile_levels == level)
        at = cells.positions(topology.tile_keys[tiles], keys & -span)
        values[at >= 0], active[at >= 0] = channel.tiles[tiles[at[at >= 0]]], topology.tile_active[tiles[at[at >= 0]]]
    return values, active


def assert_agrees(path, grids):
    """OpenVDB finds these one-channel grids, which have distinct names, in a file. Returns what it found, by name."""
    probes = np.unique(np.concatenate([_probes(grid.topology) for grid in grids]), axis=0)
    found = {entry["name"]: entry for entry in ask("describe", path, list(map(tuple, probes.tolist())))}
    assert sorted(found) == sorted(grid.name for grid in grids)
    for grid in grids:
        entry = found[grid.name]
        assert (entry["active_count"], entry["leaf_count"]) == (grid.active_count, grid.leaf_count)
        assert grid.bounds in (None, entry["bounds"])
        assert entry["class"].replace(" volume", "").replace(" ", "_") == grid.kind
        np.testing.assert_array_equal(entry["background"], grid.background)
        np.testing.assert_allclose(entry["points"], grid.transform.to_world(np.eye(4, 3, -1)), rtol=1e-15)
        for theirs, ours in zip(zip(*entry["probes"], strict=True), probed(grid, probes), strict=True):
            np.testing.assert_array_equal(theirs, ours)
    return found


def _probes(topology):
    """Every voxel of up to 40 leaves; and the corners of all leaves and tiles, with the voxels just outside."""
    voxels = topology.origins[:: len(topology.keys) // 40 + 1, None] + np.argwhere(np.ones((8, 8, 8)))
    lows = np.concatenate([topology.origins, topology.tile_origins])
    edges = np.concatenate([np.full(len(topology.keys), 8), cells.EDGES[topology.tile_levels]])[:, None]
    return np.concatenate([[[0, 0, 0]], voxels.reshape(-1, 3), lows - 1, lows, lows + edges - 1, lows + edges])
