"""The package imports only what pyproject.toml declares, even where another dependency happens to bring it."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
FOR_DEVELOPERS = ("test", "ci")


def imported():
    for file in ROOT.glob("src/**/*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_every_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [each for name, each in project["optional-dependencies"].items() if name not in FOR_DEVELOPERS]
    declared = set(re.findall(r"[a-z][\w-]*", str([project["dependencies"], extras])))
    providers = packages_distributions()
    undeclared = {
        name
        for name in {module.partition(".")[0] for module in imported()} - {"surefoot", *sys.stdlib_module_names}
        if declared.isdisjoint(each.lower().replace("_", "-") for each in providers.get(name, [name]))
    }
    assert not undeclared
