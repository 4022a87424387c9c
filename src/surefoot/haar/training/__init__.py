"""Training a cascade: Gentle AdaBoost over stumps, stage by stage."""
