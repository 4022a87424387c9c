"""The layout of OpenCV 1 and its haartraining program, in which each node holds its own feature and leaves."""

from typing import Any

import numpy as np

from surefoot.haar.models import Model
from surefoot.haar.opencv_xml.elements import child, entries, fault, haar_features, numbers, optional, whole
from surefoot.runtime.errors import InputError


def to_model(cascade: Any) -> Model:
    width, height = whole(child(cascade, "size"), 2)
    stages = entries(child(cascade, "stages"))
    _check_chain(stages)
    forests = [entries(child(stage, "trees")) for stage in stages]
    trees = [tree for forest in forests for tree in forest]
    nodes = [node for tree in trees for node in entries(tree)]
    branches = [_branches(tree) for tree in trees]
    return Model(
        width=width,
        height=height,
        lbp=False,
        **haar_features([child(node, "feature") for node in nodes]),
        stage_thresholds=numbers([child(stage, "stage_threshold") for stage in stages], 1)[:, 0],
        tree_counts=np.array([len(forest) for forest in forests]),
        node_counts=np.array([len(tree) for tree in trees]),
        features=np.arange(len(nodes)),
        children=np.array([each for children, _ in branches for each in children]).reshape(-1, 2),
        splits=numbers([child(node, "threshold") for node in nodes], 1)[:, 0],
        leaves=numbers([each for _, leaves in branches for each in leaves], 1)[:, 0],
    )


def _branches(tree: Any) -> tuple[list[int], list[Any]]:
    """The children of each node, and the leaves, which are numbered in the order in which they are met."""
    children: list[int] = []
    leaves: list[Any] = []
    for node in tree:
        for side in ("left", "right"):
            if (leaf := optional(node, f"{side}_val")) is not None:
                children.append(-len(leaves))
                leaves.append(leaf)
            elif (link := optional(node, f"{side}_node")) is None:
                raise fault(node, f"has neither <{side}_val> nor <{side}_node>")
            elif (target := whole(link)[0]) < 1:
                raise fault(link, f"is {target}, which is no later node of its tree")
            else:
                children.append(target)
    if len(leaves) != len(tree) + 1:
        raise fault(tree, f"has {len(leaves):,} leaves, where its nodes need {len(tree) + 1:,}")
    return children, leaves


def _check_chain(stages: list[Any]) -> None:
    """OpenCV 3 follows branches, and OpenCV 4 runs them all in a row: no one answer is OpenCV's."""
    for number, stage in enumerate(stages):
        for name, plain in (("parent", number - 1), ("next", -1)):
            if (link := optional(stage, name)) is not None and (given := whole(link)[0]) != plain:
                raise InputError(
                    f"its stages branch (<{name}> on line {link.sourceline:,} is {given}, and not {plain}), and "
                    "only a chain of stages is supported; to run them all in a row, as OpenCV 4 does, remove "
                    "every <parent> and <next>"
                )
