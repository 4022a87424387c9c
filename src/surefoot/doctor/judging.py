"""From the facts of a machine to findings. Nothing here looks at the machine that it runs on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from surefoot.doctor import stack, trials
from surefoot.doctor.facts import JOBS, Machine, Step
from surefoot.doctor.findings import REPORT, SEVERITIES, Finding, doing, failed
from surefoot.runtime.installs import Cure
from surefoot.runtime.sizes import GiB, MiB, format_bytes

OPENCV = r"opencv(-contrib)?-python(-headless)?"  # All four unpack into the folder cv2.
LITTLE_HOST_MEMORY = 512 * MiB  # about what Numba takes to compile a job
LOW_LIMIT = 2 * GiB  # With all their libraries, the jobs take about half of this much address space.
LITTLE_DISK = 100 * MiB
CACHE_VARIABLES = {"cpu": "NUMBA_CACHE_DIR", "gpu": "CUPY_CACHE_DIR"}


def judge(machine: Machine) -> list[Finding]:
    """The gravest first, and causes before what follows from them."""
    limits = list(_limits(machine))
    libraries, cuda = [*limits, *_libraries(machine, _together(_cures(limits)))], list(stack.judge(machine))
    if machine.gpus and all(trials.works(machine, device) for device in machine.gpus):  # The jobs have the last word.
        cuda = [replace(found, severity="warning") if found.severity == "failure" else found for found in cuda]
    # A job may fail for either library. The failures of CUDA are a chain, whose first link is to be mended first.
    of_libraries, of_cuda = _together(_cures(limits) or _cures(libraries)), _together(_cures(cuda)[:1])
    findings = [
        *libraries,
        *trials.judge_cpu(machine, of_libraries),
        *cuda,
        *trials.judge_gpus(machine, of_cuda, of_libraries),
        *_settings(machine),
        *_host(machine),
        *_caches(machine),
        *_noise(machine),
    ]
    return sorted(dict.fromkeys(findings), key=lambda found: SEVERITIES.index(found.severity))


def _cures(findings: Iterable[Finding]) -> list[Cure]:
    return [found.cure for found in findings if found.severity == "failure"]


def _together(cures: list[Cure]) -> Cure | None:
    commands = tuple(command for cure in cures for command in cure.commands)
    return Cure("; ".join(cure.advice for cure in cures), commands) if cures else None


def _limits(machine: Machine) -> Iterator[Finding]:
    for option, count in (machine.value("limits") or {}).items():
        if count < LOW_LIMIT:
            harmed = any(machine.failure(*step) for step in machine.outcomes if step.name in ("numba", "opencv", *JOBS))
            message = (
                f"ulimit {option} limits each process to {format_bytes(count)}: libraries may fail to load, or crash"
            )
            cure = Cure("raise the limit, or ask the batch system for more memory", (f"ulimit {option} unlimited",))
            yield Finding("process-limit", "failure" if harmed else "warning", message, cure)


def _libraries(machine: Machine, known: Cure | None) -> Iterator[Finding]:
    python, wheels = machine.python, machine.python.matching(OPENCV)
    names = [wheel.name for wheel in wheels]
    if {wheel.installer for wheel in wheels} == {"conda"}:  # conda's one OpenCV answers to two of the names.
        cure, names = Cure("reinstall OpenCV", (python.conda("--force-reinstall", "py-opencv"),)), names[:1]
    else:
        # Of two that work, the fuller one stays: something else may need its windows, or its extra modules.
        fullest = max(names, key=lambda name: ("contrib" in name, "headless" not in name), default="")
        keep = "opencv-python-headless" if machine.failure("opencv") else fullest
        cure = Cure("keep one OpenCV, installed afresh", python.pip(remove=names, install=[keep]))
    if machine.failure("opencv"):
        yield failed(machine, Step("opencv"), "opencv-broken", known or cure)
    if len(names) > 1:
        both = " and ".join(f"{wheel.name} {wheel.version}" for wheel in wheels)
        message = f"{both} are installed over each other: their files are mixed, and removing one breaks the rest"
        yield Finding("two-opencvs", "warning", message, cure)
    if machine.failure("numba"):
        if any(package.installer == "conda" for package in python.matching("numba")):
            commands: tuple[str, ...] = (python.conda("--force-reinstall", "numba", "llvmlite"),)
        else:
            commands = python.pip(remove=[each.name for each in python.matching("numba|llvmlite")], install=["numba"])
        yield failed(machine, Step("numba"), "numba-broken", known or Cure("reinstall Numba", commands))


def _settings(machine: Machine) -> Iterator[Finding]:
    if machine.failure("settings"):
        yield failed(machine, Step("settings"), "settings", Cure("correct that variable, or clear it"))
    wanted = machine.value("settings") or "auto"
    cure = Cure("clear SUREFOOT_DEVICE, unless that is meant")
    if wanted == "cpu" and machine.gpus:
        yield Finding("settings", "note", "SUREFOOT_DEVICE is 'cpu', so no GPU is used unless a call names it", cure)
    elif wanted.startswith("cuda") and int(wanted.partition(":")[2] or 0) >= len(machine.gpus):
        message = f"SUREFOOT_DEVICE is {wanted!r}, but there is no such device to use, so every call fails"
        yield Finding("settings", "failure", message, Cure("clear SUREFOOT_DEVICE, or make that GPU work"))


def _host(machine: Machine) -> Iterator[Finding]:
    for step in map(Step, ("host", "limits", "caches", "bus")):
        if machine.failure(*step):
            yield failed(machine, step, "host", trials.missing_module(machine, step) or Cure(REPORT))
    if (host := machine.value("host")) and host["free_bytes"] < LITTLE_HOST_MEMORY:
        message = f"The host has only {format_bytes(host['free_bytes'])} of memory free"
        yield Finding("host-memory", "warning", message, Cure("close other programs, or raise the container's limit"))


def _caches(machine: Machine) -> Iterator[Finding]:
    for kind, cache in (machine.value("caches") or {}).items():
        if kind == "gpu" and (not machine.gpus or machine.variables.get("CUPY_CACHE_IN_MEMORY") == "1"):
            continue
        variable, kernels = CACHE_VARIABLES[kind], f"{kind.upper()} kernels"
        command = f"set {variable}=FOLDER" if machine.python.platform == "win32" else f"export {variable}=FOLDER"
        cure = Cure("make room on the disk, or name a FOLDER that only you can write to", (command,))
        if not cache:
            message = (
                f"{kernels} cannot be cached (the folder is read-only, or its disk full): each process compiles them"
            )
            yield Finding("cache", "warning", message, cure)
        elif cache["free_bytes"] < LITTLE_DISK:
            message = f"{kernels} are cached in {cache['folder']}, which has {format_bytes(cache['free_bytes'])} left"
            yield Finding("cache", "warning", message, cure)


def _noise(machine: Machine) -> Iterator[Finding]:
    """Once for each text, which every worker may print."""
    first = {outcome.noise: step for step, outcome in reversed(machine.outcomes.items()) if outcome.noise}
    for noise, step in reversed(first.items()):
        cure = Cure("turn off the debugging option, or mend the package, that prints it. It would spoil piped output")
        yield Finding("noise", "warning", f"{doing(step)} printed to standard output: {noise}", cure)
