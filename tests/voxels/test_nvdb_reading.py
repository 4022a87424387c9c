"""Files from other programs, and damaged ones."""

import struct
import tracemalloc
import zlib

import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime import host
from surefoot.voxels import cells
from tests.voxels import vdb_samples
from tests.voxels.nvdb_samples import FLOATS, buffer, patched, segment
from tests.voxels.openvdb_oracle import probed
from tests.voxels.test_vdb_data import active_values
from tests.voxels.vdb_samples import read  # noqa: F401

# ruff: noqa: F811

PLAIN = buffer()
LOWER, UPPER, ROOT = 736 + 2144, 736 + 2144 + 33856, 736 + 2144 + 33856 + 270400  # where they start in PLAIN
TILES = np.array([(120, 120, 120), (3968, 3968, 3968), (0, 0, 4096)])


@pytest.mark.parametrize(
    ("name", "counts", "bounds", "figures", "background", "voxel_size"),
    [
        ("rocks", (308828, 1493), ((-96, -5, -78), (97, 57, 78)), (-0.59999627, 0.59999907, 10056.818604), 0.6, 0.2),
        ("torus", (3001, 24), ((-10, -5, -10), (10, 5, 10)), (-0.23955235, 0.29967737, 370.787711), 0.3, 0.1),
    ],
)
def test_public_level_sets(data, name, counts, bounds, figures, background, voxel_size):
    (grid,) = sf.voxels.read(data / "voxels" / f"{name}.nvdb")
    assert (grid.name, grid.kind, list(grid.channels)) == ("surface", "level_set", ["surface"])
    assert (grid.active_count, grid.leaf_count, grid.bounds) == (*counts, bounds)
    values = active_values(grid).astype(np.float64)
    assert (round(values.min(), 8), round(values.max(), 8), round(values.sum(), 6)) == figures
    assert grid.background == np.float32(background)
    np.testing.assert_allclose(grid.transform.voxel_size, np.float32(voxel_size), rtol=1e-15)


def test_public_vectors(data):
    (grid,) = sf.voxels.read(data / "voxels" / "test_vec_grid.nvdb")
    assert (grid.name, list(grid.channels), grid.active_count, grid.leaf_count) == ("", ["value"], 9261, 64)
    assert (grid.bounds, grid.transform.voxel_size.tolist()) == (((-10,) * 3, (10,) * 3), [0.25] * 3)
    values = active_values(grid).astype(np.float64)
    assert (values.min(axis=0).tolist(), values.max(axis=0).tolist()) == ([-60, -150, -240], [60, 150, 240])
    np.testing.assert_array_equal(grid.background, np.float32([10.8, -4.13, 10.26]))
    assert probed(grid, np.array([[1, 2, 3]]))[0].tolist() == [[14, 32, 50]]


def test_public_rotation(data):
    """As Warp has it. By way of OpenVDB 10.0.1's converter, which transposes the matrix, it turns the other way."""
    path = data / "voxels" / "torus.nvdb"
    transform = sf.voxels.read(path)[0].transform
    points = transform.to_world(10 * np.eye(4, 3, -1))
    np.testing.assert_allclose(points, [(1, 2, 3), (2, 2, 3), (1, 2, 2), (1, 3, 3)], atol=1e-7)
    stated_box = np.frombuffer(path.read_bytes(), "<f8", 6, 56).reshape(2, 3)
    np.testing.assert_allclose(np.sort(transform.to_world([(-10, -5, -10), (11, 6, 11)]), axis=0), stated_box)


def assert_holds(grid, values, dtype):
    """What `buffer` makes of these values."""
    expected = np.asarray(values).astype(dtype)
    assert (grid.channel().dtype, grid.leaf_count, grid.active_count) == (dtype, 1, 3 + 8**3 + 128**3 + 4096**3)
    np.testing.assert_array_equal(grid.background, expected[0])
    np.testing.assert_array_equal(probed(grid, TILES)[0], expected[1:4])
    np.testing.assert_array_equal(grid.channel().leaves.reshape(expected[4:].shape), expected[4:])


@pytest.mark.parametrize(
    ("code", "stored", "item", "dtype"),
    [
        (1, "<f4", (), "f4"),
        (2, "<f8", (), "f4"),
        (3, "<i2", (), "i4"),
        (4, "<i4", (), "i4"),
        (5, "<i8", (), "i4"),
        (6, "<f4", (3,), "f4"),
        (7, "<f8", (3,), "f4"),
        (9, "<f2", (), "f2"),
        (10, "<u4", (), "i4"),
        (26, "u1", (), "i4"),
    ],
)
def test_plain_types(read, code, stored, item, dtype):
    values = np.random.default_rng(0).uniform(0 if "u" in stored else -255, 255, (516, *item)).astype(stored)
    assert_holds(read(segment(buffer(code, values)))[0], values, dtype)


