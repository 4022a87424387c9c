"""OpenCV's cascade files: both of its layouts are read, and the present one is written."""

from surefoot.haar.opencv_xml.reading import read
from surefoot.haar.opencv_xml.writing import write

__all__ = ["read", "write"]
