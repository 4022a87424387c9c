"""Mesh files, against trimesh and against shapes whose volume and area are known."""

import base64
import bz2
import json
import tarfile
import zipfile

import numpy as np
import pytest
import trimesh

import surefoot as sf
from surefoot.io import read_mesh, write_mesh
from surefoot.io.meshes import measures, reading, writing
from tests.io.test_clouds import PLY_FORMS, ply

BALL = trimesh.creation.icosphere(2, radius=3).apply_translation([1, 2, 4])
BOX = trimesh.creation.box([1, 2, 3])
SITE = np.array([512_000.3, 5_412_000.7, 300.1])

# A prism on a U, of volume 7 × 2 and area 2 × 7 + 16 × 2. No fan from its first corner stays inside the U.
U = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
PRISM = np.array([(x, y, z) for z in (0, 2) for x, y in U], np.float32)
POLYGONS = [list(range(8))[::-1], list(range(8, 16)), *([i, (i + 1) % 8, (i + 1) % 8 + 8, i + 8] for i in range(8))]


def rows(start, items):
    return "".join(f"{start}{' '.join(map(str, item))}\n" for item in items)


def prism_ply(form, newline="\n"):
    faces = [("flags", np.arange(10, dtype=np.uint8)), ("texcoord", [np.ones(2, np.float32)] * 10)]
    faces += [("vertex_indices", [np.int32(each) for each in POLYGONS])]
    vertices = [("quality", PRISM[:, 0] + 9), *zip("xyz", PRISM.T, strict=True)]
    return ply(form, {"vertex": vertices, "face": faces}, newline)


