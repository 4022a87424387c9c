"""`surefoot filter`, as a user types it."""

import io
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from scipy import ndimage

import surefoot as sf
from surefoot import cli
from surefoot.filters import files
from surefoot.io import read_image, write_image
from tests.io.test_images import same
from tests.io.test_volumes import noise

SCAN = noise((5, 20, 23), "u1")
IMAGE = SCAN[0]
CROSS = ndimage.generate_binary_structure(2, 1).astype(np.uint8)
SQUARE = np.ones((3, 3), np.uint8)
TAPS = np.array([1.0, 2, -4])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a filter beside an image, a stack and a folder. Returns its exit code or message, and its standard error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", None)  # restored afterwards, since main sets it
    write_image("é.png", IMAGE)
    tifffile.imwrite("scan.tif", SCAN)
    np.save("scan.npy", SCAN)
    Path("in").mkdir()
    for number, image in enumerate(SCAN, start=8):
        write_image(f"in/s{number}.png", image)
    Path("in/scanner.log").write_text("no image")
    np.savetxt("cross.txt", CROSS)
    np.savetxt("taps.csv", TAPS[None], delimiter=";")

    def command(line):
        name, *words = line.split()
        monkeypatch.setattr(sys, "argv", ["surefoot", "filter", name, "--device=cpu", *words])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, capsys.readouterr().err

    return command


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("box --size 3,5 --anchor 0,1", cv2.blur(IMAGE, (5, 3), anchor=(1, 0))),
        ("gaussian --sigma 1,2.5 --size 5", cv2.GaussianBlur(IMAGE, (5, 5), 2.5, sigmaY=1)),
        ("median --size 3", cv2.medianBlur(IMAGE, 3)),
        ("median --size 3 --border constant --value 200", ndimage.median_filter(IMAGE, 3, mode="constant", cval=200)),
        ("correlate --kernel taps.csv", cv2.filter2D(IMAGE, cv2.CV_32F, TAPS[None])),
        ("separable --kernel-y taps.csv --kernel-x taps.csv", cv2.sepFilter2D(IMAGE, cv2.CV_32F, TAPS, TAPS)),
        ("sobel --dy 1 --size 5 --dtype int16", cv2.Sobel(IMAGE, cv2.CV_16S, 0, 1, ksize=5)),
        ("scharr --dx 1 --scale 0.5", cv2.Scharr(IMAGE, cv2.CV_32F, 1, 0, scale=0.5)),
        ("laplacian", cv2.Laplacian(IMAGE, cv2.CV_32F)),
        ("row-sum --size 3", cv2.boxFilter(IMAGE, cv2.CV_32F, (3, 1), normalize=False)),
        ("column-sum --size 3", cv2.boxFilter(IMAGE, cv2.CV_32F, (1, 3), normalize=False)),
        ("erode --footprint cross.txt --iterations 2", cv2.erode(IMAGE, CROSS, iterations=2)),
        ("dilate --cross 1", cv2.dilate(IMAGE, CROSS)),
        ("open --size 3", cv2.morphologyEx(IMAGE, cv2.MORPH_OPEN, SQUARE)),
        ("close --size 3", cv2.morphologyEx(IMAGE, cv2.MORPH_CLOSE, SQUARE)),
        ("gradient --size 3", cv2.morphologyEx(IMAGE, cv2.MORPH_GRADIENT, SQUARE)),
        ("top-hat --size 3", cv2.morphologyEx(IMAGE, cv2.MORPH_TOPHAT, SQUARE)),
        ("black-hat --size 3", cv2.morphologyEx(IMAGE, cv2.MORPH_BLACKHAT, SQUARE)),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_each_filter(run, line, expected):
    assert run(f"{line} é.png -o out.tif") == (0, "")
    same(read_image("out.tif"), expected)


def test_bilateral(run):
    assert run("bilateral é.png -o out.png --sigma-color 40 --sigma-space 2 --size 5") == (0, "")
    np.testing.assert_allclose(read_image("out.png").astype(int), cv2.bilateralFilter(IMAGE, 5, 40, 2), atol=1)


@pytest.mark.parametrize(("source", "output"), [("scan.tif", "out.npy"), ("scan.npy", "out.tif"), ("in", "out.tif")])
def test_a_volume_is_filtered_in_depth(run, source, output):
    assert run(f"dilate {source} -o {output} --disk 1 --volume") == (0, "")
    same(sf.io.open_volume(output)[:], ndimage.maximum_filter(SCAN, footprint=sf.filters.disk(1, ndim=3)))


