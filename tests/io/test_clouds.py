"""Point clouds as PLY and PCD, and what all formats share."""

import struct

import imagecodecs
import numpy as np
import pytest

import surefoot as sf
from surefoot.io import read_cloud

RANDOM = np.random.default_rng(5)
POINTS = RANDOM.integers(-4000, 4000, (40, 3)).astype(np.float32) / 64
SHADES = RANDOM.integers(0, 256, (40, 3)).astype(np.uint8)
NORMALS = np.float32([[0, 0.6, -0.8], [1, 0, 0]] * 20)
PACKED = SHADES.astype(np.uint32) @ np.uint32([65536, 256, 1])
XYZ = list(zip("xyz", POINTS.T, strict=True))
RGB = list(zip(("red", "green", "blue"), SHADES.T, strict=True))
PLY_FORMS = "ascii", "binary_little_endian", "binary_big_endian"
PCD_FORMS = "ascii", "binary", "binary_compressed"
FACES = [("vertex_indices", [np.arange(3 + index % 2, dtype=np.int32) for index in range(5)])]


def ply(form, elements, newline="\n"):
    """`elements` maps names to (name, values); a Python list of arrays is a list property."""
    head, body = ["ply", f"format {form} 1.0", "comment end_header comes later"], b""
    for name, fields in elements.items():
        head.append(f"element {name} {len(fields[0][1])}")
        head += [f"property {'list ushort ' * isinstance(each, list)}{each[0].dtype} {key}" for key, each in fields]
        for row in zip(*(each for _, each in fields), strict=True):
            numbers = [each for cell in row for each in ([np.uint16(len(cell)), *cell] if cell.ndim else [cell])]
            if form == "ascii":
                body += (" ".join(repr(each.item()) for each in numbers) + " " + newline).encode()
            else:
                body += b"".join(each.tobytes()[:: -1 if "big" in form else 1] for each in numbers)
    return newline.join([*head, "end_header", ""]).encode() + body


def pcd(form, fields, height=1):
    fields = [(name, values.reshape(len(values), -1)) for name, values in fields]
    named, count = [values for name, values in fields if name != "_"], len(fields[0][1])
    head = (
        f"# .PCD v0.7\nVERSION 0.7\nFIELDS {' '.join(name for name, _ in fields)}\n"
        f"SIZE {' '.join(str(values.itemsize) for _, values in fields)}\n"
        f"TYPE {' '.join(values.dtype.kind.upper() for _, values in fields)}\n"
        f"COUNT {' '.join(str(values.shape[1]) for _, values in fields)}\n"
        f"WIDTH {count // height}\nHEIGHT {height}\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {count}\nDATA {form}\n"
    ).encode()
    if form == "ascii":
        rows = ([repr(each) for values in named for each in values[row].tolist()] for row in range(count))
        return head + "".join(" ".join(row) + "\n" for row in rows).encode()
    if form == "binary":
        return head + b"".join(values[row].tobytes() for row in range(count) for _, values in fields) + bytes(10)
    plain = b"".join(values.tobytes() for values in named)
    packed = imagecodecs.lzf_encode(plain)
    return head + struct.pack("<II", len(packed), len(plain)) + packed


