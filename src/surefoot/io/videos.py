"""Videos, through OpenCV's FFmpeg. Their counts of frames and their seeking can both be wrong, so neither is used."""

import threading
from pathlib import Path
from typing import Any

import numpy as np

from surefoot.io.paths import damaged, reading
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError, warn

SUFFIXES = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg", ".mts", ".mxf")

_GREY = (b"Y800", b"Y1\0\x10")  # FFmpeg's tags for grey of 8 and 16 bits, which OpenCV can hand over as it is
_DEPTHS = range(9, 17)  # the last byte of the tags of other formats with more than 8 bits
_PATIENCE = 100  # frames in a row that cannot be decoded, after which the video has ended


class Video:
    """Decodes in order, so the next frame is quick, and an earlier one is slow. Its file stays open until `close`."""

    def __init__(self, path: Path) -> None:
        import cv2

        self._path, self._lock = path, threading.Lock()
        self._capture: Any = None
        self._next = 0
        times: list[float] = []
        with reading(path):
            capture, failures = self._open(), 0
            while failures < _PATIENCE:
                if capture.grab():
                    times += [*[np.nan] * failures, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000]
                    failures = 0
                else:
                    failures += 1
            stated, tag = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), _pixel_format(capture)
            capture.release()
            if not times:
                raise damaged("none of its frames can be decoded")
        self.count, self.times = len(times), _completed(np.array(times))
        if stated > self.count:
            cause = "if it is damaged, the numbers and times of frames after the damage can be too low"
            warn(f"{path} has {self.count:,} frames, where its header says {stated:,}: {cause}")
        if tag not in _GREY and tag[3] in _DEPTHS:
            cure = "export its frames as 16-bit TIFF to use them all"
            warn(f"{path} has {tag[3]} bits a sample, of which 8 are read: {cure}")

    def read(self, index: int) -> HostArray:
        import cv2

        with self._lock, reading(self._path):
            if self._capture is None or index < self._next:
                self._capture, self._next = self._open(), 0
            while self._next <= index:
                decoded = self._capture.grab()
                self._next += 1
            pixels = self._capture.retrieve()[1] if decoded else None
            if self._next == self.count:
                self._capture = None
            if pixels is None:
                raise damaged(f"frame {index} cannot be decoded")
        return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)

    def close(self) -> None:
        with self._lock:
            self._capture = None

    def _open(self) -> Any:
        import cv2

        # FFmpeg takes an absolute path for nothing but a file, and lets a file refer to no other protocol.
        capture = cv2.VideoCapture(str(self._path), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise InputError("it is damaged, or its codec is unknown; export its frames as TIFF or PNG")
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        capture.set(cv2.CAP_PROP_CONVERT_RGB, int(_pixel_format(capture) not in _GREY))
        return capture


def _pixel_format(capture: Any) -> bytes:
    import cv2

    return (int(capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT)) % 2**32).to_bytes(4, "little")


def _completed(times: HostArray) -> HostArray | None:
    """From 0, with frames that were not decoded between their neighbours. None if the video's times make no sense."""
    known = np.flatnonzero(np.isfinite(times))
    if (np.diff(times[known]) <= 0).any():
        return None
    return np.interp(np.arange(times.size), known, times[known] - times[known[0]])
