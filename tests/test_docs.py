"""The examples in the manual and in docstrings run as they are printed."""

import doctest
import re
import sys
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import surefoot as sf
from surefoot.dic import correlation, strains
from surefoot.jpeg import decoding, encoding
from surefoot.primitives import histograms, integrals, reduction, scans, selection, sorting
from tests.dic.scenes import SHAPE, gentle_pair

ROOT = Path(__file__).parent.parent
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text("utf-8")
]
JOB_MODULES = [
    import_module(".".join(path.relative_to(ROOT / "src").with_suffix("").parts))
    for job in ("voxels", "haar")
    for path in sorted(ROOT.glob(f"src/surefoot/{job}/**/*.py"))
    if ">>>" in path.read_text("utf-8")
]


def examples_in(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, image in zip(("ref.tif", "def.tif", "mask.png"), (*gentle_pair(), np.ones(SHAPE, bool)), strict=True):
        sf.io.write_image(name, image)
    examples = [example for example in examples_in(page) if "import cupy" not in example]
    assert examples
    exec("\n".join(examples), {})
    plt.close("all")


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


@pytest.mark.parametrize(
    "module",
    [
        correlation,
        strains,
        decoding,
        encoding,
        histograms,
        integrals,
        reduction,
        scans,
        selection,
        sorting,
        *JOB_MODULES,
    ],
    ids=lambda module: module.__name__,
)
def test_docstrings(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted
    assert not outcome.failed
