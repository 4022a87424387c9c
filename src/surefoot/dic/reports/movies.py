"""MP4 and GIF, written a frame at a time."""

import shutil
import tempfile
from pathlib import Path
from typing import BinaryIO

import cv2
from PIL import GifImagePlugin, Image

from surefoot.dic.reports.counting import counted
from surefoot.dic.reports.scenes import Scenes
from surefoot.runtime.errors import Error

_GIF_TICK = 10  # milliseconds
_GIF_END = b";"


def write_gif(file: BinaryIO, scenes: Scenes, count: int, fps: float) -> None:
    """Pillow's `save` would hold every frame in memory."""
    for index in counted("drawing the movie", range(count)):
        picture = Image.fromarray(scenes[index])
        picture.putpalette(scenes.palette.tobytes())
        if index == 0:
            file.writelines(GifImagePlugin.getheader(picture, info={"loop": 0})[0])
        start, end = (_GIF_TICK * round(1000 * each / fps / _GIF_TICK) for each in (index, index + 1))
        pieces = GifImagePlugin.getdata(picture, duration=end - start)
        file.writelines(pieces)
        pieces.clear()  # Pillow keeps the list in a class, which lives until the next collection of garbage.
    file.write(_GIF_END)


def write_mp4(file: BinaryIO, scenes: Scenes, count: int, fps: float) -> None:
    """MPEG-4 Part 2, since OpenCV's wheels have no encoder for H.264. OpenCV writes only to a name of its own."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "movie.mp4")
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), fps, scenes.size)
        if not writer.isOpened():
            raise Error("this build of OpenCV cannot write MP4: install opencv-python-headless, or export a .gif")
        try:
            for index in counted("drawing the movie", range(count)):
                writer.write(scenes.palette[:, ::-1].take(scenes[index], axis=0))
        finally:
            writer.release()
        reader = cv2.VideoCapture(str(path))  # The writer keeps quiet about a full disk.
        written = reader.get(cv2.CAP_PROP_FRAME_COUNT)
        reader.release()
        if written != count:
            raise Error(f"the movie was cut short while it was made in {path.parent.parent}: make room on that disk")
        with path.open("rb") as movie:
            shutil.copyfileobj(movie, file)
