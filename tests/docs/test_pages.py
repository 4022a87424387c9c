"""The manual's Python, its tutorial and the scripts in examples/ run as they are printed."""

import csv
import doctest
import re
import runpy
import shlex
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import surefoot as sf
from surefoot import cli
from tests.dic.scenes import SHAPE, gentle_pair

ROOT = Path(__file__).parents[2]
TUTORIAL = ROOT / "docs/tutorial.md"
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "```python" in page.read_text("utf-8") and page != TUTORIAL
]
SCRIPTS = sorted(set(ROOT.glob("examples/*.py")) - {ROOT / "examples/five_jobs.py"})  # The demo's tests run that.


def examples_in(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, image in zip(("ref.tif", "def.tif", "mask.png"), (*gentle_pair(), np.ones(SHAPE, bool)), strict=True):
        sf.io.write_image(name, image)
    examples = [example for example in examples_in(page) if "import cupy" not in example]
    assert examples
    exec("\n".join(examples), {"__name__": "__main__"})
    plt.close("all")


def test_tutorial(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", None)  # restored afterwards, since main sets it
    names, printed = {}, ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(block, names)
        elif language == "toml":
            Path(block.split()[1]).write_text(block, "utf-8")
        elif language == "sh":
            for line in block.splitlines():
                monkeypatch.setattr(sys, "argv", shlex.split(line))
                with pytest.raises(SystemExit, match=r"^0$"):
                    cli.main()
            printed = capsys.readouterr().out
        else:
            assert doctest.OutputChecker().check_output(block, printed, doctest.ELLIPSIS), printed

    for curve in names["curve"], sf.dic.stress_strain(sf.dic.load("test.h5")):
        assert curve.modulus == pytest.approx(70_000, rel=0.01)
        assert curve.poisson == pytest.approx(0.33, abs=0.01)
    assert names["series"][-1].valid.all()
    rows = list(csv.DictReader(Path("curves.csv").read_text("utf-8-sig").splitlines()))
    for heading, truth, error in ("stress [MPa]", "stress_at", 0.01), ("axial strain [engineering]", "strain_at", 1e-4):
        np.testing.assert_allclose([float(row[heading]) for row in rows], names[truth](np.arange(60)), atol=error)
    assert all(Path(name).stat().st_size for name in ("first-frame.html", "test.html", "again.html", "film.mp4"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "import cupy" in "".join(examples_in(page))], ids=lambda page: page.name
)
def test_page_with_cupy(page, gpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "cupy", gpu)
    if not hasattr(gpu, "RawKernel"):  # The emulator has only modules.

        def raw_kernel(code, name):
            return gpu.RawModule(code=code, name_expressions=[name]).get_function(name)

        monkeypatch.setattr(gpu, "RawKernel", raw_kernel, raising=False)
    exec("\n".join(examples_in(page)), {})


def test_the_least_calibration():
    (text,) = re.findall(r"```json\n(.*?)```", (ROOT / "docs/calibration.md").read_text("utf-8"), re.DOTALL)
    assert sf.dic.Calibration.from_json(text).baseline == pytest.approx(np.hypot(95, 33))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_script(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