def test_bool_and_mask(read):
    bits, tiles = np.arange(512) % 3 == 1, np.uint8([0, 1, 0, 1])
    leaf = np.packbits(bits, bitorder="little").tobytes() + bytes(16)
    flags, mask = read(segment(buffer(11, tiles, leaf=leaf), buffer(8, tiles, leaf=bytes(16), kind=6)))
    assert_holds(flags, [*tiles, *bits], "i4")
    assert_holds(mask, [0, 1, 1, 1, *(np.arange(512) < 3)], "i4")


@pytest.mark.parametrize(("code", "power"), [(13, 2), (14, 3), (15, 4), *((16, power) for power in range(5))])
def test_quantised_types(read, code, power):
    codes = np.random.default_rng(0).integers(0, 2**2**power, 512)
    number = sum(value << (at << power) for at, value in enumerate(codes.tolist()))
    leaf = struct.pack("<2f8x", -3, 0.25) + number.to_bytes(64 << power, "little")
    (grid,) = read(segment(buffer(code, leaf=leaf, flags=power << 5 if code == 16 else 0)))
    assert_holds(grid, [*FLOATS[:4], *codes / 4 - 3], "f4")


@pytest.mark.parametrize(("code", "stored", "value"), [(5, "<i8", 2**31), (10, "<u4", 2**31), (2, "<f8", 1e39)])
@pytest.mark.parametrize("at", [0, 1, 3, 100])
def test_values_that_would_be_lost(read, code, stored, value, at):
    values = FLOATS.astype(stored)
    values[at] = value
    with pytest.raises(sf.InputError, match=r"grid 'g' holds .* cannot hold"):
        read(segment(buffer(code, values)))


def test_segments_of_all_codecs(read):
    a, b, c, d = (buffer(name=name, magic=b"1", minor=8) for name in (b"a", b"b", "é".encode(), b"a"))
    grids = read(segment(a, b, codec=1, magic=b"2") + segment(c, codec=2) + segment(d))
    assert [grid.name for grid in grids] == ["a", "b", "é", "a"]
    for grid in grids:
        assert_holds(grid, FLOATS, "f4")


@pytest.mark.parametrize("magic", [b"0", b"1"])
def test_bare_buffers(read, magic):
    first, second = (patched(buffer(magic=magic), 24, "<2I", number, 2) for number in range(2))
    assert_holds(read(first + second)[1], FLOATS, "f4")
    with pytest.raises(sf.InputError, match="cut short"):
        read(first)


@pytest.mark.parametrize("codec", range(3))
def test_other_grids_are_named(read, codec):
    others = buffer(10, name=b"dust", kind=5), buffer(20, name=b"ids", kind=8), buffer(17, name=b"rgba")
    with pytest.warns(UserWarning, match=r"'dust' \(point data\), 'ids' \(index grid\), 'rgba' \(Vec4f\)"):
        assert [grid.name for grid in read(segment(*others, PLAIN, codec=codec))] == ["g"]
    with pytest.raises(sf.InputError, match=r"only 'dust' \(point data\)"):
        read(segment(others[0], codec=codec))


def test_index_range(read):
    assert read(buffer(x=-cells.LIMIT))[0].bounds[0] == (-cells.LIMIT, 0, 0)
    for x in cells.LIMIT, -cells.LIMIT - 4096:
        with pytest.raises(sf.InputError, match="indices run from"):
            read(buffer(x=x))


@pytest.mark.parametrize("major", [31, 33])
def test_other_major_versions(read, major):
    with pytest.raises(sf.InputError, match=f"version {major}, not 32"):
        read(segment(PLAIN, major=major))


def test_checksums_by_blocks(read):
    data = buffer(minor=7)
    blocks = [data[at : at + 4096] for at in range(736, len(data), 4096)]
    sums = np.array([*map(zlib.crc32, blocks[:-2]), zlib.crc32(b"".join(blocks[-2:]))], "<u4")
    data = patched(data, 8, "<2I", zlib.crc32(data[16:736]), zlib.crc32(sums))
    assert_holds(read(data)[0], FLOATS, "f4")
    for at in 100, 1000, len(data) - 1:
        with pytest.raises(sf.InputError, match="checksum of grid 'g'"):
            read(patched(data, at, "B", 99))


