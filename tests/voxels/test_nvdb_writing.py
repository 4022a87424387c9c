"""What we write, as we read it and as NanoVDB's own tools do."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import surefoot as sf
from surefoot.voxels import Topology, Transform, nvdb
from surefoot.voxels.nvdb import compression, layout
from tests.voxels import openvdb_oracle
from tests.voxels.nvdb_samples import patched
from tests.voxels.vdb_samples import LEAVES, TYPES, assert_same, channel, grid, topology

# OpenVDB 10.0.1's converter transposes the matrix on its way to .vdb, which leaves this one as it is.
SYMMETRIC = Transform([[0.5, 0.25, 0, 1], [0.25, 1, 0, -2], [0, 0, 2, 3]])
LONG_NAME = "température " * 30
SMALL = topology([(-8, 0, 0), (-16, 0, 0), (-136, 8, 0)], [((-24, 0, 0), 0, True), ((-512, 0, 0), 1, True)])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.nvdb"


def tool(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"there is no {name}: install Debian's libnanovdb-tools")
    done = subprocess.run([name, *map(str, arguments)], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def named(sample):
    """As it comes from another program's file."""
    return replace(sample, channels={sample.name: sample.channel()})


def assorted():
    inactive = topology([(8, 8, -8)], [((-4096, 0, 0), 1, False), ((256, 0, 0), 0, False)])
    return [
        grid(kind="level_set", transform=SYMMETRIC),
        grid("vector", kind="staggered", transform=SYMMETRIC, name=LONG_NAME),
        grid(name="empty", on=Topology.empty(), transform=SYMMETRIC),
        grid(name="inactive", on=replace(inactive, masks=0 * inactive.masks), transform=SYMMETRIC),
        grid(name="root tile", on=topology([], [((-4096, 0, 0), 2, True)]), transform=SYMMETRIC, kind="fog"),
    ]


@pytest.mark.parametrize("codec", nvdb.COMPRESSIONS)
def test_round_trip(path, codec):
    grids = [*assorted(), grid("int32"), grid("float16", on=SMALL), grid(on=SMALL, name="")]
    sf.voxels.write(path, grids, compression=codec)
    for got, expected in zip(sf.voxels.read(path), grids, strict=True):
        assert_same(got, expected)


def test_channels_and_metadata(path):
    metadata = {"note": "café", "frame": 12, "time": 0.1, "wind": (1.5, 2.0, 3.0), "final": True}
    whole = grid("int32", on=SMALL, kind="fog", threshold=-0.5, extent=((-9, 0, 0), (9, 9, 9)), metadata=metadata)
    whole = replace(whole, channels={name: channel(SMALL, name) for name in reversed(TYPES)})
    sf.voxels.write(path, whole)
    assert_same(*sf.voxels.read(path), whole)
    assert tool("nanovdb_validate", "-v", path).count("passed") == len(TYPES)


@pytest.mark.parametrize("name", ["x" * 255, "x" * 256, "é" * 128, "雲"])
def test_names(path, name):
    sf.voxels.write(path, [grid(on=SMALL), grid(on=SMALL, name=name)])
    assert sf.voxels.read(path)[1].name == name
    assert tool("nanovdb_validate", "-v", path).count(f'"{name}": passed') == 1
    tool("nanovdb_convert", "-g", name, path, path.with_suffix(".vdb"))  # This finds the grid by its name's hash.
    assert [found.name for found in sf.voxels.read(path.with_suffix(".vdb"))] == [name]


@pytest.mark.parametrize("type_name", ["float32", "vector"])
def test_values_that_are_not_finite(path, type_name):
    sample = grid(type_name, on=SMALL)
    leaves = sample.channel().leaves
    leaves[0], leaves[1, :4], leaves[1, 4], leaves[2, 0] = np.nan, np.inf, -0.0, 3e38
    leaves[2, 1].view(np.uint32)[:] = sample.channel().tiles.view(np.uint32)[0] = 0x7F800001  # a signalling NaN
    sf.voxels.write(path, sample)
    assert_same(*sf.voxels.read(path), sample)


@pytest.mark.parametrize(
    "change", [{"name": "a\0b"}, {"name": "\udc80"}, {"metadata": {"when": object()}}, {"metadata": {1: 2}}]
)
def test_what_a_file_cannot_hold(path, change):
    with pytest.raises(sf.InputError, match=r"\.nvdb file cannot"):
        sf.voxels.write(path, grid(on=SMALL, **change))
    assert not list(path.parent.iterdir())


def test_several_blosc_chunks(path, monkeypatch):
    monkeypatch.setattr(compression, "BLOSC_CHUNK", 100_000)
    sf.voxels.write(path, grid(on=SMALL), compression="blosc")
    assert_same(*sf.voxels.read(path), grid(on=SMALL))


def test_blosc_shrinks_floats_whose_low_bytes_are_noise(path):
    sample = grid(on=topology(np.argwhere(np.ones((4, 4, 4))) * 8, []))
    leaves = sample.channel().leaves
    leaves[:] = np.random.default_rng(3).uniform(1, 1.001, leaves.shape)
    sf.voxels.write(path, sample, compression="blosc")
    assert path.stat().st_size < 0.7 * leaves.nbytes


def test_the_head_has_a_checksum(path):
    sf.voxels.write(path, grid(on=SMALL))
    data = path.read_bytes()
    path.write_bytes(patched(data, data.index(b"NanoVDB", 1) + 736 + 28, "<f", 4))  # the background
    with pytest.raises(sf.InputError, match="checksum"):
        sf.voxels.read(path)


