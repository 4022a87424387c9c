import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime.sizes import format_bytes, parse_bytes


@pytest.mark.parametrize(
    ("size", "count"),
    [(7, 7), (np.int64(7), 7), ("7", 7), ("7B", 7), ("64MiB", 2**26), (" 1.5 gb ", 1_500_000_000), ("1TiB", 2**40)],
)
def test_parse(size, count):
    assert parse_bytes(size) == count


@pytest.mark.parametrize("size", [0, -1, True, 0.5, "", "0MB", "-1GB", "64M", "MiB", "1,5GB"])
def test_parse_refuses(size):
    with pytest.raises(sf.InputError, match="such as '64MiB'"):
        parse_bytes(size)


@pytest.mark.parametrize(
    ("count", "text"), [(0, "0 bytes"), (1023, "1023 bytes"), (1536, "1.5 KiB"), (2**31, "2.0 GiB")]
)
def test_format(count, text):
    assert format_bytes(count) == text
