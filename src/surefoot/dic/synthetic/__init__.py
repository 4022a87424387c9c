"""Speckle images with a known deformation. The pattern is a formula, so no interpolation stands between the two."""

from surefoot.dic.synthetic.pattern import pattern_at, speckle_pair, to_bytes
from surefoot.dic.synthetic.sequences import synthesize

__all__ = ["pattern_at", "speckle_pair", "synthesize", "to_bytes"]