@pytest.fixture
def read(tmp_path):
    def from_content(content, name="cloud"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_cloud(tmp_path / name)

    return from_content


def assert_cloud(cloud, points, **attributes):
    np.testing.assert_array_equal(cloud.points, points)
    assert list(cloud.attributes) == list(attributes)
    for name, expected in attributes.items():
        np.testing.assert_array_equal(cloud.attributes[name], expected)
    for values in (cloud.points, *cloud.attributes.values()):
        assert values.dtype.isnative and values.flags.c_contiguous and values.flags.writeable


COLOUR = SHADES / np.float32(255)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("form", PLY_FORMS)
def test_ply_among_other_elements(read, form, newline):
    normals = list(zip(("nx", "ny", "nz"), NORMALS.T, strict=True))
    views = ("views", [np.arange(index % 3, dtype=np.int16) for index in range(1, 41)])
    vertex = [*RGB, XYZ[0], views, *XYZ[1:], *normals, ("weights", views[1]), ("Label", np.arange(40, dtype=np.int16))]
    elements = {"camera": [("focal", np.ones(2))], "face": FACES, "vertex": vertex, "edge": FACES}
    cloud = read(ply(form, elements, newline))
    assert_cloud(cloud, POINTS, colour=COLOUR, normal=NORMALS, Label=np.arange(40))
    assert cloud.points.dtype == (np.float64 if form == "ascii" else np.float32)
    assert cloud.attributes["Label"].dtype == np.int16


@pytest.mark.parametrize("form", PLY_FORMS)
def test_ply_keeps_doubles(read, form):
    far = POINTS + np.array([500_000.001, 5_000_000.002, 0])
    assert_cloud(read(ply(form, {"vertex": list(zip("xyz", far.T, strict=True)), "face": FACES})), far)


@pytest.mark.parametrize("shades", [SHADES.astype(np.int32), SHADES * np.uint16(257), COLOUR, SHADES.astype(float)])
def test_colours_of_any_type_become_fractions(read, shades):
    fields = list(zip(("diffuse_red", "diffuse_green", "diffuse_blue"), shades.T, strict=True))
    assert_cloud(read(ply(PLY_FORMS[1], {"vertex": XYZ + fields})), POINTS, colour=COLOUR)


@pytest.mark.parametrize("form", PLY_FORMS)
def test_dark_bytes_stay_dark(read, form):
    cloud = read(ply(form, {"vertex": XYZ + [(name, values % 2) for name, values in RGB]}))
    assert_cloud(cloud, POINTS, colour=SHADES % 2 / np.float32(255))


@pytest.mark.parametrize("packed", [PACKED, PACKED.view(np.float32), PACKED.view(np.int32)], ids=["U", "F", "I"])
@pytest.mark.parametrize("form", PCD_FORMS)
def test_pcd(read, form, packed):
    points = POINTS.copy()
    points[::3] = np.nan
    padding, pair = ("_", np.full((40, 4), 7, np.uint8)), np.arange(80, dtype=np.int8).reshape(40, 2)
    normals = zip(("normal_x", "normal_y", "normal_z"), NORMALS.T, strict=True)
    fields = [*zip("xyz", points.T, strict=True), padding, ("rgb", packed), *normals, padding]
    cloud = read(pcd(form, [*fields, ("pair", pair), ("flow", POINTS.astype(float))], height=5))
    assert_cloud(cloud, points, colour=COLOUR, normal=NORMALS, pair_0=pair[:, 0], pair_1=pair[:, 1], flow=POINTS)
    assert cloud.points.dtype == (np.float64 if form == "ascii" else np.float32)


@pytest.mark.parametrize("form", PCD_FORMS)
def test_pcd_with_alpha(read, form):
    cloud = read(pcd(form, [*XYZ, ("rgba", PACKED | np.uint32(255 << 24))]))
    assert_cloud(cloud, POINTS, colour=COLOUR, alpha=np.ones(40))


def test_pcd_text_that_calls_an_integer_colour_a_float(read):
    content = pcd("ascii", [*XYZ, ("rgb", PACKED | np.uint32(255 << 24))]).replace(b"F F F U", b"F F F F")
    assert_cloud(read(content), POINTS, colour=COLOUR)


def test_pcd_text_that_lost_a_colour(read):
    cloud = read("FIELDS x y z rgb\nWIDTH 2\nDATA ascii\n1 2 3 nan\n4 5 6 9.1476764e-41\n", "old.pcd")
    assert_cloud(cloud, [[1, 2, 3], [4, 5, 6]], colour=[[np.nan] * 3, [0, 1, 0]])


@pytest.mark.parametrize("form", PLY_FORMS + PCD_FORMS[1:])
def test_no_points(read, form):
    content = f"ply\nformat {form} 1.0\nelement vertex 0\n" + "".join(f"property float {axis}\n" for axis in "xyz")
    content = content + "end_header\n" if form in PLY_FORMS else f"VERSION .7\nFIELDS x y z\nPOINTS 0\nDATA {form}\n"
    assert_cloud(read(content), np.empty((0, 3)))


def test_npy(tmp_path):
    np.save(tmp_path / "points.npy", np.asfortranarray(POINTS.astype(">f4")))
    assert_cloud(read_cloud(tmp_path / "points.npy"), POINTS)
    np.save(tmp_path / "points.npy", POINTS.T)
    with pytest.raises(sf.InputError, match=r"shape \(3, 40\)"):
        read_cloud(tmp_path / "points.npy")


def test_the_published_cloud(data):
    points, attributes = read_cloud(data / "voxels" / "min_cut_segmentation_tutorial.pcd")
    assert (points.shape, points.dtype, attributes) == ((9311, 3), np.float64, {})
    assert len(np.unique(points, axis=0)) == 9301
    assert (points.min(0).tolist(), points.max(0).tolist()) == ([64.799, -22.189, -0.1], [72.799, -14.929, 1.68])
    assert points.mean(0) == pytest.approx([69.142048, -19.377019, 0.669350], abs=5e-7)
    for shift, counts in (0, [3686, 1279, 347]), (0.5, [3773, 1270, 344]):
        assert [len(np.unique(np.floor(points / size + shift), axis=0)) for size in (0.125, 0.25, 0.5)] == counts


SAMPLES = {f"{form}.ply": ply(form, {"face": FACES, "vertex": XYZ + RGB}) for form in PLY_FORMS}
SAMPLES |= {f"{form}.pcd": pcd(form, [*XYZ, ("rgb", PACKED)]) for form in PCD_FORMS}


@pytest.mark.parametrize(
    "count", [b"39", b"41", b"999999999999999999", b"-1", b"9" * 5000], ids=lambda count: count[:20]
)
@pytest.mark.parametrize("name", SAMPLES)
def test_a_wrong_count(read, name, count):
    with pytest.raises(sf.InputError, match="damaged"):
        read(SAMPLES[name].replace(b"vertex 40", b"vertex " + count).replace(b"POINTS 40", b"POINTS " + count), name)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("ascii.ply", b"face 5", b"face 99999999999999", "promises 40 points, and it holds 0"),
        ("binary_big_endian.ply", b"face 5", b"face 99999999999999", "within the element 'face'"),
        ("binary_big_endian.ply", b"list ushort", b"list uint64", "within the element 'face'"),
        ("binary_big_endian.ply", b"list ushort", b"list float", "counts a list in float"),
        ("ascii.ply", b"float32 y", b"float32 x", "names 'x' twice"),
        ("ascii.ply", b"float32 y", b"float32 w", "not x, y and z"),
        ("ascii.ply", b"float32 y", b"quad y", "line 8 is 'property quad y'"),
        ("ascii.ply", b"element vertex", b"element point", "no element 'vertex'"),
        ("ascii.ply", b"\nend_header", b"", "no line 'end_header'"),
        ("ascii.ply", b"property uint8 blue\n", b"", "line 18 has 6 columns, not 5"),
        ("binary.pcd", b"COUNT 1 1 1 1", b"COUNT 1 1 1 2000000000", "over the limit of 4,096"),
        ("binary.pcd", b"SIZE 4 4 4 4", b"SIZE 4 4 4", "for each of its 4 FIELDS"),
        ("binary.pcd", b"SIZE 4 4 4 4", b"SIZE 4 4 4 3", "'U3'"),
        ("binary.pcd", b"DATA binary", b"DATA zipped", "'zipped'"),
    ],
)
def test_a_wrong_header(read, name, old, new, cause):
    with pytest.raises(sf.InputError, match=cause):
        read(SAMPLES[name].replace(old, new), name)


