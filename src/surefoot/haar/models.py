"""A cascade as plain arrays. Making one checks every index and rectangle, so kernels may trust them."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

SLACK = np.float32(1e-5)  # OpenCV lets a stage pass that falls short of its threshold by this much.
FLAT = 0.1  # A window is passed over unless 1 / its standard deviation is below this.

RECTS = 3  # of a Haar feature, at most
SUBSET_WORDS = 8  # of 32 bits: one bit for each of the 256 LBP codes
SHORTEST_SIDE = 3  # The variance is that of the window less its rim.
LONGEST_SIDE = 1024
MOST_PIXELS = 2**16  # of a window: its sum is exact in float32, and the sum of its squares fits 32 bits
MOST_NODES = 2**20  # The largest stock cascade has 8,468.
LARGEST_NUMBER = 1e12  # of weights and leaves, so that no sum overflows
SMALLEST_NUMBER = 1e-30  # GPUs flush what is subnormal to zero, so smaller weights are refused.


@dataclass(frozen=True, eq=False)
class Model:
    """The arrays are in the order of OpenCV's file, and read-only.

    A node goes to its first child if its feature's value is below its threshold, or if its LBP code is in its subset.
    A child above 0 is that node of the same tree. Any other is the tree's leaf number ``-child``.
    """

    width: int
    height: int
    lbp: bool
    rects: HostArray  # int32 [features, RECTS, 4]: x, y, width, height. LBP has one, the first of 3 × 3 cells.
    weights: HostArray  # float32 [features, RECTS]. A rectangle that is not there is all zeros.
    tilted: HostArray  # bool [features]
    stage_thresholds: HostArray  # float32 [stages], as in the file
    tree_counts: HostArray  # int32 [stages]
    node_counts: HostArray  # int32 [trees]
    features: HostArray  # int32 [nodes]
    children: HostArray  # int32 [nodes, 2]
    splits: HostArray  # float32 [nodes] thresholds; for LBP, int32 [nodes, SUBSET_WORDS] subsets
    leaves: HostArray  # float32 [nodes + trees]: a tree has one more than it has nodes

    def __post_init__(self) -> None:
        check_window(self.width, self.height)
        floats = ["weights", "stage_thresholds", "leaves", *([] if self.lbp else ["splits"])]
        for field in fields(self)[3:]:
            dtype = np.float32 if field.name in floats else bool if field.name == "tilted" else np.int32
            object.__setattr__(self, field.name, _frozen(field.name, getattr(self, field.name), dtype))
        self._check_counts()
        self._check_trees()
        self._check_rects()

    def _check_counts(self) -> None:
        features, nodes = len(self.rects), len(self.features)
        if max(features, nodes) > MOST_NODES:
            raise InputError(f"the cascade has {nodes:,} nodes and {features:,} features: {MOST_NODES:,} is the limit")
        _refuse_any(self.tree_counts < 1, "stage {} has no weak classifiers")
        _refuse_any(self.node_counts < 1, "weak classifier {} has no nodes")
        stages, trees = len(self.tree_counts), int(self.tree_counts.sum(dtype=np.int64))
        nodes = int(self.node_counts.sum(dtype=np.int64))
        shapes = {
            "rects": (features, RECTS, 4),
            "weights": (features, RECTS),
            "tilted": (features,),
            "stage_thresholds": (stages,),
            "node_counts": (trees,),
            "features": (nodes,),
            "children": (nodes, 2),
            "splits": (nodes, SUBSET_WORDS) if self.lbp else (nodes,),
            "leaves": (nodes + trees,),
        }
        for name, shape in shapes.items():
            if getattr(self, name).shape != shape:
                raise InputError(f"the cascade's {name} have shape {getattr(self, name).shape}, and not {shape}")

    def _check_trees(self) -> None:
        missing = (self.features < 0) | (self.features >= len(self.rects))
        _refuse_any(missing, f"node {{}} names a feature that is not among the {len(self.rects):,}")
        size = np.repeat(self.node_counts, self.node_counts)[:, None]
        own = within(self.node_counts)[:, None]
        outside = (self.children >= size) | (self.children < -size)
        _refuse_any(outside.any(axis=1), "node {} has a child that is not in its tree")
        _refuse_any(((self.children > 0) & (self.children <= own)).any(axis=1), "node {} leads back up its tree")
        _refuse_any(np.abs(self.leaves) > LARGEST_NUMBER, f"leaf {{}} is larger than {LARGEST_NUMBER:g}")

    def _check_rects(self) -> None:
        x, y, width, height = np.moveaxis(self.rects.astype(np.int64), -1, 0)
        tilted, cells = self.tilted[:, None], 3 if self.lbp else 1
        left = x - tilted * height
        bottom = y + cells * height + tilted * width
        outside = (np.minimum(left, y) < 0) | (x + cells * width > self.width) | (bottom > self.height)
        message = f"feature {{}} has a rectangle that is not inside the window of {self.width} × {self.height}"
        _refuse_any((outside | (np.minimum(width, height) < 0)).any(axis=1), message)
        _refuse_any(self.tilted & self.lbp, "feature {} is tilted, which an LBP feature cannot be")
        sizes = np.abs(self.weights)
        odd = (sizes > LARGEST_NUMBER) | ((sizes > 0) & (sizes < SMALLEST_NUMBER))
        _refuse_any(odd.any(axis=1), f"feature {{}} has a weight outside {SMALLEST_NUMBER:g} to {LARGEST_NUMBER:g}")


def check_window(width: int, height: int) -> None:
    if min(width, height) < SHORTEST_SIDE or max(width, height) > LONGEST_SIDE or width * height > MOST_PIXELS:
        raise InputError(
            f"the window is {width:,} × {height:,}: a cascade's has sides from {SHORTEST_SIDE} to {LONGEST_SIDE:,}, "
            f"and at most {MOST_PIXELS:,} pixels"
        )


def starts(counts: HostArray) -> HostArray:
    """Where each of a row of runs begins."""
    return np.cumsum(counts, dtype=np.int64) - counts


def within(counts: HostArray) -> HostArray:
    """Each item's place in its run."""
    return np.arange(counts.sum(dtype=np.int64)) - np.repeat(starts(counts), counts)


def _frozen(name: str, values: Any, dtype: Any) -> HostArray:
    given = np.asarray(values)
    with np.errstate(over="ignore", invalid="ignore"):
        array = np.array(given, dtype, order="C")
    if not (np.isfinite(array) if dtype is np.float32 else array == given).all():
        wanted = "finite numbers" if dtype is np.float32 else "0 or 1" if dtype is bool else "whole numbers of 32 bits"
        raise InputError(f"the cascade's {name.replace('_', ' ')} are not all {wanted}")
    array.flags.writeable = False
    return array


def _refuse_any(faulty: Any, message: str) -> None:
    if faulty.any():
        raise InputError(f"{message.format(faulty.argmax())} (counting from 0)")
