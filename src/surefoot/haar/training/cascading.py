"""The attentional cascade: each stage is trained on the windows that all earlier ones let through."""

import hashlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from surefoot.haar import models
from surefoot.haar.detection.detecting import classify
from surefoot.haar.detection.programs import Program
from surefoot.haar.detection.pyramids import Size
from surefoot.haar.features import listing
from surefoot.haar.pixels import Images
from surefoot.haar.training import mining, samples, stages
from surefoot.haar.training.boosting import Booster, Goals, boost
from surefoot.haar.training.reports import StageReport
from surefoot.haar.training.stages import Stage
from surefoot.runtime import arrays
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.errors import InputError, warn

FEWEST_NEGATIVES = 10  # A later stage would learn fewer by heart, and lose positives for nothing.
FLAT = f"too flat for the detector, which passes over windows whose standard deviation is {1 / models.FLAT:g} or less"


class Job(NamedTuple):
    positives: HostArray  # uint8 [count, rows, columns]
    negatives: HostArray
    backgrounds: mining.Backgrounds
    goals: Goals
    negatives_per_stage: int
    max_features: int
    seed: int

    @property
    def window(self) -> Size:
        return self.positives.shape[2], self.positives.shape[1]


def grow(
    call: Call, job: Job, count: int, checkpoint: Path | None, tell: Callable[[StageReport], object]
) -> tuple[list[Stage], str]:
    """The stages, and why there are no more. A stage depends only on the job and the stages before it."""
    identity = _identity(call, job, hashed=checkpoint is not None)
    done = stages.load(checkpoint, identity, job.window)[:count] if checkpoint and checkpoint.exists() else []
    if checkpoint and not checkpoint.exists():
        stages.save(checkpoint, identity, done)  # If it cannot be written, that is better known now.
        checkpoint.resolve().unlink()
    for stage in done:
        tell(stage.report)
    while len(done) < count:
        outcome = _next_stage(call, job, done)
        if isinstance(outcome, str):
            if not done:
                raise InputError(f"no stage can be trained: {outcome}")
            return done, outcome
        done.append(outcome)
        if checkpoint:
            stages.save(checkpoint, identity, done)
        tell(outcome.report)
    return done, f"the {count} stages that were asked for are trained" if count > 1 else "the one stage is trained"


def _next_stage(call: Call, job: Job, done: Sequence[Stage]) -> Stage | str:
    begin, number = time.perf_counter(), len(done) + 1
    program, random = Program(stages.model_of(job.window, done)), np.random.default_rng([job.seed, number])
    positives = job.positives[random.permutation(_passing(call, program, job.positives))]
    if not len(positives):
        return f"the positives are all {FLAT}: raise their contrast, or narrow value_range"
    if not done and (flat := len(job.positives) - len(positives)):
        warn(f"{flat:,} of {len(job.positives):,} positives are left out, as {FLAT}")
    negatives = job.negatives[random.permutation(_passing(call, program, job.negatives))[: job.negatives_per_stage]]
    if (missing := job.negatives_per_stage - len(negatives)) and len(job.backgrounds):
        negatives = np.concatenate([negatives, mining.mine(call, program, job.backgrounds, missing, random)])
    if not done and not len(negatives):
        blank = ["the negatives are"] * bool(len(job.negatives)) + ["the backgrounds are"] * bool(len(job.backgrounds))
        return f"{' and '.join(blank)} blank, or {FLAT}: give some with detail"
    if done and len(negatives) < min(FEWEST_NEGATIVES, job.negatives_per_stage):
        return f"the negatives ran out: {len(negatives) or 'none'} of them still pass{'es' * (len(negatives) < 2)}"

    total = listing.count(*job.window)
    if total > job.max_features:
        strata = np.arange(job.max_features + 1) * total // job.max_features
        numbers = random.integers(strata[:-1], strata[1:])
    else:
        numbers = np.arange(total)
    remembered = len(numbers) == total <= listing.MOST_REMEMBERED
    grids = listing.all_grids(*job.window) if remembered else listing.grids(listing.numbered(*job.window, numbers))
    progress = call.progress or (lambda *_: None)
    with samples.prepared(call, positives, negatives, grids) as prepared:
        booster = Booster(prepared, len(positives), len(negatives))
        threshold, hits, alarms = boost(
            booster, job.goals, lambda n: progress(f"stage {number}", n, job.goals.max_stumps)
        )
    if alarms == 1:
        return (
            f"stage {number} rejects no negative, with its stumps at {len(booster.stumps)}: see whether the negatives "
            "show the object, or allow more stumps or a lower hit rate"
        )
    features = listing.numbered(*job.window, numbers[[stump.feature for stump in booster.stumps]]).tolist()
    report = StageReport(
        number, len(features), len(positives), len(negatives), hits, alarms, time.perf_counter() - begin
    )
    return Stage(threshold, features, [stump[1:] for stump in booster.stumps], report)


def _passing(call: Call, program: Program, windows: HostArray) -> HostArray:
    with call.quietly():
        return np.flatnonzero(classify(call, program, Images(windows[..., None], None)))


def _identity(call: Call, job: Job, *, hashed: bool) -> dict[str, Any]:
    """All that the stages depend on. Every background is checked here, so that none fails after hours."""
    digests = {name: hashlib.sha256() for name in ("positives", "negatives", "backgrounds")}

    def add(name: str, values: Any, levels: Any = None) -> None:
        if hashed:
            digests[name].update(f"{values.shape} {values.dtype.str} {levels and tuple(levels)}".encode())
            digests[name].update(np.ascontiguousarray(arrays.to_numpy(values)).data)

    add("positives", job.positives)
    add("negatives", job.negatives)
    large_enough = not len(job.backgrounds)
    for at in range(len(job.backgrounds)):
        image = job.backgrounds[at]
        large_enough |= image.shape[2] >= job.window[0] and image.shape[1] >= job.window[1]
        add("backgrounds", *image)
        if call.progress:
            call.progress("checking backgrounds", at + 1, len(job.backgrounds))
    if not large_enough:
        raise InputError(f"every background is smaller than the window, {job.window[0]} × {job.window[1]}: shrink it")
    settings = {name: getattr(job, name) for name in ("negatives_per_stage", "max_features", "seed")}
    return {name: digest.hexdigest() for name, digest in digests.items()} | job.goals._asdict() | settings
