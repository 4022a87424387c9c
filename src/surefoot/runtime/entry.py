"""The way in for every public function."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from surefoot.runtime import arrays, checks, discovery, limits, progress, settings
from surefoot.runtime.call import Call, Device
from surefoot.runtime.errors import InputError, OutOfMemoryError, naming_shortages


@contextmanager
def open_call(*given: Any, to: str | None = None, quick: bool = False) -> Iterator[Call]:
    """Begin a call under the current settings. `given` are the user's arrays, whose GPU, if any, decides the device.

    Results are of the kind that came in, unless `to` names their library; any but NumPy's stay on the device. A `quick`
    job is over before a GPU would have its input: "auto" leaves it on the CPU, unless an array is on or for a GPU.
    """
    limits.check_reserve()
    chosen = settings.current()
    gpus = {gpu for gpu in map(arrays.gpu_index, given) if gpu is not None}
    stays = quick and chosen.device == "auto" and not gpus and to in (None, "numpy")
    device = discovery.CPU if stays else discovery.choose(chosen.device, gpus)
    if to is not None:
        _check_library(to, device)
    call = device.begin(chosen)
    call.library = to
    try:
        with naming_shortages("the host" if device.gpu is None else f"{device.name} or the host"), call:
            if chosen.progress is True:
                with progress.bar() as call.progress:
                    yield call
            else:
                call.progress = chosen.progress or None
                yield call
    except KeyboardInterrupt as interrupt:
        call.__exit__(KeyboardInterrupt, interrupt, None)  # It may have struck as the call began or ended.
        raise
    except OutOfMemoryError as error:
        error.args = (limits.named_in(str(error)),)
        raise
    finally:
        for run in chosen.runs:
            run.add(device.name, call.ledger.peak, call.pieces)


def _check_library(name: str, device: Device) -> None:
    if checks.choice("to", name, arrays.LIBRARIES) == "cupy":
        if device.gpu is None:
            raise InputError("to is 'cupy', but the device is the CPU: use a GPU, or leave it out")
    elif name not in sys.modules:
        try:
            import_module(name)
        except ImportError as error:
            raise InputError(f"to is {name!r}, which cannot be imported ({error}): install it") from error
