"""Other programs' files, in forms that we do not write; and damaged ones."""

import struct
import tracemalloc
import warnings
import zlib

import imagecodecs
import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime import host
from surefoot.voxels import cells, vdb
from tests.voxels import openvdb_oracle as oracle
from tests.voxels import vdb_samples as samples
from tests.voxels.vdb_samples import archive, entry, read, tree  # noqa: F401

# ruff: noqa: F811

VALUES = np.array([1, 2, 3, -4, 5], "<f4")
PLACES = np.array([[0, 0, 3], [7, 7, 15], [0, 0, 0], [0, 0, 1], [0, 0, 2]])  # of these values in a `tree`
VECTORS = np.multiply.outer(VALUES, (1, 2, -1))
PLAIN = entry(tree(VALUES))
POINTS = entry(b"private", "ptdataidx32_5_4_3", name="dust")


def assert_holds(grid, expected):
    values, active = oracle.probed(grid, PLACES)
    np.testing.assert_array_equal(values, expected, strict=True)
    assert (active.tolist(), grid.active_count) == ([False, True, True, True, True], 515)


def test_files_that_openvdb_writes(tmp_path):
    oracle.ask("samples", tmp_path / "theirs.vdb")
    grids = {grid.name: grid for grid in sf.voxels.read(tmp_path / "theirs.vdb")}
    oracle.assert_agrees(tmp_path / "theirs.vdb", list(grids.values()))
    fog = grids["fog"]
    assert sorted(zip(fog.topology.tile_levels, fog.topology.tile_active, strict=True)) == [*np.ndindex(3, 2)]
    assert fog.metadata == {"note": "café", "frame": 12, "time": 0.1, "wind": (1.5, 2, 3), "final": True}
    assert np.shares_memory(grids["instance"].channel().leaves, fog.channel().leaves)
    assert [grids[name].channel().dtype for name in ("half", "half vectors", "bool")] == ["f4", "f4", "i4"]
    assert [list(grids[name].channels) for name in ("sphère", "")] == [["sphère"], ["value"]]


def test_a_frustum_is_refused_by_name(tmp_path):
    oracle.ask("frustum", tmp_path / "theirs.vdb")
    with pytest.raises(sf.InputError, match=r"grid 'view' .* 'NonlinearFrustumMap'"):
        sf.voxels.read(tmp_path / "theirs.vdb")


@pytest.mark.parametrize(("version", "offsets"), [(222, True), (223, False), (224, False), (225, True)])
def test_every_compression_in_files_and_streams(read, tmp_path, version, offsets):
    forms = [(flags, suffix) for flags in (0, 1, 2, 3, 4, 6) for suffix in ("", "_HalfFloat")]
    entries = [
        entry(tree(VALUES, half=bool(suffix), flags=flags), f"float_5_4_3{suffix}", name=f"g{at}", flags=flags)
        for at, (flags, suffix) in enumerate(forms)
    ]
    grids = read(archive(*entries, version=version, offsets=offsets))
    assert len(grids) == len(forms)
    for grid in grids:
        assert_holds(grid, VALUES)
    if version < 225:
        oracle.assert_agrees(tmp_path / "given.bin", grids)


@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize(
    ("type_name", "values", "dtype"),
    [
        ("double", VALUES.astype("<f8") / 3, "f4"),
        ("half", VALUES.astype("<f2"), "f2"),
        ("int32", VALUES.astype("<i4") * 100_001, "i4"),
        ("int64", VALUES.astype("<i8") * 400_000_001, "i4"),
        ("vec3d", VECTORS / 3, "f4"),
        ("vec3i", VECTORS.astype("<i4"), "f4"),
    ],
)
def test_value_types(read, type_name, values, dtype, half):
    halved = half and values.dtype == "f8"  # Other types take no notice of the flag.
    values = values.astype("f2").astype("f8") if halved else values
    body = tree(values, half=halved, flags=3)
    (grid,) = read(archive(entry(body, f"{type_name}_5_4_3{'_HalfFloat' * half}", flags=3)))
    assert_holds(grid, values.astype(dtype))


def test_a_mask_is_one_where_it_is_active(read):
    values = np.array([0, 1, 1, 1, 1], bool)
    assert_holds(read(archive(entry(tree(values, leaf=bytes(12)), "mask_5_4_3")))[0], values.astype(np.int32))


@pytest.mark.parametrize("place", [0, 1, 4])
@pytest.mark.parametrize(
    ("type_name", "values", "large"),
    [("int64", VALUES.astype("<i8"), 2**31), ("vec3i", VECTORS.astype("<i4"), 2**24 + 1), ("double", VALUES, 1e300)],
)
def test_values_that_would_be_lost_are_refused_by_name(read, type_name, values, large, place):
    values = values.astype("<f8" if type_name == "double" else values.dtype)
    values[place] = large
    with pytest.raises(sf.InputError, match=r"grid 'ids' holds .* cannot hold"):
        read(archive(entry(tree(values), f"{type_name}_5_4_3", name="ids")))