def test_each_image_of_a_stack_is_filtered_alone(run):
    tifffile.imwrite("colour.tif", colour := noise((4, 9, 8, 3), "u1"))
    assert run("dilate colour.tif -o out.tif --size 3 --each") == (0, "")
    same(tifffile.imread("out.tif"), ndimage.maximum_filter(colour, (1, 3, 3, 1)))


def test_a_folder_of_unlike_images_with_a_bad_one(run):
    write_image("in/côté.TIF", other := noise((7, 9, 3)))
    Path("in/s9.png").write_bytes(b"\x89PNG cut")
    np.save("in/wide.npy", IMAGE.astype(np.int64))
    code, errors = run("dilate in -o in/out --size 3 --each")
    assert "2 of 7 files" in code
    assert ["s9.png" in line or "wide.npy" in line for line in errors.splitlines()] == [True, True]
    assert {path.name for path in Path("in/out").iterdir()} == {"côté.TIF", "s8.png", "s10.png", "s11.png", "s12.png"}
    same(read_image("in/out/côté.TIF"), cv2.dilate(other, SQUARE))
    same(read_image("in/out/s12.png"), cv2.dilate(SCAN[4], SQUARE))


def test_a_folder_changes_format_only_when_asked(run):
    write_image("in/photo.JPG", IMAGE)
    assert "--format png" in run("box in -o out --size 3 --each")[0]
    assert run("sobel in -o out --dx 1 --each --format tif") == (0, "")
    same(read_image("out/photo.tif"), cv2.Sobel(read_image("in/photo.JPG"), cv2.CV_32F, 1, 0))
    write_image("in/Photo.png", IMAGE)
    assert "would both become" in run("box in -o other --size 3 --each --format tif")[0]


def test_several_files_and_folders(run):
    Path("in/more").mkdir()
    write_image("in/more/deep.png", IMAGE)
    cv2.imwrite("old.pgm", IMAGE)
    assert "pass --each" in run("erode é.png scan.tif -o out --size 3 --volume")[0]
    assert "old.pgm is of a kind that is not written" in run("erode é.png old.pgm -o out --size 3 --each")[0]
    assert "is one of the inputs" in run("erode in/s8.png in/s9.png -o in --size 3 --each --overwrite")[0]
    assert "names a Zarr array" in run("erode in -o all.zarr --size 3 --each")[0]
    assert run("erode é.png -o run_0.6 --size 3 --each") == (0, "") and Path("run_0.6/é.png").exists()
    assert run("erode old.pgm scan.tif in/more in/more/deep.png -o out --size 3 --each --format tif") == (0, "")
    assert {path.name for path in Path("out").iterdir()} == {"old.tif", "scan.tif", "deep.tif"}
    same(read_image("out/old.tif"), cv2.erode(IMAGE, SQUARE))
    same(tifffile.imread("out/scan.tif")[3], cv2.erode(SCAN[3], SQUARE))


def test_subfolders_are_told_but_not_the_outputs_own(run):
    for name in "in/more", "in/out":
        Path(name).mkdir()
    plan = files.plan([Path("in")], Path("in/out"), volume=False, each=True, ending=None)
    assert (plan.passed_over.unentered, plan.passed_over.others) == ([Path("in/more")], [Path("in/scanner.log")])


