"""`surefoot voxels`, as a user types it."""

import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

import surefoot as sf
from surefoot import cli
from surefoot.voxels.commands import conversion, guesses
from tests.io.test_clouds import COLOUR, POINTS, RGB, XYZ, ply

SCAN = np.random.default_rng(0).integers(-1000, -950, (11, 20, 23)).astype(np.int16)
SCAN[3:8, 5:14, 9:19] += 1500
SOLID = np.where(SCAN > 0, SCAN, 0)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command beside a scan and a cloud. Returns its exit code or message, and its words."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", None)  # restored afterwards, since main sets it
    np.save("scan.npy", SCAN)
    np.save("solid.npy", SOLID)
    Path("cloud.ply").write_bytes(ply("binary_big_endian", {"vertex": [*XYZ, *RGB, ("count", POINTS[:, 0])]}))

    def command(line):
        monkeypatch.setattr(sys, "argv", ["surefoot", "voxels", *shlex.split(line), "--device=cpu"])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, re.sub(" +", " ", "".join(capsys.readouterr()))

    return command


@pytest.fixture
def convert(run):
    def to_grid(line):
        assert run(f"convert {line} --overwrite")[0] == 0
        (grid,) = sf.voxels.read(line.split()[1])
        return grid

    return to_grid


@pytest.fixture
def several(run):
    """Three grids, of which two share a name and one has two channels."""
    first = sf.voxels.from_dense(SOLID)
    cloud = sf.voxels.from_points(POINTS, voxel_size=9, attributes={"colour": COLOUR})
    grids = [first, first * 2, cloud]
    sf.voxels.write("several.vdb", grids)
    return grids


@pytest.mark.parametrize(("source", "middle", "back"), [("solid.npy", "a.vdb", "b.tif"), ("in", "a.NVDB", "b.npy")])
def test_there_and_back(run, source, middle, back):
    Path("in").mkdir()
    for number, image in enumerate(SOLID, start=8):
        tifffile.imwrite(f"in/s{number}.tif", image)
    code, told = run(f"convert {source} {middle} --compression zip")
    assert (code, "Active voxels 450" in told, "Spacing 1, since the input states none" in told) == (0, True, True)
    assert run(f"convert {middle} {back}")[0] == 0
    np.testing.assert_array_equal(sf.io.open_volume(back), SOLID)


def test_the_options_of_a_scan(convert):
    grid = convert("scan.npy a.vdb --threshold -300 --spacing 3,2,0.5 --origin -1,2,3 --name bone --dtype float16")
    assert (grid.name, grid.threshold, grid.background, grid.channel().dtype) == ("bone", -300, -1000, np.float16)
    assert grid.transform == sf.voxels.Transform.scaling((0.5, 2, 3), origin=(-1, 2, 3))
    np.testing.assert_array_equal(sf.voxels.active_mask(grid), SCAN >= -300)
    grid = convert("scan.npy a.vdb --background -975 --tolerance 25")
    np.testing.assert_array_equal(grid.to_dense(), np.where(SCAN > 0, SCAN, -975))


def imagej(resolution, **metadata):
    return {"imagej": True, "resolution": resolution, "metadata": {"axes": "ZYX", **metadata}}


def ome(**metadata):
    return {"ome": True, "metadata": {"axes": "ZYX", **metadata}}


@pytest.mark.parametrize(
    ("tags", "size", "unit"),
    [
        (imagej((4, 2), spacing=3, unit="micron"), [0.25, 0.5, 3], "µm"),
        (imagej((4, 2), spacing=3000, unit="\\u00B5m", zunit="nm"), [0.25, 0.5, 3], "µm"),
        (imagej((1, 1), unit="mm"), [1, 1, 1], "mm"),
        (imagej((1, 1), spacing=2.5), [1, 1, 2.5], None),
        (imagej((72, 72)), [1, 1, 1], None),
        (ome(PhysicalSizeX=0.25, PhysicalSizeY=0.5, PhysicalSizeZ=0.003, PhysicalSizeZUnit="mm"), [0.25, 0.5, 3], "µm"),
        (ome(), [1, 1, 1], None),
        ({"resolution": (72, 72)}, [1, 1, 1], None),
    ],
)
def test_a_tiff_states_its_spacing(convert, tags, size, unit):
    tifffile.imwrite("scan.tif", SOLID, **tags)
    grid = convert("scan.tif a.vdb")
    assert (grid.transform.voxel_size.tolist(), grid.metadata.get("unit")) == (size, unit)
    grid = convert("scan.tif a.vdb --spacing 7")
    assert (grid.transform.voxel_size.tolist(), grid.metadata.get("unit")) == ([7, 7, 7], None)


