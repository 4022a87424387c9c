"""JPEG, against the libjpeg-turbo inside OpenCV."""

from functools import partial
from pathlib import Path

import cv2
import matplotlib
import numpy as np

import surefoot as sf
from surefoot.demo.filters import fractal
from surefoot.demo.trials import Section, tiled
from surefoot.runtime.arrays import HostArray

TITLE = "JPEG"
FULL_SHAPE = 5668, 8501


def show(folder: Path) -> Section:
    section = Section(
        "Matplotlib's sample photograph of Grace Hopper and a generated picture of odd size are encoded and decoded. "
        "The pictures here are the very files."
    )
    for name, image, quality in (("photograph", photograph(), 90), ("fractal", fractal(), 10)):
        data = section.time(f"encode the {name}", partial(sf.jpeg.encode, image, quality=quality, subsampling="420"))
        section.headline = section.headline or f"a photograph is encoded at {section.speed(image.size / 3e6, 'MP')}"
        _check_bytes(section, name, data, image, quality)
        pixels = section.time(f"decode the {name}", partial(sf.jpeg.decode, data))
        section.check_equal(f"The decoded {name} has libjpeg-turbo's pixels", pixels, _decoded(data), "values")
        with sf.io.atomic_write(path := folder / f"{name}.jpg") as file:
            file.write(data)
        section.pictures[path] = f"Quality {quality}: {len(data):,} bytes, {image.size / len(data):.0f} to 1"
    return section


def at_full_size(folder: Path) -> Section:
    section = Section(
        "NVIDIA's nvJPEG sample took 1.5 GB, and died of a misaligned address. Here Matplotlib's sample photograph is "
        f"repeated to {FULL_SHAPE[1]} × {FULL_SHAPE[0]} pixels, and encoded at quality 100 and 4:2:0."
    )
    image = tiled(photograph(), FULL_SHAPE)
    data = section.time_at_both_budgets(
        "encode", lambda: sf.jpeg.encode(image, quality=100, subsampling="420"), lambda data: [data]
    )
    _check_bytes(section, "photograph", data, image, 100)
    section.draw(folder / "full-jpeg.png", _decoded(data), "The file, decoded by OpenCV and reduced")
    return section


def opencvs_bytes(image: HostArray, quality: int) -> HostArray:
    flags = cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), flags)[1].ravel()


def _check_bytes(section: Section, name: str, data: bytes, image: HostArray, quality: int) -> None:
    truth = opencvs_bytes(image, quality)
    section.check_equal(f"The encoded {name} has libjpeg-turbo's bytes", np.frombuffer(data, np.uint8), truth, "bytes")


def photograph() -> HostArray:
    return _decoded(Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg").read_bytes())


def _decoded(data: bytes) -> HostArray:
    """RGB, by OpenCV. A file that it cannot read gives one black pixel, which fails any comparison."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    return np.zeros((1, 1, 3), np.uint8) if pixels is None else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
