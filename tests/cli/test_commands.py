"""The commands, as a user types them."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest

import surefoot as sf
from surefoot import cli
from tests.dic.scenes import GENTLE, SHAPE, assert_measures, gentle_pair
from tests.doctor import machines

PAIR = "dic", "pair", "réf.TIF", "def.png"


@pytest.fixture
def surefoot(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds a pair of images. Returns its exit code or message, and its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", None)  # restored afterwards, since main sets it
    reference, deformed = gentle_pair()
    sf.io.write_image("réf.TIF", reference.astype(np.uint16) * 16)
    sf.io.write_image("def.png", np.dstack([deformed] * 3))

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["surefoot", *words])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, capsys.readouterr().out

    return run


def test_a_lack_of_memory_outside_any_call_is_one_line(surefoot, monkeypatch):
    monkeypatch.setattr(sf.dic.Field, "plot", lambda *_, **__: np.empty(2**60, np.uint8))
    assert surefoot(*PAIR, "-o", "result.h5")[0].startswith("error: memory ran out on the host (Unable to allocate")
    assert sf.dic.load("result.h5").valid.any()


def test_pair(surefoot):
    code, output = surefoot(*PAIR, "-o", "result.h5", "--radius", "10", "--order", "2", "--measure", "hencky")
    field = sf.dic.load("result.h5")
    assert code == 0
    assert_measures(field, GENTLE, 0.05)
    assert (field.settings["radius"], field.settings["order"], field.saved_strain.measure) == (10, 2, "hencky")
    assert f"ok {field.valid.sum()}" in " ".join(output.split())
    assert sf.io.read_image("result.h5.png").std() > 10
    assert surefoot(*PAIR, "-o", "again.vtk", "--start", "result.h5")[0] == 0


def test_pair_with_a_mask_and_points(surefoot, tmp_path):
    sf.io.write_image("mask.jpg", (np.indices(SHAPE)[1] < 75).astype(np.uint8) * 255)
    (tmp_path / "points.csv").write_text("Gauges\nx;y\n\n50,5;60\n100;60\n")
    assert surefoot(*PAIR, "-o", "out.csv", "--mask", "mask.jpg", "--points", "points.csv")[0] == 0
    first, second = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert float(first["u"]) == pytest.approx(GENTLE(50.5, 60)[0], abs=0.02)
    assert (first["status"], second["status"]) == ("ok", "masked")


def test_a_line_of_points_is_saved_without_strain(surefoot):
    assert surefoot(*PAIR, "-o", "line.h5", "--region", "20", "50", "120", "50")[0] == 0
    assert sf.dic.load("line.h5").saved_strain is None


def test_outputs_are_replaced_only_when_asked_and_inputs_never(surefoot, tmp_path):
    (tmp_path / "old.h5.png").write_text("mine")
    before = (tmp_path / "def.png").read_bytes()
    assert "pass --overwrite" in surefoot(*PAIR, "-o", "old.h5")[0]
    assert "one of the inputs" in surefoot(*PAIR, "-o", "new.h5", "--picture", "def.png", "--overwrite")[0]
    assert ((tmp_path / "old.h5.png").read_text(), (tmp_path / "def.png").read_bytes()) == ("mine", before)
    assert not list(tmp_path.glob("*.h5"))
    assert surefoot(*PAIR, "-o", "old.h5", "--overwrite")[0] == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "a.xlsx"], ".h5"),
        (["-o", "nowhere/a.h5"], "no folder"),
        (["-o", "a.h5", "--window", "4"], "must be odd"),
        (["-o", "a.h5", "--mask", "absent.png"], "no such file"),
        (["-o", "a.h5", "--mask", "def.png"], "more than two shades"),
        (["-o", "a.h5", "--memory", "1KiB"], "the budget is 1.0 KiB"),
        (["-o", "a.h5", "--device", "cuda:99"], "cuda:99"),
    ],
)
def test_an_error_is_one_line(surefoot, words, message):
    code, output = surefoot(*PAIR, *words)
    assert code.startswith("error: ")
    assert message in code
    assert "\n" not in code
    assert not output


def test_nothing_measured_is_a_failure_with_a_picture(surefoot, tmp_path):
    sf.io.write_image("def.png", np.zeros(SHAPE, np.uint8))
    assert "most are 'poor match'" in surefoot(*PAIR, "-o", "a.h5")[0]
    assert (tmp_path / "a.h5.png").exists()


def test_the_picture_does_not_take_a_photographs_name(surefoot):
    assert surefoot(*PAIR, "-o", "def.h5", "--step", "20")[0] == 0


def test_version(surefoot, monkeypatch):
    monkeypatch.setattr("surefoot.__version__", "1.2.3")
    assert surefoot("--version") == (0, "surefoot 1.2.3\n")


@pytest.mark.parametrize(("models", "columns"), [((), "cpu"), ((machines.RTX_3060,), "cpu, cuda:0")])
def test_doctor(surefoot, monkeypatch, models, columns):
    monkeypatch.setattr("surefoot.doctor.gathering.gather", lambda *_: machines.pose(*models))
    code, output = surefoot("doctor")
    assert code == 0
    assert output.count("passed") == 5 + 7 * len(models)
    assert output.endswith(f"All five jobs work on: {columns}.\n")


def test_doctor_names_the_cure(surefoot, monkeypatch):
    machine = machines.pose(machines.GTX_1080, changes={"kernel cuda:0": machines.BAD_TARGET})
    monkeypatch.setattr("surefoot.doctor.gathering.gather", lambda *_: machine)
    code, output = surefoot("doctor")
    assert code == 1
    assert all(text in output for text in ("FAILED", "not run", "GTX 1080", "invalid value for --gpu-architecture"))
    code, data = surefoot("doctor", "--json")
    told = json.loads(data)
    assert (code, told["ok"], told["gpu"], told["devices"][1]["checks"]["kernel"]) == (1, False, False, "error")
    assert [output.count(f"    {command}\n") for command in told["findings"][0]["commands"]] == [1, 1]


@pytest.mark.parametrize("words", [["--help"], ["dic", "pair", "--help"], ["filter", "open", "--help"]])
def test_help_loads_nothing_heavy(words):
    command = [sys.executable, "-X", "importtime", "-m", "surefoot", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Usage" in done.stdout
    assert not {"numpy", "rich", "cupy"} & set(done.stderr.split())
