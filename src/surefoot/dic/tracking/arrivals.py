"""The next image on its way to a GPU."""

from dataclasses import replace
from typing import NamedTuple

from surefoot.dic.images import Image, normalised
from surefoot.runtime.arrays import Array, on_host
from surefoot.runtime.call import Call, Kept


class Arrival(NamedTuple):
    image: Image  # as the user gave it
    copy: Kept[Array]  # of its pixels, on the GPU

    @property
    def nearest(self) -> Image:
        return self.image if self.copy.value is None else replace(self.image, pixels=self.copy.value)


class Arrivals:
    def __init__(self, call: Call) -> None:
        self.call = call
        self._expected: list[Arrival] = []

    def expect(self, pixels: Array | None) -> None:
        call = self.call
        if pixels is not None and call.device.gpu is not None and on_host(pixels):
            self._expected.append(
                Arrival(normalised(call, pixels), call.keep(pixels.nbytes, lambda: call.read(pixels)))
            )

    def of(self, pixels: Array) -> Arrival:
        """An image that was expected must be the next one asked for."""
        return self._expected.pop() if self._expected else Arrival(normalised(self.call, pixels), Kept())
