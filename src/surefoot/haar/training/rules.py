"""How both devices look for the best feature. They follow this to the bit, and so choose the same one.

A feature's values on the first `SAMPLE` windows of each class give a centre, their mean, and a spread, their mean
distance from it. A value at a distance d from the centre falls in bin ``128 + 127.5 d / (|d| + spread)``. Such bins are
about as evenly filled as quantiles, but need no sort and no search.

Weights are integers, so histograms are the same in any order. The gain of a split is the sum, over its two sides, of
(positive weight − negative weight)² / weight, in float32. The best feature has the highest gain, and then the lowest
number: both are one integer, its key.
"""

BINS = 256
SAMPLE = 32  # Each class is padded to a multiple of this, with repeats of no weight.
LEAST_SPREAD = 2.0**-14  # a few grey levels of one pixel, as values are scaled
TOTAL_WEIGHT = 2**30
LAST_NUMBER = 2**32 - 1  # A key is the bits of the gain, and below them this less the feature's number.
