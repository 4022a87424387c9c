"""The units that testing machines and cameras write."""

import re
import unicodedata
from collections.abc import Mapping

NEWTONS = {"N": 1.0, "kN": 1e3, "MN": 1e6, "mN": 1e-3, "cN": 1e-2, "daN": 10.0, "gf": 9.80665e-3, "kgf": 9.80665}
NEWTONS |= {"lbf": 4.4482216152605, "kip": 4448.2216152605, "ozf": 0.27801385095378, "tf": 9806.65, "uN": 1e-6}
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0, "d": 86400.0}

# U+FFFD is what remains of a letter from another encoding than UTF-8.
_SPELLINGS = {
    "N": "newtons?",
    "kN": "kilonewtons?",
    "uN": "[µμ\ufffd]N",
    "ozf": "oz",
    "tf": "t|tonnes?",
    "gf": "g",
    "kgf": "kg|kp",
    "lbf": "lbs?|pounds?",
    "kip": "kips|klbf?",
    "s": "se[ckg]s?|seconds?|sekunden?",
    "ms": "mse[ck]s?|millis|millise[ck][a-z]*",
    "us": "[uµμ\ufffd]s(ecs?)?|micros|mi[ck]rose[ck][a-z]*",
    "ns": "nsecs?|nanos|nanose[ck][a-z]*",
    "min": "mins|minute[ns]?",
    "h": "hrs?|hours?|std|stunden?",
    "d": "days?",
}
_NOT_LOADS = re.compile(r"[kMG]?Pa|[kp]si|N/mm.*|m?V|[Vv]olts?|[mcuµμ\ufffd]m|in|%|mm/mm|k?N[ ·*-]?m|s|sec")
_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")


def named(word: str, family: Mapping[str, float]) -> str | None:
    """The unit of the family that a word stands for. Case matters only where it tells two apart, as mN from MN."""
    word = word.strip(" .")
    if word in family:
        return word
    found = [unit for unit in family if re.fullmatch(f"{unit}|{_SPELLINGS.get(unit, unit)}", word, re.IGNORECASE)]
    return found[0] if len(found) == 1 else None


def is_no_load(word: str) -> bool:
    return bool(_NOT_LOADS.fullmatch(word))


def is_unit(cell: str) -> bool:
    return bool(_BRACKETS.fullmatch(cell) or named(cell, NEWTONS | SECONDS) or is_no_load(cell))


def without_unit(heading: str) -> str:
    """The name in a heading such as Load (kN), Load/kN, Load in kN or Load_kN."""
    heading = unicodedata.normalize("NFKC", heading)
    if (bare := _BRACKETS.sub("", heading).strip()) != heading:
        return bare
    parts = re.fullmatch(r"(.+?)(?: in |[ _/,]+)([^ _/,]+)", heading)
    return parts[1] if parts and is_unit(parts[2]) else heading


def stated(heading: str, below: str, family: Mapping[str, float]) -> str:
    """A column's unit, from its heading and the cell below: in the family's spelling if it is one of those."""
    heading, below = (unicodedata.normalize("NFKC", text) for text in (heading, below))
    marked = [word for text in (below.strip("()[]{} "), *_BRACKETS.findall(heading)[::-1]) if (word := text.strip())]
    if family is SECONDS:
        heading = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading)  # as in TimeMs
    words = re.findall(r"(?:[^\W\d_]|\ufffd)+", _BRACKETS.sub("", heading))
    if family is NEWTONS:
        words = words[1:][-1:]  # A lone letter elsewhere names a channel.
        if other := next(filter(is_no_load, marked + words), None):
            return other
    else:
        words = [word for word in words if word not in ("d", "D", "H")]  # rather a delta, or a label
    known = (named(word, family) for word in marked + words[::-1])
    return next(filter(None, known), marked[0] if marked else "")
