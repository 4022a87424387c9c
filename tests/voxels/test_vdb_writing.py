"""What we write comes back the same, in our reader and in OpenVDB."""

from dataclasses import replace

import numpy as np
import pytest

import surefoot as sf
from surefoot.voxels import Channel, Grid, Topology, Transform, parts, vdb
from surefoot.voxels.vdb import buffers, chunks, tree_reader
from tests.voxels import openvdb_oracle as oracle
from tests.voxels import vdb_samples as samples
from tests.voxels.vdb_samples import assert_same

METADATA = {"note": "naïve ✓", "n": -3, "big": 2**40, "t": 0.1, "on": True, "at": (1, 2, 3), "uv": (0.5, 0.1)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "nuée 雲.VDB"


def assert_survive(path, grids, **options):
    sf.voxels.write(path, grids, **options)
    for got, expected in zip(sf.voxels.read(path), grids, strict=True):
        assert_same(got, expected)


def several_channels(name="scan"):
    on = samples.topology()
    channels = {f"{kind} é": samples.channel(on, kind) for kind in ("vector", "float32", "float16", "int32")}
    for held, tile in zip(channels.values(), np.flatnonzero(~on.tile_active), strict=False):
        held.tiles[tile] = held.background  # Its file grid then lacks a tile that the others have.
    return Grid(on, channels, samples.TURNED, name, "staggered", -300.5, ((-1, 0, 2), (40, 50, 60)), METADATA)


@pytest.mark.parametrize("compression", vdb.COMPRESSIONS)
def test_every_type_and_its_empty_grid(path, compression):
    grids = [samples.grid(kind) for kind in samples.TYPES]
    grids += [samples.grid(kind, on=Topology.empty(), name=f"no {kind}") for kind in samples.TYPES]
    grids += [samples.grid(on=samples.topology([]), name="tiles"), samples.grid(on=samples.topology(tiles=[]), name="")]
    assert_survive(path, grids, compression=compression)
    readable = [grid for grid in grids if "int32" not in grid.name]  # OpenVDB's Python has no integer grids.
    sf.voxels.write(path, readable, compression=compression)
    found = oracle.assert_agrees(path, readable)
    assert [found[name]["metadata"]["is_saved_as_half_float"] for name in ("float16", "float32")] == [True, False]


@pytest.mark.parametrize("kind", samples.TYPES)
def test_each_leaf_takes_the_shortest_of_the_seven_modes(kind):
    grid = samples.grid(kind)
    storage = buffers.Storage(np.asarray(grid.background), False, chunks.ACTIVE_MASK)
    leaves = grid.channel().leaves.reshape(grid.leaf_count, 1, 512, *grid.channel().item)
    pairs = zip(grid.topology.masks[:, None], leaves, strict=True)
    assert [buffers.encoded(storage, mask, leaf, leaves=False)[0] for mask, leaf in pairs] == samples.MODES


@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize("background", [0.0, -0.0, np.nan, -np.inf])
def test_inactive_zeros_and_nans_keep_their_bits(path, dtype, background):
    on, random = samples.topology(tiles=[]), np.random.default_rng(2)
    odd = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf], dtype)
    leaves = np.stack([random.choice(random.choice(odd, 1 + at % 3), (8, 8, 8)) for at in range(len(on.keys))])
    assert_survive(path, [Grid(on, {"v": Channel(leaves, odd[:0], np.array(background, dtype)[()])}, samples.TURNED)])


@pytest.mark.parametrize("compression", ["zip", "blosc"])
def test_compression_shrinks_floats_whose_low_bytes_are_noise(path, compression):
    on = samples.topology(np.argwhere(np.ones((4, 4, 4))) * 8, [])
    leaves = np.random.default_rng(3).uniform(1, 1.001, (64, 8, 8, 8)).astype(np.float32)
    sf.voxels.write(
        path, Grid(on, {"v": Channel(leaves, leaves[:0, 0, 0, 0], 0)}, samples.TURNED), compression=compression
    )
    assert path.stat().st_size < 0.85 * leaves.nbytes


