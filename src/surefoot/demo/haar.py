"""A cascade that learns a generated sign, and the strong features of generated digits."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import surefoot as sf
from surefoot.demo.trials import Section
from surefoot.runtime.arrays import HostArray

TITLE = "Haar cascades"
SHAPE, CELL = (500, 800), 100  # A scene has one shape in each cell.
WINDOW, POSITIVES, BACKGROUNDS = 16, 600, 8
MIN_OVERLAP = 0.5  # intersection over union, as in PASCAL VOC
FULL_DIGITS, SIDE = 60_000, 28  # as in MNIST
THRESHOLD, GUESS = 200, 5000  # the peer's, and the features for which it had room in each image
STROKES = 0, 0, 1, 2  # added to the font's, so that there are about as many features as MNIST has
COMPARED = 50  # images


def show(folder: Path) -> Section:
    section = Section(
        f"A cascade learns a smiling face from {POSITIVES} examples, and searches a scene that it has not seen. "
        "The truth is where the faces were drawn."
    )
    random = np.random.default_rng(0)
    positives = np.array([_example(random) for _ in range(POSITIVES)])
    backgrounds = [_scene(random, faces=0)[0] for _ in range(BACKGROUNDS)]
    cascade = section.time(
        "train", lambda: sf.haar.train(positives, backgrounds=backgrounds, negatives_per_stage=1000, min_stumps=10)
    )
    scene, truth = _scene(random, faces=0.25)
    boxes = section.time("detect", lambda: cascade.detect(scene))

    matches = _overlaps(truth, boxes) >= MIN_OVERLAP
    found, false = int(matches.any(axis=1).sum()), len(boxes) - int(matches.any(axis=0).sum())
    section.check("Every face is found", f"{found} of {len(truth)}", found == len(truth))
    section.check("Nothing else is", f"{false} false alarms", not false)
    section.headline = f"{found} of {len(truth)} faces are found, at {section.speed(1, 'scenes')}"

    for x, y, width, height in boxes.tolist():
        cv2.rectangle(scene, (x, y), (x + width, y + height), (0, 255, 90), 3)
    section.draw(folder / "examples.png", _sheet(positives, 3), "Some of the examples")
    section.draw(folder / "faces.png", scene, f"What the cascade's {len(cascade.stages)} stages find")
    return section


def at_full_size(folder: Path) -> Section:
    section = Section(
        f"A CUDA feature finder had room for {GUESS:,} features an image, and overflowed on MNIST. "
        f"Here all strong features of {FULL_DIGITS:,} generated digits of {SIDE} × {SIDE} pixels are listed."
    )
    digits = drawn_digits()
    features = section.time_at_both_budgets(
        "find_features", lambda: sf.haar.find_features(digits, threshold=THRESHOLD), lambda result: [result]
    )
    counts = np.bincount(features["image"], minlength=len(digits))
    found = f"{counts.max():,} in the busiest, and {len(features):,} in all"
    section.check(f"An image has more than {GUESS:,} features", found, counts.max() > GUESS)

    order = np.argsort(-counts, kind="stable")
    chosen = order[np.linspace(0, len(order) - 1, COMPARED, dtype=int)]
    starts = np.cumsum(counts) - counts
    ours = [row for at in chosen for row in sorted(features[starts[at] : starts[at] + counts[at]].tolist())]
    truth = [(at, *row) for at in chosen for row in sorted(_strong_features(digits[at]))]
    claim = f"In {COMPARED} images, from the busiest to the barest, the records are those of trying every box in NumPy"
    section.check_equal(claim, np.array(ours, features.dtype), np.array(truth, features.dtype), "records")

    section.draw(folder / "full-digits.png", _sheet(digits, 2), "The first digits")
    section.draw(folder / "full-busiest.png", _sheet(digits[order], 2), "Those with the most features")
    return section


def _clutter(random: np.random.Generator, rows: int, columns: int) -> HostArray:
    coarse = random.integers((20, 40, 70), (90, 120, 170), (rows // 20, columns // 20, 3)).astype(np.uint8)
    return cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC)


def _draw(random: np.random.Generator, image: HostArray, x: int, y: int, size: int, *, face: bool) -> None:
    """A face, or else a bright polygon, in the square whose first pixel is (x, y)."""
    colour, dark = random.integers((200, 150, 40), (256, 240, 200)).tolist(), (40, 30, 30)

    def at(right: float, down: float) -> tuple[int, int]:
        return round(x + size * (0.5 + right)), round(y + size * (0.5 + down))

    if face:
        cv2.circle(image, at(0, 0), round(0.42 * size), colour, -1, cv2.LINE_AA)
        for right in (-0.16, 0.16):
            cv2.circle(image, at(right, -0.12), round(0.07 * size), dark, -1, cv2.LINE_AA)
        cv2.ellipse(image, at(0, 0.08), (round(0.22 * size), round(0.18 * size)), 0, 0, 180, dark, -1, cv2.LINE_AA)
    else:
        angles = np.linspace(0, 2 * np.pi, random.integers(3, 9), endpoint=False) + random.uniform(0, 2 * np.pi)
        corners = [at(0.45 * np.cos(angle), 0.45 * np.sin(angle)) for angle in angles]
        cv2.fillConvexPoly(image, np.array(corners, np.int32), colour, cv2.LINE_AA)


def _example(random: np.random.Generator) -> HostArray:
    """Never exactly centred or to scale, as the detector's windows will not be."""
    image, size = _clutter(random, 64, 64), int(random.integers(58, 71))
    x, y = (random.integers(-3, 4, 2) + (64 - size) // 2).tolist()
    _draw(random, image, x, y, size, face=True)
    return cv2.resize(image, (WINDOW, WINDOW), interpolation=cv2.INTER_AREA)


def _scene(random: np.random.Generator, *, faces: float) -> tuple[HostArray, HostArray]:
    """Shapes, of which about that share are faces; and the faces' boxes."""
    image, boxes = _clutter(random, *SHAPE), []
    for top, left in product(*(range(0, side, CELL) for side in SHAPE)):
        size, face = int(random.integers(CELL // 2, CELL)), random.random() < faces
        x, y = (random.integers(0, CELL - size, 2) + np.array([left, top])).tolist()
        _draw(random, image, x, y, size, face=face)
        boxes += [(x, y, size, size)] * face
    return image, np.reshape(boxes, (-1, 4))


def _overlaps(first: HostArray, second: HostArray) -> HostArray:
    """Intersection over union, of each box of `first` with each of `second`."""
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    return shared / (a[..., 2:].prod(axis=-1) + b[..., 2:].prod(axis=-1) - shared)


def drawn_digits() -> HostArray:
    """White on black and about 20 pixels high, each turned, slanted and moved a little."""
    glyphs, random = [], np.random.default_rng(0)
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), 100)
    for digit, stroke in product("0123456789", STROKES):
        canvas = Image.new("L", (140, 140))
        ImageDraw.Draw(canvas).text((20, 10), digit, 255, font, stroke_width=stroke)
        glyphs.append(np.asarray(canvas.crop(canvas.getbbox()).resize((14, 20), Image.Resampling.BOX)))
    digits = np.empty((FULL_DIGITS, SIDE, SIDE), np.uint8)
    for index, glyph in enumerate(random.integers(len(glyphs), size=FULL_DIGITS)):
        linear = np.eye(2) + random.normal(0, 0.12, (2, 2))
        shift = (SIDE - 1) / 2 - linear @ (6.5, 9.5) + random.normal(0, 1, 2)
        digits[index] = cv2.warpAffine(glyphs[glyph], np.column_stack([linear, shift]), (SIDE, SIDE))
    return digits


def _strong_features(image: HostArray) -> Iterator[tuple[float, ...]]:
    """Kind, x1, y1, x2, y2 and value, by the rule of `find_features` applied to every box."""
    table = np.pad(image.astype(int).cumsum(0).cumsum(1), (1, 0))
    firsts, lasts = np.triu_indices(SIDE, 4)
    across, down = np.indices((len(firsts), len(firsts))).reshape(2, -1)
    x1, y1, x2, y2 = firsts[across], firsts[down], lasts[across], lasts[down]

    def within(left: HostArray, top: HostArray, right: HostArray, bottom: HostArray) -> HostArray:
        return table[bottom + 1, right + 1] - table[top, right + 1] - table[bottom + 1, left] + table[top, left]

    x, y, width, height = (x1 + x2) // 2, (y1 + y2) // 2, x2 - x1 + 1, y2 - y1 + 1
    left, top, right, bottom = (3 * x1 + x2) // 4, (3 * y1 + y2) // 4, (x1 + 3 * x2) // 4, (y1 + 3 * y2) // 4
    corners = within(x + 1, y1, x2, y) + within(x1, y + 1, x, y2)
    kinds = [  # the black part's sum and divisor, the two parts' divisors together, and the limit in thresholds
        (within(x1, y + 1, x2, y2), y2 - y, height, width - 1),
        (within(x + 1, y1, x2, y2), x2 - x, width, height - 1),
        (within(x1, top + 1, x2, bottom), bottom - top, height, width - 1),
        (within(left + 1, y1, right, y2), right - left, width, height - 1),
        (corners, (x2 - x) * (y - y1 + 1) + (x - x1 + 1) * (y2 - y), width * height, np.ones_like(width)),
    ]
    for kind, (black, divisor, both, limit) in enumerate(kinds):
        white = within(x1, y1, x2, y2) - black
        value = np.divide(white, both - divisor, dtype=np.float32) - np.divide(black, divisor, dtype=np.float32)
        strong = (white != black) & (abs(value) > THRESHOLD * limit)
        yield from (
            (kind, *row) for row in zip(*(part[strong].tolist() for part in (x1, y1, x2, y2, value)), strict=True)
        )


def _sheet(images: HostArray, zoom: int) -> HostArray:
    """The first 160, in 10 rows."""
    sheet = np.vstack([np.hstack(row) for row in np.resize(images[:160], (10, 16, *images.shape[1:]))])
    return sheet.repeat(zoom, axis=0).repeat(zoom, axis=1)
