"""How a picture is to be encoded: the contract between the two devices."""

from typing import NamedTuple

from surefoot.jpeg.frames import Component, Frame

# The luma's sampling factors. The chroma's are 1.
SUBSAMPLINGS = {
    "444": Component(1, 1),
    "422": Component(2, 1),
    "420": Component(2, 2),
    "440": Component(1, 2),
    "411": Component(4, 1),
    "410": Component(4, 2),
    "400": Component(1, 1),
}


class Recipe(NamedTuple):
    colors: str  # of the pixels: "grey", "rgb", "bgr" or "ycbcr"
    quality: int
    subsampling: str  # "400" whenever the pixels are grey
    optimize: bool
    progressive: bool
    restart_interval: int  # MCUs, or 0

    def frame(self, height: int, width: int) -> Frame:
        if self.subsampling == "400":
            return Frame(width, height, (Component(1, 1),), "grey")
        return Frame(width, height, (SUBSAMPLINGS[self.subsampling], Component(1, 1), Component(1, 1)), "ycbcr")
