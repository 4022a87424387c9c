"""Sparse grids, in parts. A row that fails is reported, and the others still run."""

import traceback
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from benchmarks.table import Row

# Each is a module whose `trials(device)` yields names, with the functions that make their rows.
PARTS = {
    "points": ("cuda",),
    "smooth": ("cuda",),
    "first": ("cuda",),
    "dense": ("cpu",),
    "budget": ("cuda", "cpu"),
    "operations": ("cuda", "cpu"),
    "files": ("cpu",),
    "meshes": ("cuda", "cpu"),
    "rendering": ("cuda", "cpu"),
}


def rows(options: Namespace) -> Iterator[Row]:
    failed: list[str] = []
    for device in sorted(options.devices, reverse=True):
        for part in options.part or PARTS:
            if device not in PARTS[part]:
                continue
            with _reported(f"{part}, {device}", failed):
                for name, trial in import_module(f"{__name__}.{part}").trials(device):
                    if options.match.search(name):
                        with _reported(name, failed):
                            yield trial(name)
    if failed:
        raise SystemExit("these failed: " + "; ".join(failed))


@contextmanager
def _reported(name: str, failed: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception:
        failed.append(name)
        print(f"FAILED: {name}\n{traceback.format_exc(limit=-6)}", flush=True)
