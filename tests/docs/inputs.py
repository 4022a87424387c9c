"""Small files, by the names that the examples give to a reader's own. A new name in an example needs a row here."""

import gzip
import shutil
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import tifffile
import trimesh

import surefoot as sf
from surefoot.dic.volumes.synthetic import Motion, textured_pair
from tests.dic import rigs
from tests.dic.calibration.pictures import CHECKERBOARD, DOTS, board_pictures
from tests.dic.scenes import SHAPE, gentle_pair
from tests.dic.surfaces.specimens import Specimen, frames_of, photograph
from tests.doctor.logs.samples import ODD_WIDTH as LOG
from tests.haar.scenes import clutter, rings, with_rings
from tests.haar.test_xml import STORED
from tests.io.test_training_sets import idx_bytes, vec_bytes

SPECIMENS = Specimen(), Specimen(stretch=(1.01, 1))


def provide(names):
    """Makes those that it knows, in the working folder, unless an earlier step of the example has."""
    for name in names:
        if (make := _MAKERS.get(name.rstrip("/"))) and not any(Path().glob(name)):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            make(Path(name))


def field():
    return sf.dic.correlate(*gentle_pair())


def series():
    return sf.dic.track(gentle_pair())


@cache
def scans(shape=(64, 80, 96)):
    return [np.uint16(2000 + 300 * scan) for scan in textured_pair(shape, Motion(shift=(0.3, -0.4, 0.2)))]


def ct():
    """A ball of bone in air."""
    return np.int16(np.clip(500 * (6 - np.linalg.norm(np.indices((16, 16, 16)) - 7.5, axis=0)), -1000, 1200))


def photo():
    return np.dstack([with_rings([(40, 30, 50, 40)])] * 3)


def _digits():
    """Rings are the zeros, and come first."""
    return np.concatenate([rings(40), clutter(60)])


def _text(text):
    return lambda path: path.write_text(text, "utf-8")


def _image(image):
    return lambda path: sf.io.write_image(path, image())


def _stack(volume):
    return lambda path: tifffile.imwrite(path, volume())


def _idx(array):
    return lambda path: path.write_bytes(gzip.compress(idx_bytes(array())))


def _images(images, suffix=".tif"):
    """A folder, or the files of a glob."""

    def make(path):
        pattern = path if "*" in path.name else path / f"*{suffix}"
        pattern.parent.mkdir(exist_ok=True)
        for number, image in enumerate(images()):
            sf.io.write_image(str(pattern).replace("*", str(number)), image)

    return make


def _camera(number):
    return _images(lambda: frames_of(rigs.rig(), SPECIMENS)[number])


def _board(number, board=CHECKERBOARD):
    return _images(lambda: board_pictures(rigs.rig(), board, 6)[number])


def _annotations(path):
    provide(["photo.png"])
    path.write_text("photo.png 2 40 30 50 40 38 29 52 42\n", "utf-8")


def _opencv_rig(path):
    first, second = rigs.rig().cameras
    lenses = {"M1": first.matrix, "D1": first.distortion, "M2": second.matrix, "D2": second.distortion}
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in (
        lenses if path.stem == "intrinsics" else {"R": second.rotation, "T": second.translation / 1000}
    ).items():
        storage.write(name, value)
    storage.release()


def _cloud(path):
    random = np.random.default_rng(0)
    trimesh.PointCloud(0.3 * random.random((200, 3)), random.integers(0, 256, (200, 4), np.uint8)).export(path)


def _hollow_scan(path):
    with path.open("wb") as file:
        file.truncate(500 * 1024 * 1024 * 2)


_ROWS = {
    "ref.tif frame_000.tif": _image(lambda: gentle_pair()[0]),
    "def.tif": _image(lambda: gentle_pair()[1]),
    "still.tif": _image(lambda: photograph(rigs.rig().cameras[0], SPECIMENS[0], number=9)),
    "mask.png": _image(lambda: np.ones(SHAPE, bool)),
    "points.csv gauges.csv": _text("x,y\n40.5,50\n100,50\n"),
    "camera.csv": _text("Count,Time_0 (ms)\n0,0\n1,250\n"),
    "test.toml other.toml": _text('[[extensometer]]\nname = "gauge"\nstart = [290, 240]\nend = [350, 240]\n'),
    "result.h5": lambda path: field().save(path, strain=sf.dic.strain(field())),
    "test.h5": lambda path: series().save(path),
    "frames left test/left test/*_0.tif test/img_*_0.tif": _camera(0),
    "right test/right test/*_1.tif": _camera(1),
    "board/left board/*_0.tif": _board(0),
    "board/right board/*_1.tif": _board(1),
    "dots/*_0.tif": _board(0, DOTS),
    "dots/*_1.tif": _board(1, DOTS),
    "rig.json": lambda path: rigs.rig().save(path),
    "intrinsics.yml extrinsics.yml": _opencv_rig,
    "before.tif": _stack(lambda: scans()[0]),
    "after.tif": _stack(lambda: scans()[1]),
    "specimen.tif": _stack(lambda: np.ones(scans()[0].shape, np.uint8)),
    "before.raw": lambda path: scans()[0].astype("<u2").tofile(path),
    "after.raw": lambda path: scans()[1].astype("<u2").tofile(path),
    "scan.raw": _hollow_scan,
    "scan.tif ct.tif": _stack(ct),
    "slices": _images(ct),
    "scan.zarr": lambda path: sf.filters.box(ct(), 1, axes="zyx", out=path),
    "cloud.vdb": lambda path: sf.voxels.write(path, sf.voxels.from_dense(ct(), threshold=0)),
    "part.stl": lambda path: trimesh.creation.box((2, 1.5, 1)).export(path),
    "room.ply scan.ply": _cloud,
    "photo.png": _image(photo),
    "photo.jpg": lambda path: path.write_bytes(sf.jpeg.encode(photo())),
    "photos src": _images(lambda: [photo(), photo()[:50]], ".png"),
    "scenes": _images(lambda: clutter(2, (60, 50))),
    "faces.xml": lambda path: shutil.copy(STORED, path),
    "faces.vec": lambda path: path.write_bytes(vec_bytes(rings(3, (24, 24)))),
    "boxes.txt info.txt": _annotations,
    "bg.txt": lambda path: (provide(["photo.png"]), path.write_text("photo.png\n", "utf-8")),
    "images-idx3-ubyte.gz other-images-idx3-ubyte.gz train-images-idx3-ubyte.gz": _idx(_digits),
    "labels-idx1-ubyte.gz": _idx(lambda: np.uint8(np.arange(100) >= 40)),
    "run.log": _text(LOG),
}
_MAKERS = {name: make for names, make in _ROWS.items() for name in names.split()}