@pytest.mark.parametrize("tags", [imagej((4, 4), unit="um"), ome(PhysicalSizeX=0.25, PhysicalSizeY=0.25)])
def test_half_a_spacing_is_not_completed_by_a_guess(run, tags):
    tifffile.imwrite("scan.tif", SOLID, **tags)
    assert "'z unknown, y 0.25, x 0.25 (µm)': give it all as --spacing" in run("convert scan.tif a.vdb")[0]


def test_a_unit_is_printed_as_text(run):
    tifffile.imwrite("scan.tif", SOLID, **imagej((4, 4), unit="\x1b[2J"))
    assert "(\\x1b[2J)" in run("convert scan.tif a.vdb")[0]


def test_a_cloud(convert):
    grid = convert("cloud.ply a.vdb --voxel-size 0.5,1,2")
    assert list(grid.channels) == ["count", "colour", "mean_count"]
    assert (grid.active_count, grid.transform.voxel_size.tolist()) == (40, [0.5, 1, 2])
    np.testing.assert_allclose(sf.voxels.gather(grid, POINTS)["colour"], COLOUR, atol=1e-6)
    grid = convert("cloud.ply a.nvdb --voxel-size 1 --radius 2 --channel colour --name scan")
    assert (grid.name, list(grid.channels)) == ("scan", ["weight", "colour"])
    assert grid.active_count == sf.voxels.from_points(POINTS, voxel_size=1, radius=2).active_count
    assert list(convert("cloud.ply a.vdb --voxel-size 1 --channel count").channels) == ["count"]


def test_an_array_of_points(run):
    np.save("points.npy", [[1, 2, 3], [1.1, 2, 3], [np.nan, 0, 0], [-2, 2, 4]])
    assert "Points 3; 1 more are not finite" in run("convert points.npy a.vdb --voxel-size 1")[1]
    assert "First voxel (-2, 2, 3), at (-2, 2, 3)" in run("convert a.vdb a.npy")[1]
    assert np.load("a.npy").tolist() == [[[0, 0, 0, 2]], [[1, 0, 0, 0]]]


def test_the_published_cloud(convert, data):
    Path("scan.pcd").write_bytes((data / "voxels" / "min_cut_segmentation_tutorial.pcd").read_bytes())
    counts = [convert(f"scan.pcd a.vdb --voxel-size {size}").active_count for size in (0.125, 0.25, 0.5)]
    assert counts == [3773, 1270, 344]


def test_picking_grids_and_channels(run, convert, several):
    assert run("convert several.vdb all.nvdb")[0] == 0
    assert [list(grid.channels) for grid in sf.voxels.read("all.nvdb")] == [list(grid.channels) for grid in several]
    grid = convert("several.vdb a.vdb --grid 2 --name twice")
    assert grid.name == "twice"
    np.testing.assert_array_equal(grid.to_dense(), 2 * SOLID)


