"""Reading a cascade, in the layout of opencv_traincascade or the one before it."""

from typing import Any

import numpy as np

from surefoot.haar.models import RECTS, SUBSET_WORDS, Model
from surefoot.haar.opencv_xml import elements, old_layout
from surefoot.haar.opencv_xml.elements import child, entries, fault, numbers, optional, runs, whole, word
from surefoot.io.paths import PathLike, reading
from surefoot.runtime.arrays import HostArray
from surefoot.runtime.errors import InputError

CATEGORIES = {"HAAR": 0, "LBP": 32 * SUBSET_WORDS}  # maxCatCount, from which OpenCV takes the length of a node


def read(path: PathLike) -> Model:
    """Numbers go from text to double to float, as in OpenCV. Like it, we go by the lists, not by stated counts."""
    with reading(path) as file:
        cascade = elements.parse(file)
        if optional(cascade, "stages") is None:
            raise InputError(
                f"its <{cascade.tag[:40]}> has no <stages>, so it is no whole cascade; of the files that "
                "opencv_traincascade writes, name cascade.xml"
            )
        old = optional(cascade, "stageType") is None and optional(cascade, "size") is not None
        model = old_layout.to_model(cascade) if old else _to_model(cascade)
        check_stumps(model)
        return model


def check_stumps(model: Model) -> None:
    """In a cascade of nothing but stumps OpenCV does not look at the children, so others would give two answers."""
    if (model.node_counts == 1).all() and len(odd := np.flatnonzero((model.children != (0, -1)).any(axis=1))):
        raise InputError(
            f"stump {odd[0]:,} (counting from 0) has the children {model.children[odd[0]].tolist()}, which OpenCV "
            "would take for [0, -1]; make them so, with the leaves in that order"
        )


def _to_model(cascade: Any) -> Model:
    lbp = _kind(cascade) == "LBP"
    stages = entries(child(cascade, "stages"))
    forests = [entries(child(stage, "weakClassifiers")) for stage in stages]
    node_counts, nodes, leaves = _trees([tree for forest in forests for tree in forest], SUBSET_WORDS if lbp else 1)
    features = entries(child(cascade, "features"))
    return Model(
        width=whole(child(cascade, "width"))[0],
        height=whole(child(cascade, "height"))[0],
        lbp=lbp,
        **(_lbp_features(features) if lbp else elements.haar_features(features)),
        stage_thresholds=numbers([child(stage, "stageThreshold") for stage in stages], 1)[:, 0],
        tree_counts=np.array([len(forest) for forest in forests]),
        node_counts=node_counts,
        features=nodes[:, 2],
        children=nodes[:, :2],
        splits=nodes[:, 3:] if lbp else nodes[:, 3],
        leaves=leaves,
    )


def _kind(cascade: Any) -> str:
    if (method := word(child(cascade, "stageType"))) != "BOOST":
        raise InputError(f"its stages are of the type {method[:40]!r}; use a cascade of BOOST stages")
    if (kind := word(child(cascade, "featureType"))) not in CATEGORIES:
        raise InputError(f"its features are of the type {kind[:40]!r}, which is not supported; use HAAR or LBP")
    stated = cascade.find("featureParams/maxCatCount")  # The copy that scikit-image ships has none.
    if stated is not None and (categories := whole(stated)[0]) != CATEGORIES[kind]:
        raise fault(cascade, f"has a maxCatCount of {categories}, where {kind} features have {CATEGORIES[kind]}")
    return kind


def _trees(trees: list[Any], split_numbers: int) -> tuple[HostArray, HostArray, HostArray]:
    """The count of nodes in each tree, a row of numbers for each node, and the leaves."""
    step = 3 + split_numbers  # after two children and a feature
    node_lists = [child(tree, "internalNodes") for tree in trees]
    leaf_lists = [child(tree, "leafValues") for tree in trees]
    (nodes, lengths), (leaves, leaf_counts) = runs(node_lists), runs(leaf_lists)
    if len(odd := np.flatnonzero(lengths % step)):
        raise fault(node_lists[odd[0]], f"holds {lengths[odd[0]]:,} numbers, and not {step} for each node")
    counts = lengths // step
    if len(odd := np.flatnonzero(leaf_counts != counts + 1)):
        at = odd[0]
        raise fault(leaf_lists[at], f"holds {leaf_counts[at]:,} numbers, where its tree needs {counts[at] + 1:,}")
    return counts, nodes.reshape(-1, step), leaves


def _lbp_features(features: list[Any]) -> dict[str, HostArray]:
    rects = np.zeros((len(features), RECTS, 4))
    rects[:, 0] = numbers([child(feature, "rect") for feature in features], 4)
    return {"rects": rects, "weights": np.zeros(rects.shape[:2]), "tilted": np.zeros(len(rects), bool)}
