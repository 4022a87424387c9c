"""A cascade file as XML elements, and the numbers in them. Nothing outside the file is ever opened."""

import codecs
import re
from collections.abc import Sequence
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from surefoot.haar.models import RECTS
from surefoot.io.paths import damaged
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError
from surefoot.runtime.sizes import MiB

MOST_BYTES = 32 * MiB  # The largest stock cascade has 2.6 MiB.

_NOT_XML = {
    (b"%YAML", b"{"): "it is YAML or JSON, and only XML cascades are read; save it as .xml",
    (b"\x1f\x8b", b"PK\x03\x04"): "it is compressed; unpack it first",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "it is UTF-16 text, which OpenCV cannot read either; save it as UTF-8",
    (b"version https://git-lfs",): "it is a Git LFS pointer, not the cascade; run git lfs pull",
}
_WEB_PAGE = re.compile(rb"<!doctype\s+html|<html", re.IGNORECASE)
_DECLARATION = re.compile(rb"\A(\s*)<\?xml[^>]*\?>")
_NO_NUMBER = re.compile(r"[^0-9eE+.\s-]")  # Python would take "1_0" and "nan".
_SNIFFED = 1024  # bytes


def parse(file: BinaryIO) -> Any:
    """The first element under ``<opencv_storage>``, which is the one that OpenCV takes, whatever its name."""
    from lxml import etree

    data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise InputError(f"it is larger than {MOST_BYTES // MiB} MiB, the limit for a cascade; check the name")
    data = _without_comments(data.removeprefix(codecs.BOM_UTF8))
    _check_start(data.lstrip()[:_SNIFFED])
    if b"<!DOCTYPE" in data:
        raise InputError("it has a DOCTYPE, which no cascade has; remove it and the entities that it defines")
    # A fixed encoding, so that the parser sees the text that was just searched.
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, remove_pis=True)
    try:
        root = etree.fromstring(_DECLARATION.sub(rb"\1", data, count=1), parser)
    except etree.XMLSyntaxError as error:
        raise damaged(" ".join(error.msg.split())) from error
    if root.tag != "opencv_storage" or not len(root):
        raise InputError(f"it is XML, but its <{root.tag[:40]}> holds no OpenCV cascade; check the name")
    return root[0]


def _without_comments(data: bytes) -> bytes:
    """Published cascades have licences with "--" and Latin-1 in them, which XML forbids and OpenCV passes over."""
    kept, at = [], 0
    while (start := data.find(b"<!--", at)) >= 0 and (end := data.find(b"-->", start + 4)) >= 0:
        kept += [data[at:start], b"\n" * data.count(b"\n", start, end) or b" "]  # Lines keep their numbers.
        at = end + 3
    return b"".join([*kept, data[at:]])


def _check_start(start: bytes) -> None:
    for marks, cause in _NOT_XML.items():
        if start.startswith(marks):
            raise InputError(cause)
    if not start.startswith(b"<"):
        raise InputError("it is not XML; name a cascade, as OpenCV or surefoot writes it")
    if _WEB_PAGE.search(start):
        raise InputError("it is a web page, not the cascade that the page shows; download the raw file")


def fault(element: Any, cause: str) -> InputError:
    name = "the entry" if element.tag == "_" else f"<{element.tag[:40]}>"
    return InputError(f"{name} on line {element.sourceline:,} {cause}; copy or export the cascade again")


def optional(element: Any, name: str) -> Any:
    found = [each for each in element if each.tag == name]
    if len(found) > 1:
        raise fault(element, f"has <{name}> more than once")
    return found[0] if found else None


def child(element: Any, name: str) -> Any:
    if (found := optional(element, name)) is None:
        raise fault(element, f"has no <{name}>")
    return found


def entries(element: Any) -> list[Any]:
    if not (found := list(element)):
        raise fault(element, "is empty")
    return found


def word(element: Any) -> str:
    return (element.text or "").strip().strip('"')


def runs(elements: Sequence[Any]) -> tuple[HostArray, HostArray]:
    """The numbers in all the elements, as doubles, and how many each holds."""
    texts = [each.text or "" for each in elements]
    words = [text.split() for text in texts]
    values = _doubles("".join(texts), list(chain.from_iterable(words)))
    if values is None or any(map(len, elements)):
        for element, text in zip(elements, texts, strict=True):
            if len(element) or _doubles(text, text.split()) is None:
                raise fault(element, f"holds something other than numbers: {' '.join(text.split())[:60]!r}")
    assert values is not None
    return values, np.array([len(each) for each in words], np.int64)


def _doubles(text: str, words: list[str]) -> HostArray | None:
    try:
        return None if _NO_NUMBER.search(text) else np.array([*map(float, words)], np.float64)
    except ValueError:
        return None


def numbers(elements: Sequence[Any], count: int) -> HostArray:
    """float64 [elements, count]"""
    values, counts = runs(elements)
    if len(wrong := np.flatnonzero(counts != count)):
        raise fault(elements[wrong[0]], f"holds {counts[wrong[0]]:,} numbers, and not {count}")
    return values.reshape(-1, count)


def whole(element: Any, count: int = 1) -> list[int]:
    values = numbers([element], count)[0]
    if not ((np.abs(values) < 2**31) & (values == np.rint(values))).all():
        raise fault(element, f"holds {word(element)[:40]!r}, where whole numbers of 32 bits belong")
    return [int(value) for value in values]


def haar_features(features: Sequence[Any]) -> dict[str, HostArray]:
    """A model's rects, weights and tilted. Both layouts write a feature alike."""
    lists = [child(feature, "rects") for feature in features]
    for each in lists:
        if not 1 <= len(each) <= RECTS:
            raise fault(each, f"has {len(each):,} rectangles, and not 1 to {RECTS}")
    table = np.zeros((len(features), RECTS, 5))
    present = np.arange(RECTS) < np.array([len(each) for each in lists])[:, None]
    table[present] = numbers(list(chain.from_iterable(lists)), 5)
    flags = {at: flag for at, each in enumerate(features) if (flag := optional(each, "tilted")) is not None}
    tilted = np.zeros(len(features))
    tilted[list(flags)] = numbers(list(flags.values()), 1)[:, 0]
    return {"rects": table[..., :4], "weights": table[..., 4], "tilted": tilted}
