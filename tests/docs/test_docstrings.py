"""Every docstring's example runs: a public one with only the names that the reference says it takes for granted.

``+SKIP`` marks an example that needs a reader's own files or results. It gets small ones, and may print anything.
"""

import doctest
import re
from importlib import import_module

import matplotlib.pyplot as plt
import numpy as np
import pytest

import surefoot as sf
from tests.docs import inputs
from tests.docs.test_pages import ROOT


def volume_names():
    reference, deformed = inputs.scans((80, 96, 136))
    return {"reference": reference, "field": sf.dic.correlate_volumes(reference, deformed, radius=8, step=14)}


def field_names():
    return {"reference": inputs.gentle_pair()[0], "field": inputs.field()}


GIVEN = {
    "BaseField.save": field_names,
    "BaseField.plot": field_names,
    "VolumeField.plot": volume_names,
    "export": lambda: {"series": inputs.series()},
    "write_mesh": lambda: {"bone": sf.voxels.from_dense(inputs.ct(), threshold=300)},
}
WRITTEN = {"track": "result.h5"}  # a name that other examples read


def docstrings():
    for file in sorted(ROOT.glob("src/surefoot/**/*.py")):
        if ">>> " in file.read_text("utf-8"):
            name = ".".join(file.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
            module = import_module(name)
            found = [each for each in doctest.DocTestFinder().find(module) if each.examples]
            assert found, name
            yield from (pytest.param(module, each, id=each.name) for each in found)


@pytest.mark.parametrize(("module", "docstring"), list(docstrings()))
def test_example(module, docstring, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = docstring.name.removeprefix(f"{module.__name__}.")
    package = import_module(".".join(module.__name__.split(".")[:2]))
    if name.partition(".")[0] in getattr(package, "__all__", ()):
        docstring.globs = {each: getattr(package, each) for each in package.__all__}
    docstring.globs |= {"np": np, "sf": sf, **GIVEN.get(name, dict)()}
    for example in docstring.examples:
        if example.options.pop(doctest.SKIP, False):
            inputs.provide(set(re.findall(r'"(.+?)"', example.source)) - {WRITTEN.get(name)})
            example.want, example.options[doctest.ELLIPSIS] = "...", True
    assert doctest.DocTestRunner().run(docstring) == (0, len(docstring.examples))
    plt.close("all")