def test_maps_that_we_do_not_write(read):
    turn = [[0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    instance = entry(b"", name="turned", parent="g", map_name="UnitaryMap", numbers=turn)
    grids = read(archive(entry(tree(VALUES), numbers=(1, 2, 3)), instance, offsets=False))
    assert [grid.transform.to_world([1, 0, 0]).tolist() for grid in grids] == [[2, 2, 3], [0, 1, 0]]
    assert_holds(grids[1], VALUES)


def test_nodes_in_any_order(read):
    origins = [(4096, 0, 0), (0, 0, 0), (-cells.LIMIT, 0, cells.LIMIT - 4096)]
    (grid,) = read(archive(entry(tree(VALUES, origins=origins))))
    assert grid.topology.origins.tolist() == list(map(list, sorted(origins)))


@pytest.mark.parametrize(("entries", "offsets"), [((POINTS, PLAIN), True), ((PLAIN, POINTS), False)])
def test_point_data_is_skipped_with_a_warning(read, entries, offsets):
    with pytest.warns(UserWarning, match=r"skipped: 'dust' \(point data") as caught:
        (grid,) = read(archive(*entries, offsets=offsets))
    assert caught[0].filename == samples.__file__  # the caller
    assert_holds(grid, VALUES)
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match="dust"):
        read(archive(*entries, offsets=offsets))


def leaf_chunk(packed, flags, length=None):
    leaf = b"\0" + struct.pack("<q", len(packed) if length is None else length) + packed
    return archive(entry(tree(VALUES, flags=flags, leaf=leaf), flags=flags))


def root_claims(tiles, children):
    return archive(entry(struct.pack("<IfII", 1, 0, tiles, children) + bytes(100)))


MOST = 2**32 - 1
REFUSED = {
    "not VDB": (b"\x89PNG\r\n\x1a\n", "neither OpenVDB nor NanoVDB"),
    "old": (archive(PLAIN, version=221), "format 221"),
    "new": (archive(PLAIN, version=226), "format 226"),
    "no grid": (archive(), "holds no grid"),
    "points in a stream": (archive(POINTS, PLAIN, offsets=False), "'dust' .* cannot be skipped"),
    "pairs": (archive(entry(b"", "vec2s_5_4_3", name="uv")), "holds only 'uv' .*vec2s"),
    "too far": (archive(entry(tree(VALUES, origins=[(0, cells.LIMIT, 0)]))), "indices run from"),
    "far too far": (archive(entry(tree(VALUES, origins=[(0, 0, 2**31 - 4096)]))), "indices run from"),
    "off the lattice": (archive(entry(tree(VALUES, origins=[(8, 0, 0)]))), "damaged.*no multiple"),
    "twice": (archive(entry(tree(VALUES, origins=[(0, 0, 0)] * 2))), "damaged.*same place"),
    "orphan": (archive(entry(b"", parent="lost")), "damaged.*'lost'"),
    "mode": (archive(entry(tree(VALUES, leaf=b"\7" + bytes(12)))), "damaged.*mode"),
    "flat": (archive(entry(b"", map_name="ScaleMap", numbers=[0] * 15)), "sides"),
    "tiles": (root_claims(MOST, 0), "damaged"),
    "children": (root_claims(0, MOST), "damaged"),
    "grids": (archive()[:-4] + struct.pack("<I", MOST), "damaged"),
    "text": (archive(PLAIN)[:65] + struct.pack("<I", MOST) + bytes(99), "damaged"),
    "long chunk": (leaf_chunk(bytes(12), 3, 2**40), "damaged.*length"),
    "long raw chunk": (leaf_chunk(bytes(12), 3, -(2**40)), "damaged.*length"),
    "ZIP holds more": (leaf_chunk(zlib.compress(bytes(10**6)), 3), "damaged"),
    "ZIP holds less": (leaf_chunk(zlib.compress(bytes(8)), 3), "damaged"),
    "Blosc holds more": (leaf_chunk(imagecodecs.blosc_encode(bytes(10**4)), 6), "damaged.*12 bytes"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_name_the_cause_and_allocate_little(read, case):
    content, message = REFUSED[case]
    read(archive(PLAIN))  # imports
    tracemalloc.start()
    try:
        with pytest.raises(sf.InputError, match=message):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_grid_that_cannot_fit_is_refused(read, monkeypatch):
    monkeypatch.setattr(host, "free_bytes", lambda enough=0: 2000)
    with pytest.raises(sf.OutOfMemoryError, match=r"given\.bin: a grid needs .* of memory, and .* are free"):
        read(archive(PLAIN))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("compression", vdb.COMPRESSIONS)
@pytest.mark.parametrize("kinds", [("float32", "int32"), ("float16", "vector")])
def test_fuzzing(read, tmp_path, request, compression, kinds):
    on = samples.topology([(0, 0, 8 * z) for z in range(12)], [((8, 0, 0), 0, True), ((-4096, 0, 0), 2, False)])
    channels = {kind: samples.channel(on, kind) for kind in kinds}
    grid = sf.voxels.Grid(on, channels, samples.TURNED, threshold=1.0, extent=((0, 0, 0), (9, 9, 9)))
    sf.voxels.write(tmp_path / "whole.vdb", grid, compression=compression)
    whole = np.fromfile(tmp_path / "whole.vdb", np.uint8)
    random, rounds = np.random.default_rng(5), 5000 if request.config.getoption("--exhaustive") else 150
    for length in [len(whole) - 1, *random.integers(len(whole), size=rounds // 3)]:
        with pytest.raises(sf.InputError):
            read(whole[:length].tobytes())
    filled = np.flatnonzero(np.convolve(whole, np.ones(8), "same"))  # Much of a small file is empty masks.
    refused = 0
    for _ in range(rounds):
        mutant = whole.copy()
        for at in random.choice(filled[: random.choice([1000, len(filled)])], random.integers(1, 4)):
            mutant[at : at + random.choice([1, 4])] = random.choice([0, 1, 127, 128, 255, random.integers(256)])
        try:
            grids = read(mutant.tobytes())
        except sf.InputError:
            refused += 1
        else:
            assert all((np.diff(each.topology.keys) > 0).all() for each in grids)
    assert 0 < refused < rounds
