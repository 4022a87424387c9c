"""The reference is that of today's docstrings."""

import inspect

import surefoot as sf
from tests.docs import reference


def test_it_is_up_to_date():
    stored = {file.name: file.read_text("utf-8") for file in reference.FOLDER.glob("*.md")}
    stale = {name for name, _ in stored.items() ^ reference.pages().items()}
    assert not stale, "run `make reference`, or `python -m tests.docs.reference`, and commit docs/reference/"


def test_every_public_name_has_a_docstring():
    for module in sf, *filter(inspect.ismodule, reference.public(sf).values()):
        for name, value in reference.public(module).items():
            # Dataclasses and named tuples make one up from their signature.
            assert not callable(value) or not (value.__doc__ or f"{name}(").startswith(f"{name}("), name
