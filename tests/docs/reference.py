"""``python -m tests.docs.reference`` writes docs/reference/ from the public modules' ``__all__`` and docstrings."""

import enum
import inspect
import re
import textwrap
from functools import cached_property
from pathlib import Path

import surefoot as sf

FOLDER = Path(__file__).parents[2] / "docs/reference"
NOTICE = "<!-- Generated from the docstrings. Change those, and run: make reference -->"
GRANTED = "Examples take for granted `import numpy as np`, `import surefoot as sf` and the names on their page."
LISTS = {"Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns"}  # numpydoc's sections of terms
WIDTH = 100  # of a signature


def pages():
    """The text of each, by file name."""
    packages = {f"{name}.md": value for name, value in public(sf).items() if inspect.ismodule(value)}
    return {"README.md": page(sf)} | {name: page(package) for name, package in packages.items()}


def public(module):
    return {name: getattr(module, name) for name in sorted(module.__all__, key=lambda name: (name.lower(), name))}


def page(module):
    prefix = module.__name__.replace("surefoot", "sf")
    rows, entries, seen = [], [], {}
    for name, value in public(module).items():
        if inspect.ismodule(value):
            rows.insert(sum(".md)" in row for row in rows), f"| [`sf.{name}`]({name}.md) | {summary(value)} |")
        elif not callable(value):
            rows.append(f"| `{name}` | `{value!r}` |")
        else:
            # The kind keeps apart the anchors of names that differ only in case.
            kind = "class " if inspect.isclass(value) else ""
            rows.append(f"| [`{name}`](#{kind.replace(' ', '-')}{name.lower()}) | {summary(value)} |")
            entries += [f"## {kind}`{name}`", signature(f"{prefix}.{name}", value), markdown(value)]
            entries += members(value, seen) if kind else []
    table = "\n".join(["| Name | What it is |", "|---|---|", *rows])
    return (
        "\n\n".join(filter(None, [NOTICE, f"# `{module.__name__}`", markdown(module), table, GRANTED, *entries])) + "\n"
    )


def members(owner, seen):
    """Those with a docstring. `seen` names the ones that the page has described, which other classes inherit too."""
    if issubclass(owner, enum.Enum):
        yield ", ".join(f"`{member.name}` = {member.value!r}" for member in owner)
    ours = [base for base in reversed(owner.__mro__) if base.__module__.startswith("surefoot.")]
    for name, value in sorted({name: value for base in ours for name, value in vars(base).items()}.items()):
        is_method = inspect.isfunction(getattr(value, "__func__", value))
        if not name.startswith("_") and (is_method or isinstance(value, property | cached_property)) and value.__doc__:
            title = f"{owner.__name__}.{name}"
            yield f"### `{title}`"
            if (first := seen.setdefault(value, title)) != title:
                yield f"As [`{first}`](#{first.replace('.', '').lower()})."
            else:
                yield signature(title, getattr(owner, name)) if is_method else ""
                yield markdown(getattr(owner, name))


def signature(name, value):
    """Without annotations, since the docstring gives the types."""
    if inspect.isclass(value) and issubclass(value, enum.Enum | Exception):
        return ""
    parameters = inspect.signature(value).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters if each.name != "self"])
    text = re.sub(r"<class '(.+?)'>", r"\1", f"{name}{bare}").replace("<factory>", "...")
    return f"```python\n{textwrap.fill(text, WIDTH, subsequent_indent='    ', break_on_hyphens=False)}\n```"


def summary(value):
    first = " ".join(inspect.getdoc(value).partition("\n\n")[0].split())
    return prose(re.split(r"(?<=\.) (?=[A-Z`])", first)[0]).replace("|", r"\|")


def markdown(value):
    introduction, *sections = re.split(r"\n\n(.+)\n-{3,}\n", inspect.getdoc(value))
    parts = [prose(introduction)]
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        if heading == "Examples":
            body = f"```pycon\n{body.replace('  # doctest: +SKIP', '')}\n```"
        else:
            body = "\n".join(map(item, re.split(r"\n+(?=\S)", body))) if heading in LISTS else prose(body)
        parts += [f"**{heading}**", body]
    return "\n\n".join(parts)


def item(text):
    term, _, meaning = text.partition("\n")
    name, _, kind = term.partition(" : ")
    kind, meaning = prose(kind), prose(" ".join(meaning.split()))
    return f"- `{name}`" + (kind and f" *{kind}*") + (meaning and f": {meaning}")


def prose(text):
    """Outside code, escapes what Markdown would take for emphasis or a tag."""
    return re.sub(r"(`+).+?\1|[*<]", lambda found: found[0] if found[1] else f"\\{found[0]}", text, flags=re.DOTALL)


if __name__ == "__main__":
    fresh = pages()
    FOLDER.mkdir(exist_ok=True)
    for file in FOLDER.glob("*.md"):
        file.unlink()
    for name, text in fresh.items():
        (FOLDER / name).write_text(text, "utf-8", newline="\n")
