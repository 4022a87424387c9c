"""The examples in the manual and in docstrings run as they are printed."""

import doctest
import re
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, image in zip(("ref.tif", "def.tif", "mask.png"), (*gentle_pair(), np.ones(SHAPE, bool)), strict=True):
        sf.io.write_image(name, image)
    examples = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
    plt.close("all")


@pytest.mark.parametrize(
    "module", [correlation, strains, decoding, encoding, histograms, integrals, reduction, scans, selection, sorting]
)
def test_docstrings(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted
    assert not outcome.failed
