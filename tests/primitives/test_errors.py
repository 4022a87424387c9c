"""Bad input is named, with its cure."""

import numpy as np
import pytest

import surefoot as sf
from surefoot.primitives import compact, histogram, integral_image, reduce, scan, segmented_scan, sort_by_key, split

BYTES = np.ones((3, 3), np.uint8)
MISTAKES = {
    "op is 'mean': choose from": lambda: reduce([1], op="mean"),
    r"shape \(0,\), and so no min: give at least one": lambda: reduce([], op="min"),
    "complex128: convert it": lambda: scan([1j]),
    "heads has type int64, not bool: pass a comparison": lambda: segmented_scan([1], [1]),
    r"heads has shape \(1,\) and values \(2,\): give one": lambda: segmented_scan([1, 2], [True]),
    "mask has type float64, not bool": lambda: compact([1], [1.0]),
    r"values has shape \(2,\) and mask \(1,\): give one": lambda: compact([1, 2], [True]),
    "values has type <U1: give bool or numbers": lambda: sort_by_key([1], ["a"]),
    r"keys has shape \(3, 3\): give one axis": lambda: sort_by_key(BYTES, BYTES),
    "buckets run from 0 to 2, and count is 2: number them": lambda: split([1, 2], [0, 2], count=2),
    "buckets run from -1 to 0": lambda: split([1, 2], [0, -1], count=2),
    "buckets has type float64: convert": lambda: split([1], [0.0], count=1),
    "count is 0: give a whole number": lambda: split([1], [0], count=0),
    "bins is 'auto': give a whole number": lambda: histogram([1], bins="auto"),
    r"bins is array\(\[2, 1\]\): give": lambda: histogram([1], bins=[2, 1]),
    r"bins is array\(\[ 0., nan\]\): give": lambda: histogram([1], bins=[0, np.nan]),
    "values run from nan to nan: give a finite range=": lambda: histogram([1, np.nan]),
    r"range is \(1, 0\): give \(low, high\)": lambda: histogram([1], range=(1, 0)),
    "range is 5: give": lambda: histogram([1], range=5),
    "cannot be cut into 10 equal bins for float16 values": lambda: histogram(np.float16([1]), range=(0, 1e6)),
    'pass axes="zyx"': lambda: integral_image(np.ones((5, 5, 5))),
    "int32, which 9 uint16 pixels could overflow": lambda: integral_image(np.uint16(BYTES), squared=True, dtype="i4"),
    "float32, which uint8 pixels are not summed in: leave it out": lambda: integral_image(BYTES, dtype="f4"),
    "dtype is 'wide', which is not a type": lambda: integral_image(BYTES, dtype="wide"),
    "int32, whose squares could overflow int64: convert": lambda: integral_image(np.int32(BYTES), squared=True),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistake(message):
    with pytest.raises(sf.InputError, match=message):
        MISTAKES[message]()
