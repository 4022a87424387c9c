"""Haar-like features, and cascades of them: find, train and detect."""

from surefoot.haar.cascade import Cascade
from surefoot.haar.features.listing import KINDS, window_features
from surefoot.haar.features.values import feature_values
from surefoot.haar.strong.finding import count_features, find_features, iter_features
from surefoot.haar.strong.strips import STRONG_KINDS
from surefoot.haar.training.reports import StageReport, Training
from surefoot.haar.training.trainer import train

__all__ = [
    "KINDS",
    "STRONG_KINDS",
    "Cascade",
    "StageReport",
    "Training",
    "count_features",
    "feature_values",
    "find_features",
    "iter_features",
    "train",
    "window_features",
]
