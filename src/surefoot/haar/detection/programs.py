"""A cascade as kernels run it: rectangles as offsets into a tile's tables, and sums in fixed point.

OpenCV adds float32 leaves in float64, which is exact for all but absurd ones. Integers give the same sums in any order.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from surefoot.haar.models import SLACK, Model, starts, within
from surefoot.runtime.arrays import HostArray

SUM_BITS = 60

# A node is five parts of four words. For Haar: the corners of two rectangles; three weights and the threshold; the
# outcome; a third rectangle. For LBP: the columns and the rows of its grid; half its subset; the outcome; the rest.
# The outcome is the int64 that going left adds to the sum, then the next node to the left and to the right, or 0.
PARTS = 5
FIRST, SECOND, NUMBERS, OUTCOME, THIRD = range(PARTS)


class Layout(NamedTuple):
    """How the integral tables of a tile of windows lie in words of memory.

    Where windows are two pixels apart, a row holds its even columns and then its odd ones, so that the same corner of
    neighbouring windows is in neighbouring words. The tilted table's row follows the upright one's.
    """

    step: int
    half: int  # words from the even columns to the odd
    tilted: int  # words from the upright table to the tilted one, or 0 if there is none
    pitch: int  # odd, so that a column is spread over the banks of a GPU's shared memory

    def place(self, x: HostArray, y: HostArray) -> HostArray:
        return y * self.pitch + x % self.step * self.half + x // self.step


class Program:
    """The roots of all trees come first among the nodes, in order. So no node leads to node 0."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.has_trees = len(model.features) > len(model.node_counts)
        self.has_tilted = bool(model.tilted[model.features].any())
        first_stage = int(model.node_counts[: model.tree_counts[:1].sum()].sum())
        # Of a window, for `Pass.steps`. Most windows of any image end in the first few stages.
        self.steps = 1 + first_stage + (len(model.features) - first_stage) / 8

    def layout(self, step: int, across: int) -> Layout:
        """For tiles of so many windows across."""
        half = -(-((across - 1) * step + self.model.width + 1) // step)
        row = half * step
        return Layout(step, half, row * self.has_tilted, row * (1 + self.has_tilted) | 1)

    def table_height(self, step: int, down: int) -> int:
        return (down - 1) * step + self.model.height + 1

    def nodes(self, layout: Layout, unit: int) -> HostArray:
        """int32 [nodes, PARTS, 4]. A word is `unit` in their offsets."""
        model = self.model
        nodes = np.zeros((len(model.features), PARTS, 4), np.int32)
        x, y, width, height = np.moveaxis(model.rects[model.features], -1, 0)[..., None]
        if model.lbp:
            lines = np.arange(4)
            nodes[:, FIRST] = unit * layout.place(x[:, 0] + lines * width[:, 0], 0 * lines)
            nodes[:, SECOND] = unit * layout.pitch * (y[:, 0] + lines * height[:, 0])
            nodes[:, [NUMBERS, THIRD]] = model.splits.reshape(-1, 2, 4)
        else:
            # A rectangle's sum is its first and last corner less the other two.
            along, down = width * (0, 1, 0, 1), height * (0, 0, 1, 1)
            tilted = model.tilted[model.features, None, None]
            corners = layout.place(x + along - tilted * down, y + down + tilted * along) + tilted * layout.tilted
            nodes[:, [FIRST, SECOND, THIRD]] = unit * corners
            least = np.finfo(np.float32).smallest_normal  # A GPU takes anything smaller for 0.
            thresholds = np.where(model.splits > 0, np.maximum(model.splits, least), model.splits)
            nodes[:, NUMBERS] = np.column_stack([model.weights[model.features], thresholds]).view(np.int32)
        order, outcomes = self._trees[:2]
        nodes[:, OUTCOME] = outcomes
        return nodes[order]

    @property
    def stages(self) -> HostArray:
        """int64 [stages, 2]: the root after a stage's last, and the least sum that passes. There is at least one."""
        return self._trees[2]

    def scores(self, sums: HostArray) -> HostArray:
        """The last stage's sums as the file counts them."""
        base, scale = self._trees[3:]
        return (sums + base) / scale

    @cached_property
    def _trees(self) -> tuple[HostArray, HostArray, HostArray, int, float]:
        """A tree gives the leaf at its far right, plus a gain for each turn to the left."""
        model = self.model
        if not len(model.tree_counts):
            return np.zeros(0, int), np.zeros((0, 4), np.int32), np.zeros((1, 2), np.int64), 0, 1.0
        counts, first_trees = model.node_counts, starts(model.tree_counts)
        roots, first_leaves, count = starts(counts), starts(counts + 1), len(model.features)
        largest = np.add.reduceat(np.maximum.reduceat(np.abs(model.leaves), first_leaves), first_trees, dtype=float)
        scales = np.ldexp(1.0, SUM_BITS - np.frexp(largest)[1])
        leaves = np.rint(model.leaves * np.repeat(np.repeat(scales, model.tree_counts), counts + 1)).astype(np.int64)

        children = model.children  # Below, leaves are numbered on from the nodes.
        inner = np.repeat(roots, counts)[:, None] + children
        ends = np.where(children > 0, inner, count + np.repeat(first_leaves, counts)[:, None] - children)
        far_right = np.append(ends[:, 1], count + np.arange(len(leaves)))
        for _ in range(int(counts.max()).bit_length()):
            far_right = far_right[far_right]
        bases = leaves[far_right - count]

        order = np.argsort(within(counts) > 0, kind="stable")
        renumbered = np.append(np.argsort(order), np.zeros_like(leaves)).astype(np.int32)
        gains = bases[ends[:, 0]] - bases[:count]
        outcomes = np.column_stack([gains[:, None].view(np.int32), renumbered[ends]])
        stage_bases = np.add.reduceat(bases[roots], first_trees)
        bound = 2.0 ** (SUM_BITS + 1)
        least = np.ceil(np.clip((model.stage_thresholds - SLACK) * scales, -bound, bound)).astype(np.int64)
        stages = np.column_stack([first_trees + model.tree_counts, least - stage_bases])
        return order, outcomes, stages, int(stage_bases[-1]), float(scales[-1])
