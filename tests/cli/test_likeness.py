"""What docs/commands.md says of all jobs."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import typer

import surefoot as sf
from surefoot import cli
from tests.haar.test_xml import STORED
from tests.io.test_volumes import noise

IMAGE = noise((40, 43), "u1")
FILTER, JPEG, HAAR = "filter box --size 3 --each -o out", "jpeg -o out", "haar detect c.xml -o out.csv"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Returns a command's exit code or message, its output and its standard error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", None)  # restored afterwards, since main sets it
    Path("in").mkdir()
    for name in "ab":
        sf.io.write_image(f"in/{name}.png", IMAGE)
    shutil.copy(STORED, "c.xml")
    np.save("scan.npy", noise((9, 10, 11), "u1"))

    def command(line):
        monkeypatch.setattr(sys, "argv", ["surefoot", *shlex.split(line), "--device=cpu"])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capsys.readouterr()

    return command


def commands(command, name=""):
    if not hasattr(command, "commands"):
        yield name, {option for parameter in command.params for option in parameter.opts}
    for word, each in getattr(command, "commands", {}).items():
        yield from commands(each, f"{name} {word}".strip())


def test_options_come_in_the_same_sets():
    for name, options in commands(typer.main.get_command(cli.app)):
        assert "--overwrite" not in options or {"-o", "--output"} <= options, name
        assert "--device" not in options or {"--memory", "--threads"} <= options, name
        assert ("--workers" in options) == ("--scheduler" in options), name


@pytest.mark.parametrize("job", [FILTER, JPEG, HAAR])
def test_a_batch_tells_what_it_skipped_and_what_failed(run, job):
    Path("in/notes.txt").write_text("no image")
    Path("in/cut\x7f.png").write_bytes(b"\x89PNG cut")
    code, output, errors = run(f"{job} in")
    assert code.startswith("error: 1 of 3 ") and "as listed above" in code
    assert errors.startswith("error: ") and errors.count("\n") == 1 and "cut\\x7f.png" in errors
    assert output.startswith("Skipped   1 file of other kinds: .txt\n") and " on cpu in " in output
    assert "\nResult    out" in output


@pytest.mark.parametrize("job", ["filter box --size 3 --each -o", "jpeg -o", f"{HAAR} --picture"])
def test_a_folder_is_told_from_a_file_by_one_rule(run, job):
    Path("store").mkdir()
    Path("store/zarr.json").write_text("{}")
    for output in "store", "new.zarr":
        assert f"{output} names a Zarr array, but the results go to a folder" in run(f"{job} {output} in")[0]
    assert re.search("new.webp.*: name (one|a folder)$", run(f"{job} new.webp in")[0])
    assert [path.name for path in Path("store").iterdir()] == ["zarr.json"] and not list(Path().glob("new*"))
    assert run(f"{job} results.v2 in/a.png")[0] == 0
    assert len(list(Path("results.v2").iterdir())) == 1


@pytest.mark.parametrize("job", [FILTER, JPEG])
def test_a_batch_is_resumed(run, job):
    assert run(f"{job} in/a.png")[0] == 0
    (first,) = Path("out").iterdir()
    first.write_text("kept")
    assert "(1 of 2 files to be written): pass --overwrite" in run(f"{job} in/a.png in/b.png")[0]
    assert "exclude each other" in run(f"{job} in --overwrite --skip-existing")[0]
    code, output, _ = run(f"{job} in --skip-existing")
    assert code == 0 and output.startswith("Skipped   1 file whose output exists\n")
    assert first.read_text() == "kept" and sf.io.read_image(first.with_stem("b")).shape == IMAGE.shape
    assert run(f"{job} in --skip-existing") == (0, "Skipped   2 files whose output exists\n", "")


@pytest.mark.parametrize("form", ["--value-range -5 900", "--value-range -5,900", "--value-range=-5,900"])
def test_a_range_is_two_words_or_one(run, form):
    sf.io.write_image("deep.tif", deep := IMAGE.astype(np.int16) * 3)
    assert run(f"jpeg {form} deep.tif -o deep.jpg")[0] == 0
    expected = sf.jpeg.decode(sf.jpeg.encode(deep, value_range=(-5, 900)))
    np.testing.assert_array_equal(sf.io.read_image("deep.jpg"), expected)
    assert run(f"voxels render scan.npy -o a.png --size 16 {form}")[0] == 0
    assert run("voxels render scan.npy b.png --size 16x16 --value-range -5 900")[0] == 0
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()


@pytest.mark.parametrize("outputs", ["", "a.vdb -o b.vdb"])
def test_one_output_is_needed(run, outputs):
    code, _, errors = run(f"voxels convert scan.npy {outputs}")
    assert code == 2 and "name one output" in errors


def test_a_files_setting_is_not_blamed_on_the_option(run):
    Path("s.toml").write_text("step = 0")
    assert "s.toml: step is 0" in run("dic track in -o t.h5 --settings s.toml --step 5")[0]


def test_a_range_needs_both_ends(run):
    code, _, errors = run("voxels render scan.npy a.png --value-range 1")
    assert code == 2 and "--value-range" in errors


def test_only_a_batch_skips_what_exists(run):
    assert "is for a folder of outputs" in run("filter box --size 3 in/a.png -o a.png --skip-existing")[0]


def test_a_decimal_comma_is_not_taken_for_a_range(run):
    assert "cannot read 1,5" in run("jpeg in --value-range 0,5 1,5 -o out")[0]


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("dic pair in/a.png in/b.png -o a.h5 --min-zncc 5", "--min-zncc"),
        ("filter bilateral in/a.png -o a.png --sigma-space 1 --sigma-color=-1", "--sigma-color"),
        (f"{JPEG} in --quality 101", "--quality"),
        (f"{HAAR} in --scale-factor 0", "--scale-factor"),
        ("voxels render scan.npy -o a.png --samples 0", "--samples"),
    ],
)
def test_an_error_names_the_option_as_typed(run, line, option):
    assert run(line)[0].startswith(f"error: {option} is ")
