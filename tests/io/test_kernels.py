import numpy as np
import pytest

import surefoot as sf
from surefoot.io import read_footprint, read_kernel
from tests.io.test_images import same

KERNEL = np.array([[-0.25, 0, 1.5], [2, 0.5, -1]])
CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.uint8)


@pytest.fixture
def text(tmp_path):
    def save(content):
        (path := tmp_path / "kernel.csv").write_bytes(content.encode())
        return path

    return save


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("-0.25,0,1.5\n2,.5,-1", KERNEL),
        ("# taps\n -0.25   0  1.5\n\n 2  0.5  −1\n", KERNEL),
        ("\ufeffsep=;\r\nKernel 3;;;\r\n;a;b;c\r\n;-0,25;0;1,5\r\n;2;0,5;-1\r\n;;;\r\n", KERNEL),
        ("-0,25 0 1,5\n2 0,5 -1\n", KERNEL),
        ('"-0,25",0,"1,5"\n2,"0,5",-1\n', KERNEL),
        ("1, 2, 1\n", [[1.0, 2, 1]]),
        ("1,0\n0,-1\n", [[1.0, 0], [0, -1]]),
        ("1.0e-120\n5.0e-01\n", [[1e-120], [0.5]]),
    ],
)
def test_text(text, content, expected):
    same(read_kernel(text(content)), np.array(expected))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1 2 1\n2 4\n", "line 2 has 2 numbers and line 1 has 3"),
        ("1,,1\n2,4,2\n", "line 1 has ''"),
        ("l,2,1\n2,4,2\n", "line 1 has 'l'"),
        ("NaN,NaN\n1.5,2\n", "line 1 has 'NaN'"),
        ("about 0.25\n0.5\n", "line 1 has 'about 0.25'"),
        ("1/9 1/9\n", "line 1 has '1/9"),
        ("0,25\n0,5\n0,25\n", "one number or two"),
        (",0,1\n0,5,6\n1,7,8\n", "line 1 has ''"),
        ("# nothing\n", "no numbers"),
    ],
)
def test_text_that_is_refused(text, content, cause):
    with pytest.raises(sf.InputError, match=f"kernel.csv: .*{cause}"):
        read_kernel(text(content))


def test_arrays_and_pictures(tmp_path):
    np.save(tmp_path / "k.npy", KERNEL[0])
    same(read_kernel(tmp_path / "k.npy"), KERNEL[0])
    sf.io.write_image(tmp_path / "k.TIF", KERNEL.astype(np.float32))
    same(read_kernel(tmp_path / "k.TIF"), KERNEL)
    sf.io.write_image(tmp_path / "k.png", np.dstack([CROSS] * 3))
    with pytest.raises(sf.InputError, match="save it as grey"):
        read_kernel(tmp_path / "k.png")


def test_footprints(tmp_path, text):
    sf.io.write_image(tmp_path / "f.png", np.dstack([255 * CROSS] * 3))
    np.save(tmp_path / "f.npy", np.stack([CROSS] * 3) > 0)
    same(read_footprint(tmp_path / "f.png"), CROSS > 0)
    same(read_footprint(tmp_path / "f.npy"), np.stack([CROSS] * 3) > 0)
    same(read_footprint(text("0 1 0\n1 1 1\n0 1 0")), CROSS > 0)
    for content in "1 2 1", "0 0 0":
        with pytest.raises(sf.InputError, match="give 1 on it"):
            read_footprint(text(content))
