"""GPU imaging for Python that finishes the job."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from surefoot.runtime.errors import DeviceError, Error, InputError, OutOfMemoryError
from surefoot.runtime.settings import configure, using

if TYPE_CHECKING:
    from surefoot import cluster, dic, filters, haar, io, jpeg, primitives, voxels
    from surefoot.runtime.discovery import devices

__version__ = "0.1.0"
__all__ = ["DeviceError", "Error", "InputError", "OutOfMemoryError", "configure", "devices", "using"]
__all__ += ["cluster", "dic", "filters", "haar", "io", "jpeg", "primitives", "voxels"]


def __getattr__(name: str) -> Any:
    """Load NumPy and everything heavier on first use, so that importing is free."""
    if name in ("cluster", "dic", "filters", "haar", "io", "jpeg", "primitives", "voxels"):
        return import_module(f"surefoot.{name}")
    if name == "devices":
        return import_module("surefoot.runtime.discovery").devices
    raise AttributeError(f"module 'surefoot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
