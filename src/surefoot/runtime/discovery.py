"""Which devices there are, which of them work, and which one a call gets."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np

from surefoot.runtime import caches, cards, faults, host
from surefoot.runtime.call import Device
from surefoot.runtime.cpu import CpuDevice
from surefoot.runtime.cuda import BLOCK, FULL, WARP, CudaCall, CudaDevice, poisoned
from surefoot.runtime.errors import DeviceError, InputError, warn
from surefoot.runtime.kernels import Kernel
from surefoot.runtime.settings import Settings

CPU = CpuDevice()
PROBE = Kernel(Path(__file__).with_name("probe.cu"), "sum_warps")

_FORKED = (
    "CUDA does not survive a fork, and this process was forked after it had started: "
    "start workers with the 'spawn' method, or give them device='cpu'"
)
_opened: dict[int, tuple[int, CudaDevice]] = {}  # by index, with the process that opened it


@dataclass(frozen=True)
class Properties:
    """One device. What does not apply to it, or cannot be read, is None."""

    name: str  # as `using(device=...)` takes it
    model: str
    total_bytes: int
    free_bytes: int | None = None
    processors: int | None = None  # cores, or multiprocessors
    capability: tuple[int, int] | None = None
    shared_bytes: int | None = None  # per block
    watchdog: bool | None = None  # a display limits how long a kernel may run
    driver: str | None = None
    problem: str | None = None  # why it cannot be used, and the cure


def devices() -> list[Properties]:
    """The properties of the CPU and of each NVIDIA GPU, usable or not."""
    found = [Properties("cpu", host.model(), host.total_bytes(), host.free_bytes(), host.cores())]
    installed = _visible_cards()
    for index in range(gpu_count() or len(installed)):
        try:
            found.append(describe(open_gpu(index), installed[0].driver if installed else None))
        except DeviceError as error:
            card = installed[index] if index < len(installed) else None
            facts = {"capability": card.capability, "driver": card.driver} if card else {}
            model, size = (card.model, card.total_bytes) if card else ("NVIDIA GPU", 0)
            found.append(Properties(f"cuda:{index}", model, size, problem=str(error), **facts))  # type: ignore[arg-type]
    return found


def describe(device: CudaDevice, driver: str | None) -> Properties:
    facts = device.properties
    return Properties(
        device.name,
        facts["name"].decode(),
        facts["totalGlobalMem"],
        device.free_bytes(),
        facts["multiProcessorCount"],
        (facts["major"], facts["minor"]),
        facts["sharedMemPerBlock"],
        bool(device.cupy.cuda.Device(device.gpu).attributes["KernelExecTimeout"]),
        driver,
    )


def choose(wanted: str | Device, inputs_on: set[int]) -> Device:
    """The device for a call whose arrays are on the host and on the GPUs `inputs_on`."""
    if len(inputs_on) > 1:
        raise InputError(f"the arrays are on different GPUs, {sorted(inputs_on)}: move them to one")
    resident = min(inputs_on, default=None)
    if isinstance(wanted, Device):
        device = wanted
    elif wanted == "cpu":
        device = CPU
    elif wanted == "auto" and resident is None:
        while (device := _best(os.getpid())).lost:
            _best.cache_clear()
    else:
        device = open_gpu(int(wanted.partition(":")[2] or resident or 0))
    if resident not in (None, device.gpu):
        raise InputError(f"the arrays are on cuda:{resident}, but the device is {device.name}: move one to the other")
    return device


def open_gpu(index: int) -> CudaDevice:
    """A GPU that has just run a kernel correctly, or did earlier in this process."""
    if index in _opened and _opened[index][0] == os.getpid():
        if lost := _opened[index][1].lost:
            raise DeviceError(lost)
        return _opened[index][1]
    if any(process != os.getpid() for process, _ in _opened.values()):
        raise DeviceError(f"cuda:{index} cannot be used. {_FORKED}")
    if 0 < (count := gpu_count()) <= index:
        raise DeviceError(f"there is no cuda:{index}: the last GPU is cuda:{count - 1}")
    try:
        device = CudaDevice(caches.import_cupy(), index)
        probe(device)
    except Exception as error:  # A broken installation raises all kinds, from ImportError to OSError.
        raise DeviceError(f"cuda:{index} cannot be used. {_diagnosis(error.__cause__ or error)}") from error
    return _opened.setdefault(index, (os.getpid(), device))[1]


def lost() -> str | None:
    """Why a GPU that this process has used can do no more work in it."""
    return next((device.lost for _, device in _opened.values() if device.lost), None)


def probe(device: CudaDevice) -> None:
    """Upload, run a small kernel, download and check."""
    values = np.arange(BLOCK, dtype=np.int32) ** 2
    with device.begin(Settings()) as call:
        sums = call.empty(values.shape, np.int32)
        cast(CudaCall, call).launch(PROBE, values.size, call.read(values), sums)
        if not np.array_equal(call.fetch(sums), values.reshape(-1, WARP).sum(axis=1).repeat(WARP)):
            raise DeviceError("a test kernel gave a wrong answer")


@cache
def _best(process: int) -> Device:
    """Cached, so that an unusable GPU costs a process one attempt and one warning."""
    problems = []
    for index in range(len(_opened) or gpu_count() or len(_visible_cards())):
        try:
            return open_gpu(index)
        except DeviceError as error:
            problems.append(error)
    if problems:
        warn(f"surefoot is using the CPU: {problems[0]}")
    return CPU


def gpu_count() -> int:
    try:
        return caches.import_cupy().cuda.runtime.getDeviceCount()
    except Exception:  # No CuPy, no driver or no card: open_gpu tells which.
        return 0


def _visible_cards() -> list[cards.Card]:
    return [] if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") else cards.installed()


def _diagnosis(error: BaseException) -> str:
    text = " ".join(str(error).replace("=", " ").split())[:300]
    fault = faults.recognise(text)
    if fault and fault.key == "cudaErrorInitializationError":
        return _FORKED
    if isinstance(error, MemoryError) or (fault and fault.key == FULL):
        return "Its memory is full: close other programs that use it"
    if fault and fault.poisons:
        return poisoned(text, fault)
    if cards.installed() and not _visible_cards():
        return "CUDA_VISIBLE_DEVICES hides every card: unset it"
    missing = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
    return f"{'CuPy is not installed' if missing else text}; {cards.cure(cards.installed())}"
