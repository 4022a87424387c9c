"""Correlation of speckles that are a formula, so that every point's true displacement is known."""

from dataclasses import fields
from pathlib import Path

import numpy as np

import surefoot as sf
from surefoot.demo.trials import Section
from surefoot.dic.synthetic import speckle_pair, to_bytes
from surefoot.dic.synthetic.origins import Displacement
from surefoot.runtime.arrays import HostArray

TITLE = "Correlation"
SHAPE, CENTRE, HOLE_RADIUS = (601, 1001), (500, 300), 100
FAR_STRAIN, POISSON = 0.02, 0.3
NOISE = 2  # grey levels
CLEARANCE = 2  # pixels around the hole that the mask leaves out, since they are partly backdrop
FULL_SHAPE, RADIUS = (801, 1001), 15
MAX_ERROR, MAX_LOST = 0.02, 1  # pixels, and per cent


def show(folder: Path) -> Section:
    section = Section(
        f"A speckled plate with a hole is stretched by {FAR_STRAIN:.0%}. Its strain is measured from two noisy images, "
        "and the truth is Kirsch's solution."
    )
    pair = speckle_pair(SHAPE, kirsch, noise=NOISE, specimen=lambda x, y: (_from_rim(x, y) + 0.5).clip(0, 1))
    reference, deformed = map(to_bytes, pair)
    rows, columns = np.indices(SHAPE)
    mask = _from_rim(columns, rows) > CLEARANCE

    field = section.time(
        "correlate", lambda: sf.dic.correlate(reference, deformed, radius=RADIUS, mask=mask, step=2, order=2)
    )
    error = _check(section, field, kirsch, SHAPE, _from_rim(field.x, field.y) > CLEARANCE)
    section.headline = f"{section.speed(field.u.size, 'points')}, {error:.4f} px RMS from the truth"
    strain = section.time("strain", lambda: sf.dic.strain(field, window=13))

    for name, image in (("reference", reference), ("deformed", deformed), ("mask", mask)):
        sf.io.write_image(folder / f"{name}.png", image)
    field.save(folder / "result.h5", strain=strain)
    strain.plot(image=reference, path=folder / "strain.png")
    strain.plot("exx", image=reference, path=folder / "exx.png")
    section.pictures = {folder / "deformed.png": "The deformed image", folder / "exx.png": "Strain along the pull"}
    return section


def at_full_size(folder: Path) -> Section:
    rows, columns = FULL_SHAPE
    edge = RADIUS + 1
    region = edge, edge, columns - 1 - edge, rows - 1 - edge
    section = Section(
        f"OpenCorr's GPU solver ran out of pinned memory. Here a {columns} × {rows} pair is correlated at "
        f"{(columns - 2 * edge) * (rows - 2 * edge):,} points, from an FFT start, with second-order subsets."
    )
    reference, deformed = map(to_bytes, speckle_pair(FULL_SHAPE, wave, noise=NOISE))
    field = section.time_at_both_budgets(
        "correlate",
        lambda: sf.dic.correlate(
            reference, deformed, radius=RADIUS, step=1, region=region, order=2, start="fft", max_iterations=10
        ),
        lambda field: [part for each in fields(field) if isinstance(part := getattr(field, each.name), np.ndarray)],
    )
    _check(section, field, wave, FULL_SHAPE, True)
    for name, axis in ("ux", "vy"):
        field.plot(name, image=reference, path=(path := folder / f"full-{name}.png"))
        section.pictures[path] = f"Displacement along {axis}"
    return section


def _check(
    section: Section, field: sf.dic.Field, truth: Displacement, shape: tuple[int, int], on_specimen: HostArray | bool
) -> float:
    """Gives the error in pixels. Points whose subsets leave the deformed image may be lost."""
    u, v = truth(field.x, field.y)
    in_view = on_specimen
    for moved, size in zip((field.y + v, field.x + u), shape, strict=True):
        in_view = in_view & (moved > RADIUS + 1) & (moved < size - 2 - RADIUS)
    misses = np.hypot(field.u - u, field.v - v)[field.valid]
    error = float(np.sqrt(np.mean(misses**2))) if misses.size else np.nan
    section.check_below("The RMS distance from the true displacement", error, MAX_ERROR, " px")
    section.check_below(
        "The share of points in view that are lost", 100 * np.mean(~field.valid[in_view]), MAX_LOST, "%"
    )
    return error


def wave(x: HostArray, y: HostArray) -> tuple[HostArray, HostArray]:
    """Up to 5 pixels either way, with strains of up to 4%."""
    return 5 * np.sin(x / 120) * np.cos(y / 160), 5 * np.cos(x / 150) * np.sin(y / 130)


def kirsch(x: HostArray, y: HostArray) -> tuple[HostArray, HostArray]:
    """Kirsch's displacements around a hole in a wide elastic plate, in plane stress."""
    x, y = x - CENTRE[0], y - CENTRE[1]
    kappa = (3 - POISSON) / (1 + POISSON)
    # Deep in the hole, where there is nothing to move, the singular terms are held in check.
    squared = np.maximum(x * x + y * y, (0.8 * HOLE_RADIUS) ** 2)
    near = HOLE_RADIUS**2 / squared
    third = 2 * near * (1 - near)
    scale = FAR_STRAIN * (1 + POISSON) / 4
    u = scale * x * ((kappa + 1) * (1 + 2 * near) + third * (x * x - 3 * y * y) / squared)
    v = scale * y * (kappa - 3 + 2 * near * (1 - kappa) + third * (3 * x * x - y * y) / squared)
    return u, v


def _from_rim(x: HostArray, y: HostArray) -> HostArray:
    return np.hypot(x - CENTRE[0], y - CENTRE[1]) - HOLE_RADIUS
