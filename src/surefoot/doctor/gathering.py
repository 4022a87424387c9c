"""Which steps are taken, and in what order."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import closing

from surefoot.doctor import workers
from surefoot.doctor.facts import JOBS, Machine, Step
from surefoot.runtime import installs

PREFIXES = "CUDA_", "CUPY_", "NUMBA_", "NVIDIA_VISIBLE_", "SUREFOOT_"  # of the variables that matter
SURVEY = "host", "limits", "settings", "caches", "bus", "driver", "opencv", "numba"


def gather(limit: float, announce: Callable[[Step], None] = lambda step: None) -> Machine:
    """Examine this machine. Each step may take `limit` seconds, and is announced first."""
    variables = {name: value for name, value in sorted(os.environ.items()) if name.startswith(PREFIXES)}
    machine = Machine(installs.running(), variables, limit)

    def take(names: Iterable[str], device: str = "", *, needed: Collection[str] = ()) -> None:
        """Stops if a step that the others need fails, or if a device hangs: each further job would wait as long."""
        with closing(workers.take([Step(name, device) for name in names], limit, announce)) as outcomes:
            for step, outcome in outcomes:
                machine.outcomes[step] = outcome
                if (step.name in needed and outcome.ending != "done") or (device and outcome.ending == "hang"):
                    break

    take(SURVEY)
    take(["cupy"])
    if machine.value("cupy"):
        take(["nvrtc", "headers", "gpus"])
    take(JOBS, "cpu")
    for device in machine.gpus:
        take(["context", "kernel", *JOBS, "pinned"], device, needed=("context", "kernel"))
    return machine
