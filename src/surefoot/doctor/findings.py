"""One thing that the doctor has to say, and what can be said of any step that failed."""

from dataclasses import dataclass
from typing import Literal

from surefoot.doctor.facts import Machine, Outcome, Step
from surefoot.runtime import faults
from surefoot.runtime.installs import Cure

Severity = Literal["failure", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = "failure", "warning", "note"
MOST_QUOTED = 400  # characters of an error
REPORT = "report it with the output of 'surefoot doctor --json'"

_DOING = {
    "host": "Reading the host's memory",
    "limits": "Reading the limits of the process",
    "settings": "Reading the settings",
    "caches": "Trying the kernel caches",
    "bus": "Listing the PCI bus",
    "driver": "Asking the NVIDIA driver",
    "opencv": "Trying OpenCV",
    "numba": "Trying Numba",
    "cupy": "Importing CuPy",
    "nvrtc": "Loading NVRTC",
    "headers": "Finding CUDA's headers",
    "gpus": "Starting CUDA",
    "context": "Opening {}",
    "kernel": "Running a test kernel on {}",
    "pinned": "Pinning host memory for {}",
    "correlation": "Running the correlation job on {}",
    "filter": "Running the filter job on {}",
    "jpeg": "Running the JPEG job on {}",
    "voxels": "Running the voxel job on {}",
    "haar": "Running the Haar job on {}",
}


@dataclass(frozen=True)
class Finding:
    key: str  # for scripts
    severity: Severity
    message: str
    cure: Cure


def doing(step: Step) -> str:
    return _DOING[step.name].format(step.device)


def failed(machine: Machine, step: Step, key: str, cure: Cure, severity: Severity = "failure") -> Finding:
    """Names the step and how it ended. One that ran out of time may only be slow."""
    outcome = machine.outcomes[step]
    patience = f". If the machine is only slow, pass --timeout {4 * machine.limit:g}" * (outcome.ending == "hang")
    return Finding(key, severity, f"{doing(step)} {_ending(outcome)}{patience}", cure)


def recognised(error: str) -> Cure | None:
    """What is known to help with this error, in any program."""
    fault = faults.recognise(error)
    return Cure(" ".join([fault.meaning, *fault.cures, f"If nothing helps, {REPORT}"])) if fault else None


def _ending(outcome: Outcome) -> str:
    error = " ".join(word for word in outcome.error.split() if len(word) < 3 or word.strip("=-"))
    if len(error) > MOST_QUOTED:  # CuPy puts its advice first, and the cause last.
        error = f"{error[: MOST_QUOTED // 4]} ... {error[-3 * MOST_QUOTED // 4 :]}"
    return {"error": "failed: ", "crash": "ended its process with ", "hang": "gave "}[outcome.ending] + error