def test_one_existing_output_stops_the_whole_folder(run):
    Path("out").mkdir()
    Path("out/s12.png").write_text("mine")
    before = contents()
    assert "pass --overwrite" in run("erode in -o out --size 1 --each")[0]
    assert contents() == before
    assert run("erode in -o out --size 1 --each --overwrite") == (0, "")
    same(read_image("out/s12.png"), SCAN[4])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("box scan.tif -o a.tif --size 3", "pass --each"),
        ("box scan.npy -o a.tif --size 3", "pass --each"),
        ("box in -o out --size 3", "pass --each"),
        ("box in -o a.tif --size 3 --each --volume", "pass one"),
        ("box absent -o out --size 3 --each", "no such file or folder"),
        ("box é.png -o scan.tif --size 3", "pass --overwrite"),
        ("box é.png -o in/../é.png --size 3 --overwrite", "one of the inputs"),
        ("correlate é.png -o scan.npy --kernel scan.npy --overwrite", "one of the inputs"),
        ("box in -o in --size 3 --each --overwrite", "the folder of the inputs"),
        ("box in -o in/all.tif --size 3 --volume", "among the slices"),
        ("box in -o all.tif --size 3 --each", "go to a folder"),
        ("box scan.tif -o a.png --size 3 --volume", "not a stack"),
        ("box é.png -o a.png --size 3 --format tif", "--format is for a folder"),
        ("box in -o out --size 3 --each --format gif", "choose from"),
        ("sobel é.png -o a.png --dx 1", "not float32; write a .tif"),
        ("sobel in -o out --dx 1 --each", "pass --format tif"),
        ("sobel scan.tif -o a.tif --dx 1 --volume", "pass --each"),
        ("box in -o out --size 3 --each --border mirror", "mirror"),
        ("box é.png -o a.png --size 3x3", "whole number"),
        ("gaussian é.png -o a.png --sigma 1,5", "write 1.5 for one number, or 1.0,5.0"),
        ("erode é.png -o a.png --size 3 --disk 1", "exactly one"),
        ("box in -o out --size 3 --each --device cuda:99", "cuda:99"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(run, line, message):
    before = contents()
    code, errors = run(line)
    assert code.startswith("error: ") and message in code and "\n" not in code
    assert not errors
    assert contents() == before


def test_one_image_is_no_volume(run):
    write_image("one.tif", IMAGE)
    assert "leave out --volume" in run("box one.tif -o out.tif --size 3 --volume")[0]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_being_terminated_leaves_no_file(tmp_path):
    np.save(tmp_path / "scan.npy", SCAN)
    stop_midway = "import signal; from surefoot.filters.streaming import Stream; from surefoot.cli import main; "
    stop_midway += "Stream.run = lambda stream: signal.raise_signal(signal.SIGTERM); main()"
    line = "filter box scan.npy -o out.tif --size 3 --each --device cpu"
    assert subprocess.run([sys.executable, "-c", stop_midway, *line.split()], cwd=tmp_path).returncode == 143
    assert [file.name for file in tmp_path.iterdir()] == ["scan.npy"]


def test_a_name_that_the_log_cannot_spell(run, monkeypatch):
    monkeypatch.setattr(sys, "stdout", log := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert not run("box é.png -o σ.png --size 3")[0]
    assert rb"\u03c3.png" in log.buffer.getvalue()


SIGNED = SCAN.astype(np.int16) * 8 - 1000


def save_as_imagej(path, values, **more):
    """A signed scan, as ImageJ stores it."""
    told = {"axes": "ZYX"[-values.ndim :], "spacing": 2.5, "unit": "micron", "cf": 0, "c0": -32768, "c1": 1} | more
    stored = (values.astype(np.int32) + 32768).astype(np.uint16)
    tifffile.imwrite(path, stored, imagej=True, resolution=(4, 2), metadata=told)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("median --size 3 --volume --border replicate", ndimage.median_filter(SIGNED, 3, mode="nearest")),
        ("gradient --size 3 --each", ndimage.morphological_gradient(SIGNED, (1, 3, 3))),
        ("row-sum --size 3 --each --border wrap", ndimage.correlate1d(SIGNED, [1, 1, 1], mode="wrap")),
        ("laplacian --each --border wrap", [ndimage.laplace(image, mode="wrap") for image in SIGNED]),
    ],
    ids=["median", "gradient", "row-sum", "laplacian"],
)
def test_a_tiff_keeps_its_spacing_and_its_calibration(run, line, expected):
    save_as_imagej("signed.tif", SIGNED)
    assert run(f"{line} signed.tif -o out.tif")[0] == 0
    result = sf.io.open_volume("out.tif")
    assert result.spacing == ((2.5, 0.5, 0.25), "µm")
    assert np.array_equal(result.calibrated(), expected)
    assert tifffile.imread("out.tif").shape == SIGNED.shape


def test_each_image_of_a_folder_keeps_its_calibration(run):
    Path("signed").mkdir()
    for number, image in enumerate(SIGNED):
        save_as_imagej(f"signed/{number}.tif", image + number, c0=-32768 - number)
    assert run("erode --size 3 signed --each -o out")[0] == 0
    assert np.array_equal(sf.io.open_volume("out").calibrated(), ndimage.minimum_filter(SIGNED, (1, 3, 3)))
    with pytest.warns(UserWarning, match="32-bit in ImageJ"):
        run("erode --size 3 signed --volume -o out.tif")
    with pytest.warns(UserWarning, match=r"write a \.tif"):
        run("erode --size 3 signed/0.tif -o out.png")
    tifffile.imwrite("signed/0.tif", tifffile.imread("signed/1.tif"))
    with pytest.warns(UserWarning, match="32-bit in ImageJ"):
        run("erode --size 3 signed --volume -o mixed.tif")


def test_a_damaged_description_does_not_stop_a_filter(run):
    tifffile.imwrite("ome.tif", SIGNED[0], description='<?xml version="1.0"?><OME Name="a&b"></OME>', metadata=None)
    with pytest.warns(UserWarning, match="no spacing"):
        assert run("median --size 1 ome.tif -o out.tif")[0] == 0
    assert np.array_equal(tifffile.imread("out.tif"), SIGNED[0])
