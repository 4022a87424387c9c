"""`surefoot voxels` on meshes, and its pictures, meshes and layers."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
import trimesh
from PIL import Image

import surefoot as sf
from surefoot.io import bitmaps, npy
from tests.cli.test_voxels import SCAN, run, several  # noqa: F401
from tests.io.test_meshes import BALL, SITE

BOX = trimesh.creation.box(bounds=[(0, 0, 0), (4, 2, 1)])
SHEET = np.array([(0, 0, 0), (4, 0, 0), (4, 4, 0.3), (0, 4, 0)]), [(0, 1, 2), (0, 2, 3)]
SMALL = "--size 48x36 --samples 1"


@pytest.fixture
def do(run):  # noqa: F811
    """Runs a command that must succeed, beside some meshes too."""
    for name in ("box.stl", "box.ply", "box.3mf"):
        BOX.export(name)
    sf.io.write_mesh("sheet.obj", *SHEET)

    def command(line):
        code, told = run(line)
        assert code == 0
        return told

    command.failing = lambda line: run(line)[0]
    return command


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_info_on_meshes(do):
    sf.io.write_mesh("inverted.off", BOX.vertices, BOX.faces[:, ::-1])
    sf.io.write_mesh("flipped.off", BOX.vertices, [BOX.faces[0, ::-1], *BOX.faces[1:]])
    assert "Triangles 12\n Vertices 8\n Unit mm\n Bounds (0, 0, 0) to (4, 2, 1)\n Closed yes" in do("info box.3mf")
    assert "Area 28\n Volume 8\n Voxel size try --voxel-size 0.01, for 400 voxels" in do("info box.ply")
    assert "Volume 8; the faces point inwards" in do("info inverted.off")
    assert "Flipped faces along 3 edges\n Area 28\n Voxel" in do("info flipped.off")
    assert "Closed no, 4 edges" in do("info sheet.obj")


def test_a_mesh_becomes_a_grid_of_any_kind(do):
    do("convert box.3mf a.vdb --voxel-size 0.25 --half-width 2 --name part")
    (grid,) = sf.voxels.read("a.vdb")
    assert (grid.kind, grid.name, grid.background, grid.metadata["unit"]) == ("level_set", "part", 0.5, "mm")
    assert grid.sample([2, 1, 0.25]) == pytest.approx(-0.25, abs=1e-4)
    do("convert box.stl a.tif --voxel-size 0.5,0.5,0.25 --origin 0.1 --kind solid --unit um")
    solid = sf.io.open_volume("a.tif")
    assert (np.asarray(solid).sum(), solid.spacing) == (8 * 4 * 4, ((0.25, 0.5, 0.5), "µm"))


@pytest.mark.parametrize(("source", "count"), [("box.ply", 8), ("box.stl", 8), ("cloud.ply", 40)])
def test_vertices_as_a_cloud(do, source, count):
    assert f"Active voxels {count}\n" in do(f"convert {source} a.vdb --voxel-size 0.5 --kind points")


def test_a_ply_with_faces_is_a_mesh_unless_its_points_are_asked_for(do):
    do("convert box.ply a.vdb --voxel-size 0.5 --radius 1 --kind points")
    do("convert box.ply b.vdb --voxel-size 0.5")
    do("convert box.ply c.vdb --voxel-size 0.5 --half-width 2")
    assert [[*sf.voxels.read(f"{name}.vdb")[0].channels] for name in "abc"] == [["weight"], ["surface"], ["surface"]]
    assert "as a point cloud\n Points 8" in do("info box.ply")


def test_a_sheet_points_to_the_shell(do):
    assert "--kind shell keeps" in do("convert sheet.obj a.vdb --voxel-size 0.2")
    assert "Note" not in do("convert sheet.obj b.vdb --voxel-size 0.2 --kind shell")
    assert "this is its shell" in do(f"render sheet.obj a.png --voxel-size 0.2 {SMALL} --depth a.npy")
    assert np.isfinite(np.load("a.npy")).mean() > 0.1


def test_a_mesh_changes_its_format_and_its_unit(do):
    do("convert box.stl a.obj")
    assert np.array_equal(trimesh.load_mesh("a.obj").triangles, BOX.triangles)
    assert "to which the mesh was scaled" in do("convert box.stl a.3mf --unit cm")
    assert trimesh.load_mesh("a.3mf").volume == pytest.approx(8000)


@pytest.mark.parametrize("command", ["mesh", "convert"])
def test_a_scan_becomes_a_mesh(do, command):
    told = do(f"{command} scan.npy a.stl --threshold -225 --spacing 2,1,1")
    mesh = trimesh.load_mesh("a.stl")
    assert mesh.is_volume
    np.testing.assert_allclose(mesh.bounds, [(8.5, 4.5, 5), (18.5, 13.5, 15)], atol=0.04)
    assert f"Volume {mesh.volume:.5g}"[:-1] in told


def test_an_open_mesh_in_map_coordinates_is_closed(do):
    sf.io.write_mesh("open.ply", BALL.vertices + SITE, BALL.faces[1:])
    assert "holes were bridged" in do("mesh open.ply a.ply --voxel-size 0.2")
    mesh = trimesh.load_mesh("a.ply", process=False).apply_translation(-SITE)
    assert mesh.is_volume
    assert (mesh.volume, *mesh.center_mass) == pytest.approx((BALL.volume, 1, 2, 4), rel=0.01)


def test_a_cloud_and_a_grid_become_meshes(do, several):  # noqa: F811
    do("mesh cloud.ply a.glb --voxel-size 0.5")
    assert len(sf.io.read_mesh("a.glb").faces) == 40 * 8  # an octahedron for each point
    do("mesh several.vdb a.ply --grid 2 --iso 500")
    assert np.array_equal(sf.io.read_mesh("a.ply").vertices, sf.voxels.to_mesh(several[1], iso=500)[0])


def test_render_gives_the_picture_of_the_library(do):
    view = "--azimuth 10 --elevation -20 --up y --zoom 1.2 --orthographic"
    do(f"render box.stl a.png --voxel-size 0.2 {SMALL} {view} --colour teal --background transparent --depth a.tif")
    grid = sf.voxels.from_mesh(*sf.io.read_mesh("box.stl"), voxel_size=0.2)
    angles = {"azimuth": 10, "elevation": -20, "up": "y", "zoom": 1.2, "orthographic": True}
    options = {"camera": sf.voxels.Camera.framing(grid, size=(48, 36), **angles), "size": (48, 36), "samples": 1}
    with sf.using(device="cpu"):
        image, depth = sf.voxels.render(grid, color="teal", background="transparent", return_depth=True, **options)
    assert np.array_equal(Image.open("a.png"), image)
    assert np.array_equal(tifffile.imread("a.tif"), depth)


def test_render_states_what_it_chose(do):
    assert "Threshold -22" in do(f"render scan.npy a.jpg {SMALL}")
    assert "Voxel size" in do(f"render cloud.ply b.png {SMALL}")
    assert "Threshold" not in do(f"render scan.npy c.png {SMALL} --mode section --plane z=5 --color-range -1000,0")
    do(f"render scan.npy d.png {SMALL} --mode section --plane z=9 --color-range -1000,0")
    assert [np.array(Image.open(name))[18, 26, 0] > 128 for name in ("c.png", "d.png")] == [True, False]


def test_a_section_stays_face_on_when_zoomed(do):
    do(f"render scan.npy a.png {SMALL} --mode section --plane x=12 --zoom 2 --depth a.npy")
    assert np.ptp(np.load("a.npy")) < 1e-3
    assert "blank" in do(f"render scan.npy b.png {SMALL} --mode section --plane z=99")


def test_no_picture_is_left_without_its_depth(do, monkeypatch):
    def full(*given):
        raise OSError(28, "No space left on device")

    before = files()
    monkeypatch.setattr(npy, "reserve", full)
    assert "No space left" in do.failing(f"render scan.npy a.png {SMALL} --depth a.npy")
    assert files() == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("render bad.stl a.png --mode wire", "--mode is 'wire'"),
        ("render bad.stl a.png --up w", "--up is 'w'"),
        ("render bad.stl a.png --size 0x9", "--size is '0x9'"),
        ("render bad.stl a.png --samples 0", "--samples is 0"),
        ("render bad.stl a.png --colormap mud", "colormap is 'mud'"),
        ("render bad.stl a.jpg --background transparent", "write a .png"),
        ("slice bad.stl out --voxel-size 1 --up w", "--up is 'w'"),
        ("slice bad.stl out --voxel-size 1 --pixel-size 0", "--pixel-size is 0"),
    ],
)
def test_options_are_checked_before_the_input_is_read(do, line, cause):
    Path("bad.stl").write_text("solid")
    assert cause in do.failing(line)


def test_render_follows_the_custom_of_a_format(do):
    BOX.export("box.glb")
    assert "Name density" in do(f"render box.glb a.png --voxel-size 0.3 {SMALL} --mode blocks")
    do(f"render box.stl b.png --voxel-size 0.3 {SMALL} --mode blocks --kind solid --up y")
    assert np.array_equal(Image.open("a.png"), Image.open("b.png"))


def test_layers_have_the_true_size(do):
    told = do("slice box.stl out/put --voxel-size 0.1 --height 0.25 --pixel-size 0.05")
    assert "Layers 4 of 80 x 40 pixels" in told
    assert sorted(path.name for path in Path("out/put").iterdir()) == [f"layer_000{n}.png" for n in range(1, 5)]
    with Image.open("out/put/layer_0002.png") as layer:
        assert (layer.mode, layer.info["dpi"]) == ("L", pytest.approx((508, 508)))
        assert layer.info["Description"] == "pixels of 0.05 mm, layers of 0.25 mm"
        assert (np.array(layer)[2:-2] == 255).all()
    assert "Layers 10 of " in do("slice scan.npy out --iso -225 --up x --antialias")


def test_new_layers_replace_all_of_the_old_and_nothing_else(do, monkeypatch):
    do("slice box.stl . --voxel-size 0.2")
    Image.new("L", (1, 1)).save("layer_preview.png")
    before, encode, left = files(), bitmaps.encode, iter([True])
    assert "pass --overwrite" in do.failing("slice box.stl . --voxel-size 0.5")

    def until_the_disk_is_full(*given):
        if not next(left, False):
            raise OSError(28, "No space left on device")
        return encode(*given)

    with monkeypatch.context() as patch:
        patch.setattr(bitmaps, "encode", until_the_disk_is_full)
        for folder in (".", "new"):
            assert "No space left" in do.failing(f"slice box.stl {folder} --voxel-size 0.2 --height 0.5 --overwrite")
    assert files() == before

    for locked in (2, 6):  # among the five old layers, and among the new

        def replace(path, target, moves=iter(range(99)), locked=locked, usual=Path.replace):  # noqa: B008
            if ".png" in (path.suffix, target.suffix) and next(moves) == locked:
                raise PermissionError(13, "In use")
            return usual(path, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace)
            assert "In use" in do.failing("slice box.stl . --voxel-size 0.2 --height 0.5 --overwrite")
        assert files() == before

    do("slice box.stl . --voxel-size 0.2 --height 0.5 --overwrite")
    assert set(before) - set(files()) == {Path(f"layer_000{number}.png") for number in (3, 4, 5)}
    assert set(files()) < set(before)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("convert box.stl a.vdb", "a mesh needs --voxel-size"),
        ("convert box.stl a.vdb --voxel-size 1 --radius 2", "--kind points takes its vertices"),
        ("convert box.stl a.vdb --voxel-size 1 --kind hollow", "--kind is 'hollow'"),
        ("convert box.stl a.vdb --voxel-size 1 --unit furlong", "--unit is 'furlong'"),
        ("convert box.stl a.vdb --voxel-size 1 --iso 1", "--iso does not apply"),
        ("convert box.stl a.obj --kind shell", "needs --voxel-size"),
        ("convert scan.npy a.vdb --kind points", "--kind does not apply to a stack"),
        ("mesh box.stl box.stl --voxel-size 1 --overwrite", "is one of the inputs"),
        ("mesh box.stl a.vdb --voxel-size 1", "end it in one of .stl"),
        ("mesh box.stl a.obj --voxel-size 0", "give sizes above 0"),
        ("mesh scan.npy a.stl", "needs --threshold"),
        ("mesh scan.npy a.stl --threshold 9000", "lower --threshold"),
        ("mesh several.vdb a.stl", "pick one with --grid"),
        ("mesh several.vdb a.stl --grid 1", "as --iso"),
        ("slice sheet.obj out --voxel-size 1", "--kind shell"),
        ("slice box.stl a.png --voxel-size 1", "names a file"),
        ("slice box.stl out --voxel-size 0.5 --pixel-size 1e-7", "a larger --pixel-size"),
        ("slice box.stl theirs --voxel-size 0.5 --overwrite", "surefoot did not write it"),
        ("slice theirs theirs --threshold 1 --overwrite", "the folder of the inputs"),
        ("render theirs theirs/a.png", "among the slices"),
        ("render box.stl a.png --size 800,600", "as in 640x480"),
        ("render box.stl a.png --plane w=1", "such as z=12.5"),
        ("render box.stl a.png --depth b.png", "end it in one of .npy"),
        ("render box.stl a.tif --depth a.tif", "which is the picture"),
        ("render box.stl a.png --depth scan.npy", "pass --overwrite"),
    ],
)
def test_refusals(do, several, line, cause):  # noqa: F811
    Path("theirs").mkdir()
    Image.new("L", (9, 9)).save("theirs/layer_0009.png")
    before = files()
    assert cause in do.failing(line)
    assert files() == before


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
def test_a_dense_tiff_records_its_spacing(do, dtype):
    do(f"convert scan.npy a.vdb --spacing 1.25,0.3,1e-4 --unit um --dtype {dtype}")
    do("convert a.vdb a.tif")
    with tifffile.TiffFile("a.tif") as stack:
        assert (stack.imagej_metadata["spacing"], stack.pages[0].resolution) == (1.25, (1e4, 10 / 3))
        assert np.array_equal(stack.asarray(), SCAN)
    assert "z 1.25, y 0.3, x 0.0001 (µm), as the input states" in do("convert a.tif b.vdb")
