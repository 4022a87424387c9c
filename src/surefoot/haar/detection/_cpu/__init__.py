"""One sweep of a cascade on the CPU. `_gpu` offers the same names."""

from surefoot.haar.detection._cpu.scanning import WINDOWS_AT_ONCE, needs, scan

__all__ = ["WINDOWS_AT_ONCE", "needs", "scan"]