DAMAGE = {
    "size in the entry": patched(segment(PLAIN), 16, "<Q", 2**40),
    "size of a zlib stream": patched(segment(PLAIN, codec=1), 16, "<Q", 2**20),
    "absurd size of a zlib stream": patched(segment(PLAIN, codec=1), 16, "<Q", 2**40),
    "size of a Blosc chunk": patched(patched(segment(PLAIN, codec=2), 16, "<Q", 2**30), 206, "<I", 2**30),
    "endless zlib stream": patched(segment(PLAIN, codec=1), 194, "<Q", len(zlib.compress(PLAIN)) - 2)[:-2],
    "zlib bomb": patched(segment(PLAIN + bytes(2**25), codec=1), 16, "<Q", len(PLAIN)),
    "length of a chunk": patched(segment(PLAIN, codec=1), 194, "<Q", 2**63),
    "length of a name": patched(segment(PLAIN), 152, "<I", 2**31),
    "count of grids": patched(segment(PLAIN), 12, "<H", 2**16 - 1),
    "codec": patched(segment(PLAIN, magic=b"2"), 14, "<H", 3),
    "type in the entry": patched(segment(PLAIN), 48, "<I", 4),
    "bytes after the end": segment(PLAIN) + bytes(40),
    "size of 0": patched(PLAIN, 32, "<Q", 0),
    "missing long name": patched(PLAIN, 20, "<I", 1),
    "count of blind data": patched(PLAIN, 648, "<I", 2**31),
    "offset of the root": patched(PLAIN, 696, "<q", -(2**63)),
    "count of root tiles": patched(PLAIN, ROOT + 24, "<I", 2**31),
    "offset of a child": patched(PLAIN, ROOT + 72, "<q", 2**63 - 32),
    "misaligned child": patched(PLAIN, LOWER + 1088, "<q", -2140),
    "tile on a child": patched(PLAIN, ROOT + 96, "<Q", 0),
    "lost child": patched(PLAIN, UPPER + 32 + 4096, "B", 0),
    "leaf elsewhere": patched(PLAIN, 736, "<i", 8),
    "leaf used twice": buffer(slots=(0, 1)),
    "leaf used all over": buffer(slots=range(4095)),
    "width of a leaf": buffer(16, flags=7 << 5),
}


@pytest.mark.parametrize("what", DAMAGE)
def test_damage_is_refused_in_little_memory(read, what):
    read(segment(PLAIN, codec=2))  # Imports take memory too.
    tracemalloc.start()
    try:
        with pytest.raises(sf.InputError, match="damaged") as caught:
            read(DAMAGE[what])
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()
    assert caught.value.__cause__ is None  # One of our checks found it, and no accident.


def test_too_large_for_memory(read, monkeypatch):
    monkeypatch.setattr(host, "free_bytes", lambda enough=0: 100_000)
    with pytest.raises(sf.OutOfMemoryError):
        read(segment(PLAIN, codec=1))


@pytest.mark.filterwarnings("ignore:only volumes", "ignore:grid .* metadata in version")
@pytest.mark.parametrize("compression", ["none", "zip", "blosc"])
def test_fuzzing(read, tmp_path, compression):
    on = vdb_samples.topology([(0, 0, 0), (8, 0, 0)], [((16, 0, 0), 0, True), ((-4096, 0, 0), 2, True)])
    grid = vdb_samples.grid(on=on, name="n" * 300)
    sf.voxels.write(tmp_path / "b.nvdb", grid, compression=compression)
    whole = (tmp_path / "b.nvdb").read_bytes()
    if compression == "none":  # Without its checksum, damage to the header goes further.
        whole = patched(whole, whole.index(b"NanoVDB", 1) + 8, "<q", -1)
    # Nodes' tables are mostly the same two words over and over.
    words = np.frombuffer(whole, "V8", len(whole) // 8)
    places = np.flatnonzero(np.repeat(words[1:] != words[:-1], 8))
    random, refused = np.random.default_rng(0), 0
    for end in random.choice(places[1:], 40):
        with pytest.raises(sf.InputError):
            read(whole[:end])
    for _ in range(300):
        data = np.frombuffer(whole, np.uint8).copy()
        data[random.choice(places, 3)] = random.choice([0, 1, 32, 127, 128, 255, random.integers(256)], 3)
        try:
            (found,) = read(data.tobytes())
        except sf.InputError:
            refused += 1
        else:
            assert found.leaf_count == 2
            if compression == "zip":
                vdb_samples.assert_same(found, grid)
    assert refused > 30
