"""Each block of shell in the manual runs as it is printed, from top to bottom, in a folder of its own."""

import io
import re
import shlex
import sys
from itertools import pairwise

import pytest

from surefoot import cli
from tests.docs import inputs
from tests.docs.test_pages import ROOT, TUTORIAL

# All that is left out: installing, a GPU's tools, and the tests and benchmarks themselves.
LEFT_OUT = re.compile(r"^(make|compute-sanitizer) |pip install|-m (venv|pytest|benchmarks|tests\.)|activate$")


def blocks():
    for page in ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {TUTORIAL}):  # That has a test of its own.
        for number, block in enumerate(re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL), 1):
            lines = [re.sub(r"(^|\s+)#.*", "", line) for line in block.replace("\\\n", "").splitlines()]
            if lines := [line for line in lines if line and not LEFT_OUT.search(line)]:
                yield pytest.param(lines, id=f"{page.name}-{number}")


@pytest.mark.parametrize("lines", list(blocks()))
def test_block(lines, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", None)  # restored afterwards, since main sets it
    for line in lines:
        # The log stands for what the reader's own program would pipe in.
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(inputs.LOG.encode())))
        words = shlex.split(line.rpartition(" | ")[2].partition(" > ")[0])
        assert words[0] == "surefoot", f"{line!r} is neither ours nor LEFT_OUT"
        if words[1] == "demo":  # `tests.wheel` runs it, so this only parses its options.
            words.append("--help")
        inputs.provide(word for before, word in pairwise(words) if before != "-o")
        monkeypatch.setattr(sys, "argv", words)
        with pytest.raises(SystemExit) as ended:
            cli.main()
        assert ended.value.code == (1 if words[1] == "explain" else 0), line  # 1: it found the log's error