OBJ = rows("v ", PRISM) + rows("f ", (np.add(each, 1) for each in POLYGONS))
OFF = "OFF\n16 10 0\n" + rows("", PRISM) + rows("", ([len(each), *each] for each in POLYGONS))
INDICES = [("indices", [np.int32(each) for each in POLYGONS])]
STL = BOX.export(file_type="stl_ascii")
DAE = f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit name="inch" meter="0.0254"/></asset>
<library_materials><material id="paint"><instance_effect url="#missing"/></material></library_materials>
<library_geometries><geometry id="prism"><mesh>
<source id="xyz"><float_array id="numbers" count="48">{rows("", PRISM)}</float_array><technique_common>
<accessor source="#numbers" count="16" stride="3">
<param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
</accessor></technique_common></source>
<vertices id="corners"><input semantic="POSITION" source="#xyz"/></vertices>
<lines count="1"><input semantic="VERTEX" source="#corners" offset="0"/><p>0 10</p></lines>
<polylist count="10"><input semantic="VERTEX" source="#corners" offset="0"/>
<vcount>{rows("", [map(len, POLYGONS)])}</vcount><p>{rows("", POLYGONS)}</p></polylist>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="scene">
<node><scale>-1 1 1</scale><instance_geometry url="#prism"/></node>
</visual_scene></library_visual_scenes><scene><instance_visual_scene url="#scene"/></scene></COLLADA>"""


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def assert_solid(mesh, volume, area):
    assert (mesh.vertices.dtype, mesh.faces.dtype) == (np.float64, np.int64)
    outside = trimesh.Trimesh(*mesh, process=False)
    assert outside.is_volume
    assert (outside.volume, outside.area) == pytest.approx((volume, area), rel=1e-6)


@pytest.mark.parametrize("form", ["stl", "stl_ascii", "obj", "ply", "off", "glb", "3mf", "dae"])
def test_reads_what_trimesh_writes(saved, form):
    path = saved(f"pièce 1.{form[:3].upper()}", BALL.export(file_type=form))
    assert_solid(read_mesh(path), BALL.volume, BALL.area)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.obj", OBJ),
        ("bom.obj", b"\xef\xbb\xbf" + OBJ.encode()),
        ("latin.obj", "# pièce\nmtllib http://localhost/a.mtl\nusemtl C:\\\n".encode("latin-1") + OBJ.encode()),
        ("windows.obj", OBJ.replace("\n", "  # note\r\n  ").replace(" ", "\t")),
        ("mac.obj", OBJ.replace("\n", "\r").strip()),
        ("continued.obj", OBJ.replace(" 5 ", " \\\n5\\\n ")),
        ("backwards.obj", rows("v ", PRISM) + rows("f ", (np.add(each, -16) for each in POLYGONS)) + "v 9 9 nan\n"),
        ("normals.obj", rows("v ", np.tile(PRISM, 2)) + rows("f ", ([f"{i + 1}//1" for i in p] for p in POLYGONS))),
        ("edges.obj", OBJ + "f\nf 1 9\n"),
        ("padded.obj", "o prism\0\n\ufeff" + OBJ + "v 1.#QNAN -1.#IND -nan(ind)\n\x1a\0\0"),
        ("a.off", OFF),
        ("edges.off", OFF.replace("OFF\n16 10 0", "NCOFF\n16 10 2") + "0 1\n1 2\nEnd\n"),
        ("savetxt.off", OFF.replace("4 0 1 9 8", "4.0e+00 0.0 1.0 9.0 8.0")),
        ("savetxt.ply", prism_ply("ascii").replace(b"ascii", b"ASCII").replace(b" 4 0 1 9 8", b" 4. 0. 1. 9. 8. 255")),
        ("indices.ply", ply(PLY_FORMS[1], {"vertex": list(zip("xyz", PRISM.T, strict=True)), "face": INDICES})),
        ("modelnet.off", OFF.replace("OFF\n", "OFF")),
        ("coloured.off", "# OFF\n" + OFF.replace("OFF", "COFF").replace(".0\n", ".0 255 0 0 255\n\n")),
        *((f"{form}.ply", prism_ply(form)) for form in PLY_FORMS),
        ("windows.ply", b"\xef\xbb\xbf" + prism_ply("ascii", "\r\n")),
        ("mirrored.dae", DAE),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_concave_polygons_in_files_as_they_are_saved(saved, name, content):
    assert_solid(read_mesh(saved(name, content)), 14, 46)


@pytest.mark.parametrize("seed", range(6))
def test_polygons_keep_their_side_in_any_plane(saved, seed):
    turned = trimesh.transform_points(PRISM, trimesh.transformations.random_rotation_matrix(seed=seed))
    assert_solid(read_mesh(saved("a.obj", rows("v ", turned) + OBJ[OBJ.index("f") :])), 14, 46)


@pytest.mark.parametrize("seed", range(8))
def test_no_corner_of_a_polygon_is_dropped(saved, seed):
    """On a small lattice, corners are often repeated, in a line, or crossed."""
    rng = np.random.default_rng(seed)
    for length in range(4, 20):
        points = rng.integers(0, 3, (length, 3)) * (1, 1, 0.01)
        _, faces = read_mesh(saved("a.obj", rows("v ", points) + rows("f ", [range(1, length + 1)])))
        edges = np.zeros((length, length), int)
        np.add.at(edges, (faces, np.roll(faces, -1, axis=1)), 1)
        rim = np.roll(np.eye(length, dtype=int), 1, axis=1)
        assert np.array_equal(edges - edges.T, rim - rim.T)


def test_stl_as_it_is_saved(saved):
    binary = BOX.export(file_type="stl")
    noisy = BOX.copy().apply_translation([0.5, 0, 0]).export(file_type="stl_ascii").replace("x 0.0", "x 1e-17", 3)
    texts = [STL.upper().replace("\n", "\r\n"), "\ufeff" + STL, STL.replace("solid", "solid vertex é"), noisy]
    texts += ["; exported\n" + STL + "\nby a program\n", STL.replace("solid", "solid a\0\0\nb", 1) + "\x1a\0"]
    texts += [STL.replace("endloop", "").replace("facet normal", "facet\nnormal")]
    for content in (b"solid box".ljust(80) + binary[80:], binary + b"\r\n", STL.strip().encode() + b" \xe9", *texts):
        assert_solid(read_mesh(saved("a.stl", content)), 6, 22)
    assert len(read_mesh(saved("two.stl", f"{STL}\n{STL}")).faces) == 24


@pytest.mark.parametrize(("form", "unit"), [("glb", "m"), ("3mf", "mm")])
def test_a_scene_has_every_instance_in_its_place(saved, form, unit):
    scene = trimesh.Scene()
    scene.add_geometry(BOX, geom_name="box", node_name="plain")
    mirrored = np.diag([-2.0, 1, 1, 1])
    mirrored[:3, 3] = 10, 0, 0
    scene.graph.update("mirrored", matrix=mirrored, geometry="box")
    mesh, stated = reading.read_model(saved(f"a.{form}", scene.export(file_type=form)))
    assert_solid(mesh, 6 + 12, 22 + 32)
    assert (mesh.vertices[:, 0].max(), stated) == (11, unit)


def test_collada_states_its_unit(saved):
    assert reading.read_model(saved("a.dae", DAE)).unit == "in"


def box_tree(uri=None):
    files = BOX.export(file_type="gltf", merge_buffers=True)
    tree = json.loads(files.pop("model.gltf"))
    (data,) = files.values()
    tree["buffers"][0]["uri"] = uri or f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
    return tree, data


def test_gltf_reads_its_buffer_and_no_texture(saved):
    tree, data = box_tree("my%20box.bin")
    tree["images"], tree["textures"] = [{"uri": "absent.png"}], [{"source": 0}]
    tree["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]
    tree["meshes"][0]["primitives"][0]["material"] = 0
    path = saved("a.gltf", "\ufeff" + json.dumps(tree))
    with pytest.raises(sf.InputError, match=r"needs 'my%20box\.bin'"):
        read_mesh(path)
    saved("my box.bin", data)
    assert_solid(read_mesh(path), 6, 22)


def test_gltf_reaches_only_its_own_folder(saved, tmp_path):
    (tmp_path / "inner").mkdir()
    for uri in ("../box.bin", "https://example.invalid/box.bin"):
        tree, data = box_tree(uri)
        saved("box.bin", data)
        with pytest.raises(sf.InputError, match="not in its folder"):
            read_mesh(saved("inner/a.gltf", json.dumps(tree)))


def test_gltf_that_would_give_another_shape_is_refused(saved):
    (fans, _), (draco, _), (instances, _) = box_tree(), box_tree(), box_tree()
    fans["meshes"][0]["primitives"][0]["mode"] = 6
    instances["extensionsUsed"], draco["extensionsUsed"] = ["EXT_mesh_gpu_instancing"], ["KHR_draco_mesh_compression"]
    for accessor in draco["accessors"]:
        del accessor["bufferView"]
    for tree, cause in ((fans, "fans"), (draco, "DracoPy"), (instances, "instances")):
        with pytest.raises(sf.InputError, match=cause):
            read_mesh(saved("a.gltf", json.dumps(tree)))


def test_other_archives(saved, tmp_path):
    assert_solid(read_mesh(saved("a.obj.bz2", bz2.compress(OBJ.encode()))), 14, 46)
    for packing in ("gz", "bz2"):
        with tarfile.open(path := tmp_path / f"a.tar.{packing}", f"w:{packing}") as archive:
            archive.add(saved("a.off", OFF), "parts/a.off")
        assert_solid(read_mesh(path), 14, 46)


def test_an_archive_of_one_mesh(tmp_path):
    tree, data = box_tree("box.bin")
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name, content in {"a/a.gltf": json.dumps(tree), "a/box.bin": data, "__MACOSX/._a.gltf": "x"}.items():
            archive.writestr(name, content)
    assert_solid(read_mesh(path), 6, 22)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.obj", OBJ)
    with pytest.raises(sf.InputError, match=r"2 meshes .*b\.obj"):
        read_mesh(path)


@pytest.mark.parametrize("form", ["stl", "stl_ascii", "ply", "ascii.ply", "off", "glb", "3mf", "dae"])
def test_a_file_that_is_cut_short_is_refused(saved, form):
    content = prism_ply("ascii") if form == "ascii.ply" else BOX.export(file_type=form)
    whole = content.encode() if isinstance(content, str) else content
    for length in range(0, len(whole.strip()) - 2, max(len(whole) // 97, 1)):
        with pytest.raises(sf.InputError, match="cannot read"):
            read_mesh(saved(f"a.{form.removesuffix('_ascii')}", whole[:length]))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.obj", OBJ + "f 1 2", "line 27 .* three vertices"),
        ("a.obj", OBJ + "f 1 2 17\n", "not among its 16"),
        ("a.obj", OBJ + "f 0 1 2\n", "not among its 16"),
        ("a.obj", OBJ.replace(".", ","), "line 1 is 'v 0,0 0,0 0,0'"),
        ("a.obj", OBJ.replace("3.0", "nan", 1), r"corner at \[nan"),
        ("a.obj", OBJ.replace("0.0\n", "-1.#IND00\n", 1), r"corner at \[0.0, 0.0, nan"),
        ("a.obj", OBJ + "\0" * 4096, "line 27 is full of zeros"),
        ("a.off", OFF.replace("4 0 1 9 8", "4 0 1.5 9 8"), "whole numbers"),
        ("a.stl", STL + "\nsolid b\n", "endsolid"),
        ("a.stl", BOX.export(file_type="stl") + b"end", "holds 12, and 3 bytes more"),
        ("a.obj", OBJ.encode("utf-16"), "not UTF-8"),
        ("a.obj", rows("v ", PRISM), "no faces"),
        ("a.off", OFF + "3 0 1 2\n", "line 29 comes after"),
        ("a.stl", STL.replace("vertex", "", 1), "line 4 "),
        ("a.stl", STL.encode("utf-16"), "not UTF-8"),
        ("a.stl", BOX.export(file_type="stl") + b"x" * 50, "promises 12 triangles, and it holds 13"),
        ("a.stl", bytes(84), "no faces"),
        ("a.ply", ply("ascii", {"vertex": list(zip("xyz", PRISM.T, strict=True))}), "as a cloud"),
        ("a.dae", DAE.replace('url="#prism"', 'url="#other"'), "damaged"),
        ("a.fbx", "Kaydara", "no format of mesh"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_faults_are_named(saved, name, content, cause):
    with pytest.raises(sf.InputError, match=cause):
        read_mesh(saved(name, content))


def test_a_missing_package_is_named(saved, monkeypatch):
    monkeypatch.delitem(trimesh.exchange.load.mesh_loaders, "step")
    with pytest.raises(sf.InputError, match="pip install cascadio"):
        read_mesh(saved("a.STEP", "ISO-10303-21;"))


@pytest.mark.parametrize("suffix", writing.SUFFIXES)
@pytest.mark.parametrize("dtype", ["float32", ">f8"])
def test_trimesh_reads_what_is_written(tmp_path, suffix, dtype):
    vertices = np.asfortranarray(BALL.vertices, dtype)
    write_mesh(path := tmp_path / f"é{suffix.upper()}", vertices, BALL.faces[::-1].astype(np.uint16))
    stored = np.float32 if suffix in (".stl", ".glb") else dtype
    for mesh in (trimesh.load_mesh(path, process=False), read_mesh(path)):
        assert np.array_equal(mesh.vertices[mesh.faces].astype(stored), vertices[BALL.faces[::-1]].astype(stored))


@pytest.mark.parametrize("suffix", writing.SUFFIXES)
def test_map_coordinates_are_kept_or_refused(tmp_path, suffix):
    path = tmp_path / f"site{suffix}"
    if suffix == ".stl":
        with pytest.raises(sf.InputError, match=r"site\.stl: STL holds float32"):
            write_mesh(path, BALL.vertices + SITE, BALL.faces)
        assert not list(tmp_path.iterdir())
    else:
        write_mesh(path, BALL.vertices + SITE, BALL.faces)
        vertices, faces = read_mesh(path)
        assert np.abs(vertices[faces] - SITE - BALL.triangles).max() < 1e-6


def test_units_are_converted_where_the_format_has_one(tmp_path):
    for name, scale in (("a.3mf", 25.4), ("a.glb", 0.0254), ("a.stl", 1)):
        write_mesh(tmp_path / name, BOX.vertices, BOX.faces, unit="inch")
        assert_solid(read_mesh(tmp_path / name), 6 * scale**3, 22 * scale**2)


def three_mf(path, objects, items):
    """With BOX as object 1 of a second model file, as slicers save it."""
    write_mesh(path, BOX.vertices, BOX.faces)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["3D/Objects/Böx.model"] = members["3D/3dmodel.model"]
    schemas = "http://schemas.microsoft.com/3dmanufacturing"
    members["3D/3dmodel.model"] = (
        f'<model unit="inch" xmlns="{schemas}/core/2015/02" xmlns:p="{schemas}/production/2015/06">'
        f"<resources>{objects}</resources><build>{items}</build></model>"
    )
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def group(number, *components):
    listed = "".join(f"<component {each}/>" for each in components)
    return f'<object id="{number}"><components>{listed}</components></object>'


THE_BOX = 'objectid="1" p:path="/3D/Objects/B%C3%B6x.model"'


def test_3mf_places_every_copy(tmp_path):
    pair = group(1, THE_BOX, THE_BOX + ' transform="-1 0 0 0 1 0 0 0 1 5 0 0"')
    items = "".join(f'<item objectid="1" partnumber="A" transform="0 1 0 -1 0 0 0 0 1 0 0 {z}"/>' for z in (0, 10))
    mesh, unit = reading.read_model(three_mf(tmp_path / "a.3mf", pair, items))
    assert_solid(mesh, 4 * 6, 4 * 22)
    assert (mesh.vertices.max(axis=0).tolist(), unit) == ([1, 5.5, 11.5], "in")


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        (group(1, THE_BOX, 'objectid="7"'), "object '7', which it does not have"),
        (group(1, 'objectid="1" p:path="/gone.model"'), "gone.model' is not in it"),
        (group(1, THE_BOX, 'objectid="1"'), "a part of itself"),
        ("".join(group(n, *10 * [f'objectid="{n + 1}"']) for n in range(1, 9)) + group(9, THE_BOX), "1,000,000 parts"),
        ('<object id="1"><mesh><beamlattice/></mesh></object>', "plain triangles"),
    ],
    ids=["object", "member", "cycle", "too many", "beams"],
)
def test_3mf_is_whole_or_refused(tmp_path, objects, message):
    with pytest.raises(sf.InputError, match=message):
        read_mesh(three_mf(tmp_path / "a.3mf", objects, '<item objectid="1"/>'))


def test_writes_arrays_of_the_device(tmp_path, xp):
    write_mesh(tmp_path / "a.ply", xp.asarray(np.array(BOX.vertices)), xp.asarray(np.array(BOX.faces)))
    assert_solid(read_mesh(tmp_path / "a.ply"), 6, 22)


@pytest.mark.parametrize("suffix", writing.SUFFIXES)
def test_writes_a_mesh_of_nothing(tmp_path, suffix):
    write_mesh(tmp_path / f"a{suffix}", np.empty((0, 3)), np.empty((0, 3), int))
    with pytest.raises(sf.InputError, match="no faces"):
        read_mesh(tmp_path / f"a{suffix}")


def test_bad_meshes_are_not_written(tmp_path):
    for name, vertices, faces, cause in [
        ("a.fbx", BOX.vertices, BOX.faces, "the name chooses"),
        ("a.stl", BOX.vertices[:, :2], BOX.faces, r"shape \(8, 2\)"),
        ("a.stl", BOX.vertices, BOX.faces * 1.0, "integers"),
        ("a.stl", BOX.vertices, BOX.faces + 1, "from 1 to 8"),
        ("a.stl", BOX.vertices * np.inf, BOX.faces, "finite"),
    ]:
        with pytest.raises(sf.InputError, match=cause):
            write_mesh(tmp_path / name, vertices, faces)
    assert not list(tmp_path.iterdir())


def test_public_meshes(data):
    part, bunny = read_mesh(data / "voxels/featuretype.stl"), read_mesh(data / "voxels/bunny.obj")
    assert [len(each) for each in (*part, *bunny)] == [1722, 3476, 2503, 4968]
    assert_solid(part, 11.627733, 53.827386)
    assert measures.measure(part) == pytest.approx((53.827386, 11.627733, 0), abs=1e-6)
    assert (measures.faulty_edges(part), measures.faulty_edges(bunny)) == ((0, 0), (42, 0))
