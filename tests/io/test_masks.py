import numpy as np
import pytest

import surefoot as sf

DISC = np.hypot(*(np.indices((60, 80)) - 30)) < 20
ON = DISC.astype(np.uint8) * 255


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("bilevel.png", DISC),
        ("ones.tif", DISC.astype(np.uint16)),
        ("float.tif", DISC.astype(np.float32)),
        ("lossy.jpg", ON),
        ("off-black.bmp", np.where(DISC, 240, 20).astype(np.uint8)),
        ("red.png", np.dstack([ON, 0 * ON, 0 * ON])),
        ("red-on-white.png", np.dstack([ON | 255, ON, ON])),
        ("yellow-on-white.png", np.dstack([ON | 255, ON | 255, ON])),
        ("opaque.png", np.dstack([ON, ON, ON, ON | 255])),
        ("transparent.png", np.dstack([ON | 255] * 3 + [ON])),
    ],
)
def test_however_it_was_painted(tmp_path, name, image):
    sf.io.write_image(tmp_path / name, image)
    np.testing.assert_array_equal(sf.io.read_mask(tmp_path / name), DISC)


def test_all_white(tmp_path):
    sf.io.write_image(tmp_path / "mask.png", ON | 255)
    assert sf.io.read_mask(tmp_path / "mask.png").all()


@pytest.mark.parametrize(("image", "message"), [(0 * ON, "no bright"), (np.indices(ON.shape, np.uint8)[1], "shades")])
def test_what_is_no_mask(tmp_path, image, message):
    sf.io.write_image(tmp_path / "mask.png", image)
    with pytest.raises(sf.InputError, match=message):
        sf.io.read_mask(tmp_path / "mask.png")
