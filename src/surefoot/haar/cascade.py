"""A cascade of boosted stages, as users hold it."""

from importlib import import_module
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from surefoot.haar import pixels
from surefoot.haar.detection import detecting
from surefoot.haar.detection.programs import Program
from surefoot.haar.detection.pyramids import Size
from surefoot.haar.models import Model
from surefoot.io.paths import PathLike
from surefoot.runtime import checks
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call
from surefoot.runtime.entry import open_call
from surefoot.runtime.errors import InputError

if TYPE_CHECKING:
    from surefoot.haar.training.reports import Training

SCALE_FACTORS = 1.001, 100
LARGEST = 2**31 - 1


class Cascade:
    """A detector of one kind of object. Get one from `Cascade.load` or `surefoot.haar.train`.

    It never changes, so any number of threads may use it at once.

    Attributes
    ----------
    window : (width, height)
        Of the smallest object that it finds.
    stages : tuple of int
        The weak classifiers in each stage.
    training : Training or None
        What `train` reported. It is not saved.
    """

    def __init__(self, model: Model, training: "Training | None" = None) -> None:
        if not isinstance(model, Model):
            raise InputError(f"a Cascade is not made from {model!r}: use Cascade.load(path), or surefoot.haar.train")
        self._program = Program(model)
        self.window: Size = model.width, model.height
        self.stages: tuple[int, ...] = tuple(model.tree_counts.tolist())
        self.training = training

    def __reduce__(self) -> tuple[object, ...]:
        return Cascade, (self._program.model, self.training)  # without the tables that it has made for devices

    @classmethod
    def load(cls, path: PathLike) -> "Cascade":
        """Read a cascade in OpenCV's XML: Haar or LBP, of stumps or trees, in the present format or the old."""
        return cls(import_module("surefoot.haar.opencv_xml").read(path))

    def save(self, path: PathLike) -> None:
        """Write OpenCV's XML, which ``cv2.CascadeClassifier`` runs to the same boxes."""
        import_module("surefoot.haar.opencv_xml").write(path, self._program.model)

    def classify(self, windows: Array, *, value_range: tuple[float, float] | None = None) -> Array:
        """Whether each window passes every stage.

        Parameters
        ----------
        windows : (count, rows, columns) or (count, rows, columns, channels) array
            Each of the size of the cascade's `window`.
        value_range : (low, high)
            The values for black and for white. Needed for any type but uint8.

        Returns
        -------
        (count,) bool array
        """
        with open_call(windows) as call:
            stack = pixels.stack(call, "windows", windows, value_range)
            if (size := stack.shape[:0:-1]) != self.window:
                raise InputError(
                    f"the windows are {size[0]} × {size[1]}, and the cascade's is {self.window[0]} × {self.window[1]}: "
                    "resize them, or search them with detect"
                )
            return call.give(detecting.classify(call, self._program, stack))

    def detect(
        self,
        image: Any,
        *,
        scale_factor: float = 1.1,
        min_neighbors: int = 3,
        min_size: int | Size | None = None,
        max_size: int | Size | None = None,
        scores: bool = False,
        axes: str | None = None,
        value_range: tuple[float, float] | None = None,
    ) -> Any:
        """Find objects of any size: the same boxes as OpenCV's ``detectMultiScale``.

        Parameters
        ----------
        image : array, or list of arrays
            Grey or RGB. A batch is a list of images of any sizes, or one array with "n" among its `axes`.
        scale_factor : float
            From one size of window to the next.
        min_neighbors : int
            An object needs more than so many overlapping windows. 0 gives every window that passes.
        min_size, max_size : int or (width, height)
            Of the objects, in pixels. If no size of window lies between them, that nearest to `min_size` is used.
        scores : bool
            Also return how well each object passed: the highest sum of the last stage among its windows.
        axes : str
            As in "nyx", "nyxc" or "ncyx".
        value_range : (low, high)
            The values for black and for white. Needed for any type but uint8.

        Returns
        -------
        boxes : (count, 4) int32 array, or a list of them for a batch
            x, y, width and height.
        scores : (count,) float64 array, or a list of them
            If they were asked for.
        """
        options = detecting.Options(
            checks.number("scale_factor", scale_factor, *SCALE_FACTORS),
            checks.integer("min_neighbors", min_neighbors, 0, LARGEST),
            _size("min_size", min_size),
            _size("max_size", max_size),
            checks.flag("scores", scores),
        )
        if options.max_size and np.less(options.max_size, np.maximum(options.min_size or 0, self.window)).any():
            raise InputError(
                f"max_size is {max_size!r}, which is less than min_size or than the cascade's window, "
                f"{self.window[0]} × {self.window[1]}: raise it, or enlarge the image"
            )
        listed = isinstance(image, list | tuple)
        given = list(image) if listed else [image]
        if any(isinstance(each, list | tuple) or checks.is_single(each) for each in given if listed):
            raise InputError("image is a list of values, but a list is a batch of arrays: make each image an array")
        with open_call(*given) as call:
            names = [f"image {at}" for at in range(len(given))] if listed else ["image"]
            batches = [pixels.images(call, *named, axes, value_range) for named in zip(names, given, strict=True)]
            for name, (batch, stacked) in zip(names, batches, strict=True):
                if listed and stacked:
                    raise InputError(f"axes is {axes!r}, but a list is a batch already: leave out the 'n'")
                pixels.check_alike(name, batch, names[0], batches[0][0])
            found = [each for batch, _ in batches for each in detecting.detect(call, self._program, batch, options)]
            results = [_given(call, [each[part] for each in found]) for part in range(1 + options.scores)]
        unpacked = results if listed or batches[0][1] else [result[0] for result in results]
        return tuple(unpacked) if options.scores else unpacked[0]

    def __repr__(self) -> str:
        kind, (width, height) = "LBP" if self._program.model.lbp else "Haar", self.window
        return f"<{kind} cascade of {width} × {height}: {len(self.stages)} stages, {sum(self.stages):,} classifiers>"


def _size(name: str, size: Any) -> Size | None:
    pair = (0, 0) if size is None else checks.size(name, size, 0, LARGEST)
    return pair if any(pair) else None  # (0, 0) is OpenCV's way to leave it out.


def _given(call: Call, results: list[HostArray]) -> list[Array]:
    """A batch's results cross the bus together."""
    if len(results) < 2 or not call.results_on_gpu():
        return [call.give(result.copy()) for result in results]
    joined = call.give(np.concatenate(results))
    return [joined[start:stop] for start, stop in pairwise(accumulate(map(len, results), initial=0))]
