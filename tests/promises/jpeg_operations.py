"""The rows of `sf.jpeg`."""

from functools import partial

import numpy as np

import surefoot as sf
from tests.jpeg.oracles import pillow, scene
from tests.promises.table import Operation, noise

Row = partial(Operation, refuses_empty=True, whole_on_cpu=True, results_stay_on_gpu=False)


def encode(*planes, **options):
    return np.frombuffer(sf.jpeg.encode(planes if len(planes) > 1 else planes[0], **options), np.uint8)


def encode_batch(*images):
    return [np.frombuffer(file, np.uint8) for file in sf.jpeg.encode_batch(images)]


def planes():
    luma, chroma = noise((35, 601), np.uint16), noise((2, 18, 301), np.uint16)
    return luma, *chroma


def images():
    return tuple(noise(shape, np.uint8) for shape in [(19, 301, 3), (33, 203), (9, 11, 3)])


def files(*shapes):
    return tuple(np.frombuffer(pillow(scene(*shape)), np.uint8) for shape in shapes)


OPERATIONS = [
    Row("encode", encode, lambda: (noise((35, 601, 3), np.uint8),), "64KiB", "160KiB"),
    Row(
        "encode_planes",
        partial(encode, colors="ycbcr", value_range=(0, 300), optimize=True),
        planes,
        "96KiB",
        "360KiB",
    ),
    Row("encode_batch", encode_batch, images, "64KiB", "96KiB"),
    Row("decode", sf.jpeg.decode, partial(files, (131, 201, 3)), "128KiB"),
    Row("decode_batch", lambda *datas: sf.jpeg.decode_batch(datas), partial(files, (131, 201, 3), (33, 20)), "128KiB"),
]
