"""Shows, without a driver, that a CUDA extra brought all that we load. `tests.wheel` runs it. It needs Linux.

That is CuPy, which has the CUDA runtime and Thrust's sort linked in; NVRTC and its built-ins; and the runtime's
headers, for the kernels that CuPy makes to copy and fill. Each must lie in this environment, since a toolkit on the
machine would hide its absence. CuPy's public ways to compile all ask the driver first, so this takes their inner steps.
"""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

from cupy._core import core
from cupy.cuda import compiler, nvrtc

from surefoot.runtime import host
from surefoot.runtime.kernels import OPTIONS
from tests.compile_kernels import CUPY_ADDS, find_kernels

CUPYS_OWN = """
#include <cupy/complex.cuh>
#include <cupy/carray.cuh>
#include <cupy/float16.cuh>
#include <cupy/atomics.cuh>
#include <cupy/math_constants.h>
__global__ void copy(CArray<float16, 1> source, CArray<float, 1> target) { target[0] = source[0]; }
"""


def main():
    import_module("cupy.cuda.thrust")
    oldest = min(nvrtc.getSupportedArchs())
    folders = core.add_cupy_include_dirs(core.add_runtime_include_dirs(()))
    options = (*OPTIONS, *CUPY_ADDS, *folders, "--device-as-default-execution-space", f"-arch=sm_{oldest}")

    def cubin(source, name):
        return compiler._NVRTCProgram(source, name_expressions=[name], method="cubin").compile(options)[0]

    kernels = find_kernels()
    assert cubin(CUPYS_OWN, "copy")
    with ThreadPoolExecutor(host.cores()) as pool:
        assert all(pool.map(lambda kernel: cubin(kernel.source, kernel.expression(kernel.variants[0])), kernels))

    libraries = set(re.findall(r"/.*/lib(?:cu(?!da\.|rl)|nv(?!idia))[^/\n]*", Path("/proc/self/maps").read_text()))
    used = sorted(libraries) + [folder.removeprefix("-I") for folder in folders]
    print(f"NVRTC {nvrtc.getVersion()} compiled {len(kernels)} kernels for sm_{oldest}, with", *used, sep="\n  ")
    if foreign := [path for path in used if not Path(path).resolve().is_relative_to(Path(sys.prefix).resolve())]:
        sys.exit(f"the extra did not bring {', '.join(foreign)}")


if __name__ == "__main__":
    main()
