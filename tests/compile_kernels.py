"""``python -m tests.compile_kernels`` compiles every kernel for every generation of card.

A kernel's many variants share the generations out among them, unless ``--exhaustive`` is given.
NVRTC needs no GPU and no driver. Warnings fail the run, and so does a .cu file that no `Kernel` names.
"""

import itertools
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

from cuda.bindings import nvrtc

from surefoot.runtime import host
from surefoot.runtime.kernels import OPTIONS, PACKAGE, Kernel

ARCHITECTURES = (52, 61, 75, 86, 90, 120)
MOST_IN_FULL = len(ARCHITECTURES) - 1  # variants
CUPY_ADDS = ("-ftz=true",)
OLD_CARD_NOTICE = re.compile(r"nvrtc: warning: Architectures prior to .* are deprecated.*")
FOLDERS = {"surefoot": PACKAGE, "tests.runtime.toys": Path(__file__).parent / "runtime" / "toys"}


def find_kernels():
    """Every `Kernel` at the top level of a module, alone or in a collection."""
    found = {}
    for package, folder in FOLDERS.items():
        for file in sorted(folder.rglob("*.py")):
            if file.stem != "__main__":
                parts = file.relative_to(folder).with_suffix("").parts
                module = import_module(".".join((package, *parts)).removesuffix(".__init__"))
                values = itertools.chain.from_iterable(map(_members, vars(module).values()))
                found |= dict.fromkeys(value for value in values if isinstance(value, Kernel))
    return list(found)


def _members(value):
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, tuple | list) else [value]


def unnamed_files(kernels):
    named = {kernel.file.resolve() for kernel in kernels}
    return [file for folder in FOLDERS.values() for file in sorted(folder.rglob("*.cu")) if file.resolve() not in named]


def complaints(kernel, variant, architecture):
    """NVRTC's errors and warnings for one variant, compiled alone as the runtime does it."""
    options = (*OPTIONS, *CUPY_ADDS, f"-arch=sm_{architecture}")
    _, program = nvrtc.nvrtcCreateProgram(kernel.source.encode(), kernel.file.name.encode(), 0, [], [])
    try:
        nvrtc.nvrtcAddNameExpression(program, kernel.expression(variant).encode())
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
        log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
        nvrtc.nvrtcGetProgramLog(program, log)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
    text = OLD_CARD_NOTICE.sub("", log.decode()).strip("\0\n ")
    return text or ("" if status == nvrtc.nvrtcResult.NVRTC_SUCCESS else status.name)


def combinations(kernel, exhaustive):
    """Each variant and each architecture at least once. A shuffle keeps the two from falling into step."""
    if exhaustive or len(kernel.variants) <= MOST_IN_FULL:
        return itertools.product(kernel.variants, ARCHITECTURES)
    return zip(random.Random(0).sample(kernel.variants, len(kernel.variants)), itertools.cycle(ARCHITECTURES))


def main():
    kernels = find_kernels()
    problems = [f"{file}: no Kernel names this file" for file in unnamed_files(kernels)]
    jobs = [(kernel, *job) for kernel in kernels for job in combinations(kernel, "--exhaustive" in sys.argv)]
    places = {}  # by complaint, as most are the same for every variant and card
    with ThreadPoolExecutor(host.cores()) as pool:
        logs = pool.map(lambda job: complaints(*job), jobs)
        for (kernel, variant, architecture), log in zip(jobs, logs, strict=True):
            if log:
                places.setdefault(log, []).append(f"{kernel.expression(variant)} for sm_{architecture}")
    problems += [f"{where[0]} ({len(where)} in all):\n{log}" for log, where in places.items()]
    for problem in problems:
        print(problem, end="\n\n", file=sys.stderr)
    print(f"{len(kernels)} kernels, compiled {len(jobs)} times: {len(problems)} problems")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
