"""One sweep of a cascade on a GPU. `_cpu` offers the same names."""

from surefoot.haar.detection._gpu.scanning import WINDOWS_AT_ONCE, needs, scan

__all__ = ["WINDOWS_AT_ONCE", "needs", "scan"]