@pytest.mark.parametrize("codec", nvdb.COMPRESSIONS)
def test_nanovdb_takes_our_files(path, codec):
    grids = assorted()
    sf.voxels.write(path, grids, compression=codec)
    assert tool("nanovdb_validate", "-v", path).count("passed") == len(grids)
    tool("nanovdb_convert", path, path.with_suffix(".vdb"))
    openvdb_oracle.assert_agrees(path.with_suffix(".vdb"), grids)


@pytest.mark.parametrize("type_name", ["int32", "vector"])
def test_many_nodes_there_and_back(path, type_name):
    """More of each level than are worked on at once. OpenVDB's Python module has no int32, so we read its file."""
    random = np.random.default_rng(0)
    lower = 128 * random.integers(-60, 60, (70, 1, 3))
    on = topology(np.unique((lower + 8 * random.integers(0, 16, (70, 20, 3))).reshape(-1, 3) * [1, 1, 0], axis=0), [])
    sample = named(grid(type_name, on=on, transform=SYMMETRIC))
    sf.voxels.write(path, sample)
    assert_same(*sf.voxels.read(path), sample)
    tool("nanovdb_convert", path, path.with_suffix(".vdb"))
    assert_same(*sf.voxels.read(path.with_suffix(".vdb")), sample)


def converted(path, grids, *options):
    """The file that NanoVDB makes of these grids."""
    sf.voxels.write(path.with_suffix(".vdb"), grids)
    tool("nanovdb_convert", "-f", *options, path.with_suffix(".vdb"), path)
    return path


@pytest.mark.parametrize("options", [("-c", "full"), ("-z", "-c", "none", "-s", "none"), ("-b", "-c", "partial")])
def test_we_take_nanovdb_s_files(path, options):
    """Without the grid of one root tile, on which the converter aborts."""
    grids = {sample.name: sample for sample in [*assorted()[:-1], grid("int32", on=SMALL)]}
    found = sf.voxels.read(converted(path, grids.values(), *options))
    assert len(found) == len(grids)
    for got in found:
        assert_same(got, named(grids[got.name]))


@pytest.mark.parametrize("options", [("--fp4",), ("--fp8",), ("--fp16",), ("--fpN", "-a", "0.05")])
def test_quantised_as_nanovdb_decodes_them(path, options):
    sample = grid(on=topology(LEAVES[:8]), transform=SYMMETRIC)
    sample.channel().leaves[:] *= 0.2 ** np.arange(sample.leaf_count).reshape(-1, 1, 1, 1)  # for all widths
    (found,) = sf.voxels.read(converted(path, sample, "-c", "full", *options))
    tool("nanovdb_convert", "-f", path, path.with_suffix(".vdb"))
    openvdb_oracle.assert_agrees(path.with_suffix(".vdb"), [found])


def test_a_full_checksum_covers_the_voxels(path):
    data = converted(path, grid(on=SMALL), "-c", "full").read_bytes()
    path.write_bytes(patched(data, len(data) - 4, "<f", 1234))
    with pytest.raises(sf.InputError, match="checksum"):
        sf.voxels.read(path)


def structures(path):
    """The entry, header, root, upper nodes, lower nodes and leaves of a file's only grid."""
    data = path.read_bytes()
    buffer = np.frombuffer(data[data.index(b"NanoVDB", 1) :], np.uint8)
    header = layout.records(buffer, layout.HEADER, 0, 1)
    types = layout.layout_of(layout.TYPES[header["type"][0]])
    levels = zip(
        (types.leaf, *types.nodes, types.root), *header["node_offsets"], [*header["node_counts"][0], 1], strict=True
    )
    nodes = [layout.records(buffer, dtype, layout.TREE_START + start, int(count)) for dtype, start, count in levels]
    return np.frombuffer(data, layout.ENTRY, 1, 16), header, *reversed(nodes)


@pytest.mark.parametrize("type_name", ["float32", "int32", "vector"])
def test_boxes_and_extremes_equal_nanovdb_s(path, tmp_path, type_name):
    leaves = [(-8, -8, -8), (0, 0, 0), (0, 8, 0), (128, 0, 0), (-4104, 0, 4096)]
    on = topology(leaves, [((-24, 0, 0), 0, True), ((0, 256, 0), 1, True), ((0, 0, 8192), 2, True)])
    on.masks[:2] &= np.uint64([0, 0, 0x3C1800, 0, 0x0600000000, 0, 0, 0])
    sample = grid(type_name, on=on)
    sample.channel().leaves[:] = np.random.default_rng(0).normal(0, 20, sample.channel().leaves.shape)
    sf.voxels.write(path, sample)
    theirs = structures(converted(tmp_path / "b.nvdb", sample, "-s", "extrema"))
    counts = ["voxel_count", "node_counts", "tile_counts"]
    exact = ["box", "low", "span", "least", "greatest", "active", "children", "name_hash", *counts]
    for ours, expected in zip(structures(path), theirs, strict=True):
        for field in set(exact) & set(ours.dtype.names):
            np.testing.assert_array_equal(ours[field], expected[field], field)
    ours, expected = structures(path)[1], theirs[1]
    assert ours["flags"] == expected["flags"]
    for field in "world_box", "voxel_size":
        np.testing.assert_allclose(ours[field], expected[field], rtol=1e-14)
    for field in "linear", "inverse", "origin":
        np.testing.assert_allclose(ours["map"][field], expected["map"][field], atol=1e-14)
        np.testing.assert_allclose(ours["float_map"][field], expected["float_map"][field], atol=1e-14)