@pytest.mark.parametrize("slab_bytes", [2**20, 5000, 600])
@pytest.mark.parametrize("output", ["a.npy", "a.tif"])
def test_a_dense_output_goes_by_slabs(run, several, monkeypatch, slab_bytes, output):
    monkeypatch.setattr(conversion, "_SLAB_BYTES", slab_bytes)
    assert run(f"convert several.vdb {output} --grid points --channel colour")[0] == 0
    np.testing.assert_array_equal(sf.io.open_volume(output), several[2]["colour"].to_dense())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("several.vdb a.npy", "there are 3 (1: 'density', 2: 'density', 3: 'points'): pick one with --grid"),
        ("several.vdb a.npy --grid density", "2 grids are called 'density': give --grid a number"),
        ("several.vdb a.npy --grid 4", "no grid is called '4'"),
        ("several.vdb a.npy --grid 3", "pick one with --channel"),
        ("several.vdb a.vdb --channel colour", "grid 'density' has no channel 'colour'"),
        ("several.vdb a.vdb --name one", "--name is for one grid"),
        ("several.vdb a.vdb --threshold 0", "--threshold does not apply to a file of grids"),
        ("several.vdb a.npy --compression zip", "--compression does not apply to a dense output"),
        ("several.vdb a.vdb --compression lzma", "--compression is 'lzma'"),
        ("several.vdb several.vdb --overwrite", "is one of the inputs"),
        ("several.vdb scan.npy --grid 1", "pass --overwrite"),
        ("several.vdb a.png", "end it in one of .vdb, .nvdb, .npy"),
        ("scan.npy a.vdb --voxel-size 1", "--voxel-size does not apply to a stack, which takes --spacing"),
        ("scan.npy a.vdb --radius 0", "--radius does not apply"),
        ("scan.npy a.vdb --spacing 0,5", "give one number, such as 0.5, or three as Z,Y,X"),
        ("scan.npy a.vdb --spacing -1", "give sizes above 0"),
        ("scan.npy a.tif", "only a grid or a mesh becomes a dense array"),
        ("cloud.ply a.vdb", "needs --voxel-size"),
        ("cloud.ply a.vdb --voxel-size 1 --spacing 1", "--spacing does not apply to a point cloud"),
        ("cloud.ply a.vdb --voxel-size 1e-9", "an --origin near it"),
        ("cloud.ply a.vdb --voxel-size 1 --channel normal", "choose from 'count', 'colour'"),
        ("absent.ply a.vdb", "no such file"),
        ("cloud.las a.vdb", "the name tells no format"),
        ("wide.npy a.vdb", "a point cloud is (count, 3)"),
        ("nan.xyz a.vdb --voxel-size 1", "no point with finite coordinates"),
        ("empty.vdb a.npy", "no active voxel"),
        ("vast.vdb a.npy", "make room"),
    ],
)
def test_refusals(run, several, line, cause):
    Path("cloud.las").write_bytes(b"LASF")
    Path("nan.xyz").write_text("nan nan nan")
    np.save("wide.npy", POINTS.T)
    sf.voxels.write("empty.vdb", sf.voxels.empty(voxel_size=1))
    sf.voxels.write("vast.vdb", sf.voxels.from_points([[0, 0, 0], [1e5, 1e5, 1e5]], voxel_size=1))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run(f"convert {line}")[0]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_info_on_grids(run):
    scan = sf.voxels.from_dense(SCAN, threshold=-300, spacing=(3, 2, 1), origin=(500000.125, 0, 0))
    sf.voxels.write("a.vdb", [replace(scan, name="[red]\x1b[2J\n"), sf.voxels.empty(voxel_size=1)])
    code, told = run("info absent.vdb a.vdb")
    assert (code, "\x1b" in told) == (1, False)
    expected = (
        "cannot read absent.vdb|a.vdb: grid 1 of 2|Name [red]\\x1b[2J\\n|Channels density (float32)|Threshold -300|"
        "Active voxels 450|Box (9, 5, 3) to (18, 13, 7)|Voxel size (1, 2, 3)|Origin (500000.125, 0, 0)|Box empty|"
        f"Range {SCAN[SCAN > 0].min()} to {SCAN.max()}; background -1000|Leaves {scan.leaf_count}\n|Range none"
    )
    assert [line for line in expected.split("|") if line not in told] == []


def test_info_on_published_grids(run, data):
    code, told = run(shlex.join(["info", *(str(data / "voxels" / name) for name in ("grids.vdb", "torus.nvdb"))]))
    assert (code, re.findall(r"Active voxels (\S+)", told)) == (0, ["491", "2,222", "803", "3,001"])
    assert "Kind level set" in told
    assert told.count("Axes x (0.1, 0, 0), y (") == 1


def test_info_helps_to_choose_options(run, monkeypatch):
    monkeypatch.setattr(guesses, "_NEIGHBOURHOOD", 500)
    monkeypatch.setattr(guesses, "_SAMPLED_SLICES", 4)
    np.save("points.npy", np.repeat(np.indices((60, 40, 1)).reshape(3, -1).T / 50, 2, axis=0))
    code, told = run("info points.npy scan.npy cloud.ply")
    assert code == 0
    assert "Bounds (0, 0, 0) to (1.18, 0.78, 0)\n Neighbours about 0.02 apart" in told
    assert "Attributes colour, count" in told
    assert "(11, 20, 23) of int16" in told
    assert float(re.search(r"Threshold about (\S+)", told)[1]) == pytest.approx(-225, abs=5)


def test_info_on_values_at_the_ends_of_float64(run):
    np.save("ends.npy", [[[-1e308, 1.5e308]]])
    code, told = run("info ends.npy")
    assert (code, "Threshold about 2.5e+307" in told) == (0, True)


def test_help_loads_no_numpy():
    script = "import sys; from surefoot import cli; cli.app(standalone_mode=False); sys.exit('numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "voxels", "convert", "--help"], capture_output=True, text=True)
    assert (done.returncode, "Z,Y,X" in done.stdout) == (0, True)