def test_more_leaves_than_one_batch(path):
    origins = np.argwhere(np.ones((2, 20, tree_reader.BATCH // 30))) * 8 - 64
    assert_survive(path, [samples.grid(on=samples.topology(origins, []))], compression="blosc")


def test_transforms_take_the_simplest_map(path):
    transforms = {
        "UniformScaleMap": Transform.scaling(0.05),
        "UniformScaleTranslateMap": Transform.scaling(0.05, origin=(1, -2, 3)),
        "ScaleMap": Transform(np.diag([1, -2, 3, 1])),
        "ScaleTranslateMap": Transform.scaling((1e-6, 2e-6, 3e-6), origin=(0, 0, 1)),
        "AffineMap": samples.TURNED,
    }
    on = samples.topology(samples.LEAVES[:1], [])
    grids = [samples.grid(on=on, transform=transform, name=name) for name, transform in transforms.items()]
    assert_survive(path, grids)
    assert all(entry["map"] == name for name, entry in oracle.assert_agrees(path, grids).items())


def test_turned_voxels_too_small_for_openvdb_are_refused(path):
    small, smaller = (samples.grid(transform=Transform(samples.TURNED.matrix[:3] * scale)) for scale in (2e-5, 1.8e-5))
    sf.voxels.write(path, small)
    with pytest.raises(sf.InputError, match="smaller unit"):
        sf.voxels.write(path, smaller)
    oracle.assert_agrees(path, [small])


def test_grids_on_a_gpu(path, gpu):
    sf.voxels.write(path, several_channels().to("cupy"))
    assert_same(sf.voxels.read(path)[0], several_channels())


def test_metadata_reaches_openvdb_and_stale_entries_do_not(path):
    stale = {"file_bbox_min": (7, 7, 7), "file_delayed_load": "x", "name": "old", "surefoot_threshold": 1.0}
    grid = samples.grid(name="fumée", kind="fog", metadata=METADATA | stale)
    sf.voxels.write(path, grid)
    assert_same(sf.voxels.read(path)[0], replace(grid, metadata=METADATA))
    table = oracle.assert_agrees(path, [grid])["fumée"]["metadata"]
    assert table.items() >= METADATA.items()
    assert (table["file_bbox_min"], table["file_bbox_max"]) == grid.bounds
    assert (table["file_voxel_count"], table["file_compression"]) == (grid.active_count, "active values")
    assert not {"file_delayed_load", "surefoot_threshold"} & set(table)


def test_metadata_may_be_numpy_values_and_lists(path):
    given = {"a": np.float32(0.5), "b": np.uint8(3), "c": [1, 2.5], "d": np.eye(4, dtype=int), "e": (2**40, 1)}
    sf.voxels.write(path, samples.grid(metadata=given))
    got = sf.voxels.read(path)[0].metadata
    assert got == {"a": 0.5, "b": 3, "c": (1, 2.5), "d": tuple(map(tuple, np.eye(4))), "e": (2**40, 1)}


@pytest.mark.parametrize("table", [{"k": None}, {"k": [1] * 5}, {"k": [1, [2]]}, {"k": 2**64 - 1}, {"": 1}, {3: 1}])
def test_other_metadata_is_refused_and_the_old_file_stays(path, table):
    path.write_bytes(b"old")
    with pytest.raises(sf.InputError, match="metadata"):
        sf.voxels.write(path, samples.grid(metadata=table))
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_channels_come_together_again(path):
    single = samples.grid("float16", name="scan", kind="level_set", threshold=0.0, extent=((0, 0, 0), (1, 1, 1)))
    assert_survive(path, [several_channels(), single, several_channels(), several_channels("")])


def test_channels_come_together_after_openvdb_has_reordered_them(path, tmp_path):
    names = ["vector é", "float32 é", "float16 é"]
    grids = [several_channels(name)[names] for name in ("one", "two")]
    sf.voxels.write(tmp_path / "ours.vdb", grids)
    oracle.ask("copy", path, str(tmp_path / "ours.vdb"))
    for got, expected in zip(sf.voxels.read(path), grids, strict=True):
        assert_same(got, expected)


@pytest.mark.parametrize("change", ["dropped", "masks", "tiles", "transform"])
def test_channels_that_no_longer_agree_stay_apart(path, change):
    first, *others = parts.split(several_channels(), 0)
    on = first.topology
    changed = {
        "dropped": [],
        "masks": [replace(first, topology=replace(on, masks=~on.masks))],
        "tiles": [replace(first, topology=replace(on, tile_active=~on.tile_active))],
        "transform": [replace(first, transform=Transform.scaling(2))],
    }[change]
    with path.open("wb") as file:
        vdb.write(file, changed + others, "none")
    got = sf.voxels.read(path)
    assert [(grid.name, list(grid.channels)) for grid in got] == [(part.name, [part.name]) for part in changed + others]


def test_a_channel_that_another_program_renamed_keeps_its_new_name(path):
    first, second = parts.split(several_channels()[["vector é", "int32 é"]], 0)
    with path.open("wb") as file:
        vdb.write(file, [replace(first, name="Cd"), second], "none")
    assert [(grid.name, list(grid.channels)) for grid in sf.voxels.read(path)] == [("scan", ["Cd", "int32 é"])]


def test_a_half_channel_that_was_given_finer_values_keeps_them(path):
    (part,) = parts.split(samples.grid("float16"), 0)
    finer = samples.channel(part.topology)
    finer.leaves[-1, 0, 0, 0] = 0.1
    with path.open("wb") as file:
        vdb.write(file, [replace(part, channels={"v": finer})], "none")
    np.testing.assert_array_equal(sf.voxels.read(path)[0].channel().leaves, finer.leaves, strict=True)


def test_a_later_version_of_our_metadata_is_ignored_with_a_warning(path):
    with path.open("wb") as file:
        vdb.write(file, [samples.grid(metadata={"surefoot_version": 2, "surefoot_channel": "x"})], "none")
    with pytest.warns(UserWarning, match="version 2"):
        assert list(sf.voxels.read(path)[0].channels) == ["float32"]


@pytest.mark.parametrize(
    ("name", "grids", "compression", "message"),
    [
        ("a.npy", [samples.grid()], None, r"end it in one of \.vdb, \.nvdb"),
        ("a.vdb", [samples.grid()], "lzma", "compression is 'lzma'"),
        ("a.vdb", [], None, "grids is empty"),
        ("a.vdb", np.zeros((2, 2, 2)), None, "of type ndarray, not a Grid"),
    ],
)
def test_bad_arguments_leave_no_file(tmp_path, name, grids, compression, message):
    with pytest.raises(sf.InputError, match=message):
        sf.voxels.write(tmp_path / name, grids, compression=compression)
    assert not list(tmp_path.iterdir())
