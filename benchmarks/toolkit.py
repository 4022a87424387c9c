"""The CUDA toolkit's libraries, for peers that are called through ctypes."""

import ctypes
import os
from functools import cache
from pathlib import Path


@cache
def library(name: str) -> ctypes.CDLL | None:
    """The toolkit's, or else wherever cuda.pathfinder finds one, as in NVIDIA's wheels."""
    try:
        for path in Path(os.environ.get("CUDA_PATH", "/usr/local/cuda")).glob(f"lib64/lib{name}.so.*"):
            return ctypes.CDLL(str(path))
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return ctypes.CDLL(load_nvidia_dynamic_lib(name).abs_path)
    except (ImportError, OSError, RuntimeError):
        return None
