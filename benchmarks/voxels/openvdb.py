"""OpenVDB as a peer. It has no wheel, so it runs in the system's Python, or the one that OPENVDB_PYTHON names."""

import json
import os
import subprocess
from pathlib import Path

from benchmarks.table import Peer
from benchmarks.trials import require

PYTHON = Path(os.environ.get("OPENVDB_PYTHON", "/usr/bin/python3"))
SCRIPT = Path(__file__).absolute().with_name("openvdb_peer.py")


def peer(active_count: int, *words: object, within: float = 0) -> Peer:
    """Its time for one task of the script, whose grid must have as many active voxels as ours, `within` a share."""
    if not PYTHON.exists():
        return "OpenVDB", "missing"
    done = subprocess.run([PYTHON, "-I", SCRIPT, *map(str, words)], stdout=subprocess.PIPE, check=True)
    if (found := json.loads(done.stdout)) is None:
        return "OpenVDB", "missing"
    agrees = abs(found["active"] - active_count) <= within * active_count
    require(agrees, f"{active_count} active voxels, but OpenVDB has {found['active']}")
    return f"OpenVDB {found['version']}", found["seconds"]
