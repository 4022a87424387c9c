"""Made-up machines: the facts that gathering would find on each."""

from dataclasses import asdict

from surefoot.doctor.facts import JOBS, Machine, Outcome, Step
from surefoot.runtime.cards import Card
from surefoot.runtime.installs import Package, Python

GiB = 2**30
K80, GTX_980, GTX_1080 = ("Tesla K80", (3, 7)), ("GeForce GTX 980", (5, 2)), ("GeForce GTX 1080", (6, 1))
RTX_3060, RTX_5090 = ("GeForce RTX 3060", (8, 6)), ("GeForce RTX 5090", (12, 0))
TARGETS = {
    (12, 4): [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90],
    (12, 9): [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121],
    (13, 0): [75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121],
}
WHEELS = {12: "nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12", 13: "nvidia-cuda-nvrtc nvidia-cuda-runtime"}
NO_DRIVER = "NVMLError_LibraryNotFound: NVML Shared Library Not Found"
NOT_LOADED = "NVMLError_DriverNotLoaded: Driver Not Loaded"
OLD_DRIVER = (
    "CUDARuntimeError: cudaErrorInsufficientDriver: CUDA driver version is insufficient for CUDA runtime version"
)
NO_DEVICE = "CUDARuntimeError: cudaErrorNoDevice: no CUDA-capable device is detected"
NO_MEMORY = "CUDARuntimeError: cudaErrorMemoryAllocation: out of memory"
BAD_TARGET = "CompileException: nvrtc: error: invalid value for --gpu-architecture (-arch)"


def cards_under(driver, *models):
    series = int(driver.partition(".")[0])
    return [Card(*model, 8 * GiB, driver, 13 if series >= 580 else 12 if series >= 525 else 11) for model in models]


def python_with(names="", *, installer="pip", platform="linux"):
    packages = tuple(Package(name, "1.0", "site-packages", installer) for name in names.split())
    if platform == "win32":
        return Python(r"C:\Program Files\Python\python.exe", r"C:\Program Files\Python", platform, packages)
    return Python("/env/bin/python", "/env", platform, packages)


def pose(*models, driver="580.65.06", cuda=13, nvrtc=(13, 0), also="", variables=(), changes=(), **python):
    """A machine on which every step succeeds, but for `changes`: by step, a value, an `Outcome`, or an error's text."""
    cards = cards_under(driver, *models)
    found = {
        "host": {"model": "A CPU", "processors": 8, "total_bytes": 16 * GiB, "free_bytes": 9 * GiB},
        "settings": Outcome(value="auto"),
        "limits": {},
        "caches": {kind: {"folder": f"/cache/{kind}", "free_bytes": GiB} for kind in ("cpu", "gpu")},
        "bus": [],
        "driver": [asdict(card) for card in cards] or NO_DRIVER,
        "opencv": Outcome(value="4.14.0"),
        "numba": Outcome(value="0.61.0"),
        "cupy": None,
    }
    answers = {job: {"result": [1.0, 2.0], "miss": 0.0} for job in JOBS}
    found |= {f"{job} cpu": answer for job, answer in answers.items()}
    if cuda:
        also += f" cupy-cuda{cuda}x {WHEELS[nvrtc[0]]}"
        sizes = {"processors": 28, "total_bytes": 8 * GiB, "shared_bytes": 49152}
        found |= {
            "cupy": {"version": "14.2.0", "cuda": cuda, "driver_cuda": cards[0].driver_cuda if cards else 0},
            "nvrtc": {"version": list(nvrtc), "targets": TARGETS[nvrtc], "path": "/env/libnvrtc.so"},
            "headers": Outcome(value="/env/include"),
            "gpus": [{"model": name, "capability": list(level), **sizes} for name, level in models] or OLD_DRIVER,
        }
    found |= dict(changes)
    machine = Machine(python_with(also, **python), dict(variables), 180)
    _record(machine, found)
    for device in machine.gpus:
        steps = {"context": {"free_bytes": 7 * GiB, "watchdog": False}, "kernel": None, **answers, "pinned": 2**26}
        for name, value in steps.items():
            _record(machine, {f"{name} {device}": found.get(f"{name} {device}", value)})
            if name in ("context", "kernel") and machine.failure(name, device):
                break
    return machine


def _record(machine, found):
    for step, value in found.items():
        outcome = Outcome("error", error=value) if isinstance(value, str) else Outcome(value=value)
        machine.outcomes[Step(*step.split())] = value if isinstance(value, Outcome) else outcome
