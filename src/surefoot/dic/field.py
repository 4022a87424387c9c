"""The result of a correlation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from surefoot.dic.status import Status
from surefoot.runtime.arrays import Array, to_numpy

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import Dataset

    from surefoot.io.paths import PathLike


@dataclass(frozen=True, eq=False, repr=False)
class Field:
    """Displacements at points of the reference image.

    Every array has the shape of the grid, ``(rows, columns)``, or of the list of points, ``(count,)``, and is of the
    kind that the images were. Where a point is not valid, its displacement, gradient and uncertainty are NaN.

    Attributes
    ----------
    x, y : float64
        The point in pixels: x is the column, and 0 is the centre of the first pixel.
    u, v : float32
        Its displacement along x and y, in pixels.
    ux, uy, vx, vy : float32
        The gradient of the displacement within its subset: `uy` is du/dy. `strain` gives a less noisy one.
    zncc : float32
        Zero-normalised cross-correlation of the match, up to 1. NaN where no match was tried.
    uncertainty : float32
        Estimated standard deviation, from image noise, of `u` or `v`, whichever is larger, in pixels.
    status : uint8
        A `Status`.
    iterations : uint8
        How many the point's last attempt took.
    settings : mapping
        The options of the correlation, as plain numbers, strings and lists.
    saved_strain : Strain or None
        The strain that was in the file, if the field came from `load`.
    """

    x: Array
    y: Array
    u: Array
    v: Array
    ux: Array
    uy: Array
    vx: Array
    vy: Array
    zncc: Array
    uncertainty: Array
    status: Array
    iterations: Array
    settings: Mapping[str, Any]
    saved_strain: Strain | None = None

    @property
    def valid(self) -> Array:
        """Whether each point's status is OK."""
        return self.status == int(Status.OK)

    def counts(self) -> dict[Status, int]:
        """How many points have each status.

        Returns
        -------
        dict
            Every `Status` in order, those that no point has included.
        """
        status = to_numpy(self.status)
        return {kind: int(np.count_nonzero(status == int(kind))) for kind in Status}

    def save(self, path: PathLike, *, strain: Strain | None = None) -> None:
        """Write the field to a file, whole or not at all.

        Parameters
        ----------
        path : str or Path
            Its end chooses the format: ``.h5`` or ``.hdf5``, which `load` reads back bit for bit; ``.csv``, with a
            row for each point; or ``.vtk``, for ParaView.
        strain : Strain, optional
            This field's strain, to store with it. By default `saved_strain`.

        Examples
        --------
        >>> field.save("result.h5", strain=sf.dic.strain(field))  # doctest: +SKIP
        """
        from surefoot.dic import files

        files.save(path, self, self.saved_strain if strain is None else strain)

    def to_xarray(self) -> Dataset:
        """The field as labelled NumPy arrays, ready for ``to_netcdf``.

        Returns
        -------
        xarray.Dataset
            With dimensions ``(y, x)``, or ``(point,)`` for a list. Variables have units, and the attribute
            ``settings`` holds JSON.
        """
        from surefoot.dic import formats

        return formats.to_xarray(self)

    def plot(
        self,
        quantities: str | Sequence[str] | None = None,
        *,
        strain: Strain | None = None,
        image: Array | None = None,
        path: PathLike | None = None,
    ) -> Figure:
        """Draw a map of each quantity.

        Parameters
        ----------
        quantities : str or sequence of str, optional
            Names of arrays of the field or of `strain`. By default u, v, zncc and status, then exx, eyy and exy if
            there is a strain.
        strain : Strain, optional
            This field's strain. By default `saved_strain`.
        image : array, optional
            The reference image, of any type, grey or colour, to draw underneath.
        path : str or Path, optional
            Where to save the picture, as PNG, PDF, SVG, JPEG or TIFF. The figure then needs no display and no
            closing. Without a path it belongs to pyplot, so that a notebook or ``plt.show()`` shows it.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> field.plot(["u", "v"], image=reference, path="motion.png")  # doctest: +SKIP
        """
        from surefoot.dic import plots

        return plots.plot(self, self.saved_strain if strain is None else strain, quantities, image, path)

    def __repr__(self) -> str:
        return f"<Field: {_summary(self.valid)}>"


@dataclass(frozen=True, eq=False, repr=False)
class Strain:
    """Strain at the points of a `Field`, in the axes of the reference image. NaN where it could not be fitted.

    Attributes
    ----------
    x, y : float64
        The points.
    exx, eyy, exy : float32
        The strain tensor. `exy` is its component, half of the shear angle.
    e1, e2 : float32
        The principal strains, ``e1 >= e2``.
    angle : float32
        The direction of `e1`, in radians from x towards y.
    measure : str
        "green", "engineering" or "hencky".
    window : int
        The width of the fit, in grid points.
    """

    x: Array
    y: Array
    exx: Array
    eyy: Array
    exy: Array
    e1: Array
    e2: Array
    angle: Array
    measure: str
    window: int

    @property
    def valid(self) -> Array:
        """Whether each point has a strain."""
        return self.exx == self.exx  # false for NaN, in any library

    def to_xarray(self) -> Dataset:
        """The strain as labelled NumPy arrays, ready for ``to_netcdf``.

        Returns
        -------
        xarray.Dataset
            With the dimensions of the field's, and the attributes ``measure`` and ``window``.
        """
        from surefoot.dic import formats

        return formats.to_xarray(self)

    def plot(
        self, quantities: str | Sequence[str] | None = None, *, image: Array | None = None, path: PathLike | None = None
    ) -> Figure:
        """Draw a map of each quantity, titled with the measure.

        Parameters
        ----------
        quantities : str or sequence of str, optional
            From exx, eyy, exy, e1, e2 and angle. By default the first three.
        image, path : optional
            As in `Field.plot`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from surefoot.dic import plots

        return plots.plot(None, self, quantities, image, path)

    def __repr__(self) -> str:
        return f"<Strain: {self.measure}, window {self.window}, {_summary(self.valid)}>"


def _summary(valid: Array) -> str:
    valid = to_numpy(valid)
    if not valid.size:
        return "no points"
    per_mille = 1000 * np.count_nonzero(valid) // valid.size  # Rounded down, so that 100% means every point.
    return f"shape {valid.shape}, {per_mille / 10:g}% valid"
