"""The worker: takes the steps that its arguments name, and answers each with a line of JSON.

Each step imports what it needs, so that whatever is broken fails the step that is about it.
"""

import importlib.util
import json
import shutil
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from surefoot.doctor.facts import JOBS

MARK = "surefoot-answer "
PCI = Path("/sys/bus/pci/devices")
NVIDIA, DISPLAY = 0x10DE, 0x03  # on the PCI bus: a vendor, and a class of device


def host() -> dict[str, Any]:
    from surefoot.runtime import host

    sizes = {"total_bytes": host.total_bytes(), "free_bytes": host.free_bytes()}
    return {"model": host.model(), "processors": host.cores(), **sizes}


def limits() -> dict[str, int]:
    from surefoot.runtime.limits import in_force

    return {limit.option: limit.bytes for limit in in_force()}


def settings() -> str:
    from surefoot.runtime.settings import current

    return str(current().device)


def caches() -> dict[str, Any]:
    from surefoot.runtime.caches import cpu_folder, gpu_folder

    folders = {"cpu": cpu_folder()} | ({"gpu": gpu_folder()} if importlib.util.find_spec("cupy") else {})
    return {
        kind: folder and {"folder": str(folder), "free_bytes": shutil.disk_usage(folder).free}
        for kind, folder in folders.items()
    }


def numba() -> str:
    import numba

    if numba.njit(lambda number: number * number)(12) != 144:
        raise ArithmeticError("a test kernel gave a wrong answer")
    return numba.__version__


def opencv() -> str:
    import cv2
    import numpy as np

    cv2.blur(np.zeros((3, 3), np.uint8), (3, 3))  # What is left of a half-removed OpenCV imports, but is empty.
    return cv2.__version__


def bus() -> list[int]:
    """The PCI numbers of NVIDIA's cards, which Linux lists whatever the driver makes of them."""
    numbers = []
    for slot in sorted(PCI.glob("*")):
        with suppress(OSError, ValueError):
            vendor, kind, number = (int((slot / name).read_text(), 16) for name in ("vendor", "class", "device"))
            lent = (slot / "driver").resolve().name == "vfio-pci"  # to a virtual machine
            if (vendor, kind >> 16) == (NVIDIA, DISPLAY) and not lent:
                numbers.append(number)
    return numbers


def driver() -> list[dict[str, Any]]:
    from surefoot.runtime import cards

    return [asdict(card) for card in cards.read()]


def cupy() -> dict[str, Any] | None:
    if not importlib.util.find_spec("cupy"):
        return None
    cupy = _cupy()
    built_for, driver_runs = cupy.cuda.runtime.runtimeGetVersion(), cupy.cuda.runtime.driverGetVersion()
    return {"version": cupy.__version__, "cuda": built_for // 1000, "driver_cuda": driver_runs // 1000}


def nvrtc() -> dict[str, Any]:
    compiler = _cupy().cuda.nvrtc
    found = {"version": compiler.getVersion(), "targets": compiler.getSupportedArchs(), "path": None}
    with suppress(ImportError):  # An older CuPy has other ways to find it.
        found["path"] = importlib.import_module("cuda.pathfinder").load_nvidia_dynamic_lib("nvrtc").abs_path
    return found


def headers() -> str:
    """CuPy looks for them in this way before it compiles anything."""
    if not (folder := importlib.import_module("cuda.pathfinder").find_nvidia_header_directory("cudart")):
        raise FileNotFoundError("no wheel, conda environment or CUDA toolkit has them")
    return folder


def gpus() -> list[dict[str, Any]]:
    runtime = _cupy().cuda.runtime
    return [
        {
            "model": facts["name"].decode(),
            "capability": (facts["major"], facts["minor"]),
            "processors": facts["multiProcessorCount"],
            "total_bytes": facts["totalGlobalMem"],
            "shared_bytes": facts["sharedMemPerBlock"],
        }
        for facts in map(runtime.getDeviceProperties, range(runtime.getDeviceCount()))
    ]


def context(device: str) -> dict[str, Any]:
    cuda = _cupy().cuda
    with cuda.Device(_index(device)) as gpu:
        return {"free_bytes": cuda.runtime.memGetInfo()[0], "watchdog": bool(gpu.attributes["KernelExecTimeout"])}


def kernel(device: str) -> None:
    from surefoot.runtime import discovery

    discovery.open_gpu(_index(device))


def pinned(device: str) -> int:
    """Pin as much as transfers ever do."""
    from surefoot.runtime.transfers import BUFFER_BYTES, LANES

    cuda = _cupy().cuda
    with cuda.Device(_index(device)):
        return len([cuda.PinnedMemory(BUFFER_BYTES) for _ in range(LANES)]) * BUFFER_BYTES


def _cupy() -> Any:
    from surefoot.runtime.caches import import_cupy

    return import_cupy()


def _index(device: str) -> int:
    return int(device.partition(":")[2])


def _take(name: str, device: str) -> Any:
    if name in JOBS:
        from surefoot.doctor import jobs

        return jobs.run(name, device)
    return globals()[name](device) if device else globals()[name]()


def _described(error: BaseException) -> str:
    """The error that began it: what is wrapped around that is advice, which the doctor has better grounds for."""
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {error}"


def main() -> None:
    for name, device in json.loads(sys.argv[1]):
        try:
            answer = {"value": _take(name, device)}
        except Exception as error:  # A broken installation raises all kinds.
            answer = {"error": _described(error)}
        print(f"\n{MARK}{json.dumps(answer)}", flush=True)
        if "error" in answer:
            return  # It may have poisoned CUDA, or left half a module behind.


if __name__ == "__main__":
    main()
