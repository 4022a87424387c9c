"""The public function."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from surefoot.haar import models, pixels
from surefoot.haar.cascade import Cascade
from surefoot.haar.training.reports import StageReport, Training
from surefoot.io.paths import PathLike, as_path
from surefoot.runtime import axes, checks
from surefoot.runtime.arrays import Array
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError

MOST_STAGES, MOST_STUMPS = 100, 10_000
MOST_WINDOWS = 2**22  # of either class in a stage, which leaves each 7 bits of weight
MOST_FEATURES = 2**24
RANGES: dict[str, tuple[float, float]] = {
    "stages": (1, MOST_STAGES),
    "hit_rate": (0.01, 1.0),
    "false_alarm_rate": (0.0, 0.99),
    "min_stumps": (1, MOST_STUMPS),
    "max_stumps": (1, MOST_STUMPS),
    "negatives_per_stage": (1, MOST_WINDOWS),
    "max_features": (1, MOST_FEATURES),
    "seed": (0, 2**63 - 1),
}
USUAL_NEGATIVES = 5000  # or twice the positives, if that is more


def train(
    positives: Array,
    negatives: Array = None,
    *,
    backgrounds: Sequence[Array] | None = None,
    stages: int = 20,
    hit_rate: float = 0.995,
    false_alarm_rate: float = 0.5,
    min_stumps: int = 1,
    max_stumps: int | None = None,
    negatives_per_stage: int | None = None,
    max_features: int = 400_000,
    seed: int = 0,
    value_range: tuple[float, float] | None = None,
    checkpoint: PathLike | None = None,
    on_stage: Callable[[StageReport], object] | None = None,
) -> Cascade:
    """Train a cascade by Gentle AdaBoost over stumps. The same seed gives the same one on every device.

    Parameters
    ----------
    positives : (count, rows, columns) or (count, rows, columns, channels) array
        Windows that show the object. Their size becomes the cascade's `window`.
    negatives : array
        Windows of that size that do not.
    backgrounds : sequence of images
        Of any sizes, without the object. Where too few `negatives` are left, the cascade so far finds more in these.
    stages : int
        At most so many. Training ends sooner if the negatives run out.
    hit_rate : float
        The share of its positives that each stage must keep.
    false_alarm_rate : float
        A stage is done when no more than this share of its negatives pass.
    min_stumps, max_stumps : int
        Of a stage. By default at most 100, or `min_stumps` if that is more.
    negatives_per_stage : int
        By default twice the positives, and at least 5,000; without `backgrounds`, all that are left.
    max_features : int
        If the window has more, each stage chooses among a sample of so many. All of 30 × 30 fit the default.
    seed : int
    value_range : (low, high)
        The values for black and for white, in all inputs, which have one type. Needed for any type but uint8.
    checkpoint : path
        Written after each stage. If it exists, training goes on from it, to the same result.
    on_stage : callable
        Gets each stage's `StageReport`.

    Returns
    -------
    Cascade
        Its `training` has the reports as `stages`, and the `reason` why there are no more.
    """
    from surefoot.haar.training import boosting, cascading, mining
    from surefoot.haar.training.stages import model_of

    stages, seed = checked("stages", stages), checked("seed", seed)
    fewest, max_features = checked("min_stumps", min_stumps), checked("max_features", max_features)
    most = max(100, fewest) if max_stumps is None else checks.integer("max_stumps", max_stumps, fewest, MOST_STUMPS)
    goals = boosting.Goals(checked("hit_rate", hit_rate), checked("false_alarm_rate", false_alarm_rate), fewest, most)
    if negatives_per_stage is not None:
        negatives_per_stage = checked("negatives_per_stage", negatives_per_stage)
    on_stage = checks.function("on_stage", on_stage)
    pictures = _sequence(backgrounds)
    with open_call(positives, negatives, *(pictures if isinstance(pictures, list | tuple) else [pictures])) as call:
        shown = pixels.stack(call, "positives", positives, value_range)
        count, height, width = shown.shape
        models.check_window(width, height)
        if not 1 <= count <= MOST_WINDOWS:
            raise InputError(f"there are {count:,} positives: give from 1 to {MOST_WINDOWS:,}")
        others = np.empty((0, height, width), np.uint8)
        if negatives is not None:
            stack = pixels.stack(call, "negatives", negatives, value_range)
            if stack.shape[1:] != (height, width):
                raise InputError(
                    f"the negatives are {stack.shape[2]} × {stack.shape[1]}, and the positives {width} × {height}: "
                    "resize them, or give whole images as backgrounds"
                )
            pixels.check_alike("negatives", stack, "positives", shown)
            others = stack.on_host(call)
        if not len(others) and not len(pictures):
            raise InputError("there is nothing to tell the positives from: give negatives, backgrounds or both")
        usual = max(2 * count, USUAL_NEGATIVES) if len(pictures) else len(others)
        per_stage = negatives_per_stage or min(usual, MOST_WINDOWS)
        sources = shown.on_host(call), others, mining.Backgrounds(call, pictures, value_range, shown)
        job = cascading.Job(*sources, goals, per_stage, max_features, seed)
        path = None if checkpoint is None else as_path(checkpoint)
        done, reason = cascading.grow(call, job, stages, path, on_stage)
    return Cascade(model_of(job.window, done), Training(tuple(stage.report for stage in done), reason))


def checked(name: str, value: Any, called: str | None = None) -> Any:
    low, high = RANGES[name]
    check: Any = checks.integer if isinstance(low, int) else checks.number
    return check(called or name, value, low, high)


def _sequence(backgrounds: Any) -> Any:
    if backgrounds is None:
        return []
    shape = tuple(getattr(backgrounds, "shape", (0, 0, 0, 0)))
    if len(shape) < 3 or (len(shape) == 3 and shape[2] <= axes.MOST_CHANNELS):
        raise InputError(f"backgrounds has shape {shape}: give a list of images, as in [image]")
    indexed = hasattr(backgrounds, "__len__") and hasattr(backgrounds, "__getitem__")
    if not indexed or isinstance(backgrounds, str | bytes | dict):
        raise InputError(f"backgrounds is a {type(backgrounds).__name__}: give a list of images, from io.read_image")
    return backgrounds