def test_few_bytes_cannot_claim_gigabytes(read):
    head = b"VERSION .7\nFIELDS x y z\nPOINTS 300000000\nDATA binary_compressed\n"
    with pytest.raises(sf.InputError, match="9 compressed bytes do not hold 300,000,000 points"):
        read(head + struct.pack("<II", 9, 12 * 300_000_000) + bytes(9))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_cut_short(read, name):
    whole = SAMPLES[name].rstrip(b"\0")
    for size in range(1, len(whole) - 12, 17):
        with pytest.raises(sf.InputError):
            read(whole[:size], name)


@pytest.mark.parametrize("name", [*SAMPLES, "text.csv"])
def test_fuzz(read, name):
    whole = SAMPLES.get(name, b"Scan\n//X,Y,Z,R,G,B\n20\n" + b'1.5,"2",-3e2,255,0,7\n' * 20)
    random, refused = np.random.default_rng(1), 0
    for _ in range(200):
        content = bytearray(whole)
        for at in random.integers(0, random.choice([250, len(whole) - 8]), random.integers(1, 4)):
            content[at : at + random.integers(3)] = [random.choice([random.integers(256), *b'0919 \n,."-'])]
        try:
            points, attributes = read(content, name)
        except sf.InputError as error:
            # Our own checks find the fault, and no stray exception; only the codec has its say.
            assert isinstance(error.__cause__, imagecodecs.LzfError | struct.error | None), error
            refused += 1
        else:
            assert points.shape[1:] == (3,)
            assert all(len(values) == len(points) for values in attributes.values())
    assert 0 < refused < 200
