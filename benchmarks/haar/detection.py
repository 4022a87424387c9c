"""Stock cascades on a 1080p picture, against OpenCV 4, whose wheel also has the cascades."""

from functools import partial

import cv2
import numpy as np
import skimage.data

import surefoot as sf
from benchmarks import measure
from benchmarks.table import Row, speed_verdict, verdict
from benchmarks.trials import Trials, library, require, timed

TARGET_SECONDS = 3e-3
PHOTOS = "astronaut camera coffee chelsea rocket astronaut coins grass brick gravel astronaut retina"
CASCADES = {
    "frontalface_default": "Frontal face",
    "frontalface_alt2": "Frontal face, of trees",
    "upperbody": "Upper body, with tilted features",
}


def trials(device: str) -> Trials:
    for stock, title in CASCADES.items():
        for resident in (True, False) if device == "cuda" else (False,):
            place = "one core" if device == "cpu" else "resident" if resident else "NumPy to NumPy"
            yield f"{title}, 1080p, {place}", partial(_row, device, stock, resident)


def picture() -> np.ndarray:
    """Twelve of scikit-image's photographs, with a face of three sizes among them."""
    tiles = []
    for at, name in enumerate(PHOTOS.split()):
        photo = getattr(skimage.data, name)()[: 512 - 25 * at * (name == "astronaut")]
        photo = photo if photo.ndim == 2 else cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
        side = min(len(photo) // 3, photo.shape[1] // 4)
        tiles.append(cv2.resize(photo[: 3 * side, : 4 * side], (480, 360), interpolation=cv2.INTER_AREA))
    return np.block([tiles[:4], tiles[4:8], tiles[8:]])


def _row(device: str, stock: str, resident: bool, name: str) -> Row:
    require(hasattr(cv2, "CascadeClassifier"), "install opencv-python-headless 4, as the test extra does")
    file, image = f"{cv2.data.haarcascades}haarcascade_{stock}.xml", picture()
    cascade, peer = sf.haar.Cascade.load(file), cv2.CascadeClassifier(file)
    given = library(device).asarray(image) if resident else image
    with sf.using(device=device):
        found = [sorted(cascade.detect(given, min_neighbors=neighbours).tolist()) for neighbours in (0, 3)]
    expected = [sorted(np.reshape(peer.detectMultiScale(image, 1.1, n), (-1, 4)).tolist()) for n in (0, 3)]
    require(found == expected, "other boxes than OpenCV's")
    row = timed(device, partial(cascade.detect, given), name, f"the same {len(found[1])} boxes of {len(found[0])}")
    threads = cv2.getNumThreads()
    if device == "cpu":
        cv2.setNumThreads(1)
    (seconds,) = measure.interleaved([partial(peer.detectMultiScale, image)], seconds=0.5)
    row.peer = f"OpenCV {cv2.__version__}, " + ("one core" if device == "cpu" else f"{threads} threads"), seconds
    cv2.setNumThreads(threads)
    if device == "cpu":
        row.target = speed_verdict(1, "OpenCV", row.peer, row.seconds)
    elif stock == "frontalface_default":
        row.target = verdict("≤ 3 ms", row.seconds <= TARGET_SECONDS)
    return row
