"""The way in for every public function."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from surefoot.runtime import arrays, discovery, progress, settings
from surefoot.runtime.call import Call
from surefoot.runtime.errors import OutOfMemoryError


@contextmanager
def open_call(*given: Any) -> Iterator[Call]:
    """Begin a call under the current settings. `given` are the user's arrays, whose GPU, if any, decides the device."""
    chosen = settings.current()
    device = discovery.choose(chosen.device, {gpu for gpu in map(arrays.gpu_index, given) if gpu is not None})
    with ExitStack() as stack:
        call = stack.enter_context(device.begin(chosen))
        if chosen.progress:
            call.progress = stack.enter_context(progress.bar()) if chosen.progress is True else chosen.progress
        try:
            yield call
        except OutOfMemoryError:
            raise
        except MemoryError as error:
            cure = "close other programs, or work on a part of the input at a time"
            raise OutOfMemoryError(f"memory ran out on {device.name} or the host ({error}): {cure}") from error
        finally:
            for run in chosen.runs:
                run.add(device.name, call.ledger.peak, call.pieces)
