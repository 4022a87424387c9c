"""Each device's properties, and whether it computes correctly."""

from dataclasses import dataclass

from surefoot.runtime import discovery
from surefoot.runtime.sizes import format_bytes


@dataclass(frozen=True)
class Finding:
    device: discovery.Properties
    problem: str | None  # with its cure; None if a test kernel compiled, ran and gave the right answer

    def facts(self) -> dict[str, str]:
        device = self.device
        return {
            "Model": device.model,
            "Compute capability": "{}.{}".format(*device.capability) if device.capability else "",
            "Driver": device.driver or "",
            "Cores or multiprocessors": str(device.processors or ""),
            "Memory": format_bytes(device.total_bytes) if device.total_bytes else "",
            "Free memory": "" if device.free_bytes is None else format_bytes(device.free_bytes),
            "Shared memory per block": format_bytes(device.shared_bytes) if device.shared_bytes else "",
            "Display watchdog": {None: "", True: "on", False: "off"}[device.watchdog],
            "Test kernel": "FAILED" if self.problem else "passed",
        }


def examine() -> list[Finding]:
    cpu, *gpus = discovery.devices()  # Opening a GPU runs its test kernel.
    return [Finding(cpu, _cpu_problem()), *(Finding(gpu, gpu.problem) for gpu in gpus)]


def _cpu_problem() -> str | None:
    try:
        from surefoot.doctor.probe import sum_squares

        return None if sum_squares(100) == 328_350 else "a test kernel gave a wrong answer on the CPU"
    except Exception as error:  # A broken installation raises all kinds.
        return f"Numba cannot run a kernel ({' '.join(str(error).split())}): run pip install --upgrade numba"
