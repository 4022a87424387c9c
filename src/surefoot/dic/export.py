"""The name under which `files` imports the writers of `formats`."""

from surefoot.dic.formats import write_csv, write_vtk

__all__ = ["write_csv", "write_vtk"]
