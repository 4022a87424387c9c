"""Lights the samples of each pixel, and lays their mean over the background."""

import math

import numpy as np

from surefoot.runtime import jit
from surefoot.runtime.simd.memory import typed
from surefoot.voxels._cpu.triples import Triple, dot, moved, three
from surefoot.voxels._cpu.values import pick
from surefoot.voxels.rays import jobs
from surefoot.voxels.rays._cpu.sources import aside_of, deepest_at, row_at
from surefoot.voxels.rays.jobs import Record


@jit.helper
def _shaded(canvas: Record, normal: Triple, shadowed: bool, color: Triple) -> Triple:
    key = 0.0 if shadowed else max(dot(normal, three(canvas.light)), 0.0)
    sky, head = max(1 + dot(normal, three(canvas.sky)), 0.0) / 2, abs(dot(normal, three(canvas.eye)))
    light = math.sqrt(jobs.KEY_LIGHT * key + jobs.SKY_LIGHT * sky + jobs.HEAD_LIGHT * head)
    gloss = jobs.GLOSS * max(dot(normal, three(canvas.halfway)), 0.0) ** 32 if key > 0 else 0.0
    red, green, blue = moved((gloss, gloss, gloss), color, light)
    return min(red, 1.0), min(green, 1.0), min(blue, 1.0)


@jit.helper
def _behind(canvas: Record, pixel: int, channel: int) -> float:
    if canvas.backdrop and channel < canvas.channels:
        return typed(canvas.backdrop, np.uint8)[pixel * canvas.channels + channel] / 255
    return canvas.background[channel]


@jit.kernel
def paint(start: int, stop: int, job: Record, canvas: Record) -> None:
    source, found, pixels = job.source, job.found, typed(canvas.pixels, np.uint8)
    share = 1 / source.samples
    for pixel in range(start, stop):
        total, passing, depth = (0.0, 0.0, 0.0), 0.0, 0.0
        for sample in range(source.samples):
            ray = pixel * source.samples + sample
            through = typed(found.passing, np.float32)[ray]
            passing += through
            if canvas.depths:
                depth = max(depth, typed(found.distances, np.float64)[ray] / aside_of(source, pixel, sample)[1])
            if through == 1:
                continue
            color = row_at(found.colors, 0, ray)
            if found.normals:
                shadowed = found.flags != 0 and typed(found.flags, np.uint8)[ray] != 0
                color = _shaded(canvas, row_at(found.normals, 0, ray), shadowed, color)
            total = moved(total, color, share)
        if canvas.depths:
            typed(canvas.depths, np.float32)[pixel] = min(depth, deepest_at(source, pixel))

        passing /= source.samples
        shows = _behind(canvas, pixel, 3) * passing
        alpha = 1 - passing + shows
        for channel in range(3):
            behind = _behind(canvas, pixel, channel)
            mixed = (pick(total, channel) + shows * behind) / alpha if alpha > 0 else behind
            pixels[pixel * canvas.channels + channel] = int(255 * min(mixed, 1.0) + 0.5)
        if canvas.channels == 4:
            pixels[4 * pixel + 3] = int(255 * alpha + 0.5)
