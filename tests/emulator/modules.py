"""`RawModule` and its functions. A launch is checked against the kernel's signature, which a GPU never does."""

import ctypes
import itertools
import math
import os
from functools import cache, partial

import numpy as np

from tests.emulator import build, card, streams
from tests.emulator.arrays import ndarray
from tests.emulator.errors import CompileException, CUDADriverError, CUDARuntimeError
from tests.emulator.memory import MemoryPointer

ORDERS = {"forward": 0, "reverse": 1, "shuffled": 2}
_KINDS = {"p": "a pointer", "f": "a float", "i": "an integer", "s": "a structure"}


class _Parameter(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_char), ("bytes", ctypes.c_int))


class _Launch(ctypes.Structure):
    _fields_ = (
        ("kernel", ctypes.c_void_p),
        ("arguments", ctypes.c_void_p),
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("shared", ctypes.c_void_p),
        ("shared_count", ctypes.c_uint),
        ("order", ctypes.c_uint),
    )


class RawModule:
    def __init__(self, *, code, options=(), name_expressions=()):
        if not isinstance(options, tuple):
            raise TypeError("options must be a tuple")
        self._code, self._expressions = code, name_expressions

    def get_function(self, name):
        if name not in self._expressions:
            raise CUDADriverError("CUDA_ERROR_NOT_FOUND: named symbol not found")
        return Function(build.kernel(self._code, name), name)


class Function:
    def __init__(self, path, name):
        _scheduler()  # The kernel's library links to it.
        library = ctypes.CDLL(str(path))
        library.emulator_parameters.restype = ctypes.POINTER(_Parameter)
        parameters = itertools.takewhile(lambda parameter: parameter.bytes, library.emulator_parameters())
        self.name = name
        self._signature = [(parameter.kind.decode(), parameter.bytes) for parameter in parameters]
        self._entry = ctypes.cast(library.emulator_run, ctypes.c_void_p).value
        self._shared = _shared_variables(path, self._entry)
        self.shared_size_bytes = int(self._shared[:, 1].sum())
        if self.shared_size_bytes > card.PROPERTIES["sharedMemPerBlock"]:
            raise CompileException(f"{name} uses too much shared data: {self.shared_size_bytes} bytes")

    def __call__(self, grid, block, args):
        grid, block = (*grid, 1, 1)[:3], (*block, 1, 1)[:3]
        limits = card.PROPERTIES["maxGridSize"] + card.PROPERTIES["maxThreadsDim"]
        sides_fit = all(0 < side <= limit for side, limit in zip(grid + block, limits, strict=True))
        if not sides_fit or math.prod(block) > card.PROPERTIES["maxThreadsPerBlock"]:
            raise CUDADriverError(f"CUDA_ERROR_INVALID_VALUE: a grid of {grid} blocks of {block} threads")
        if len(args) != len(self._signature):
            raise TypeError(f"{self.name} takes {len(self._signature)} arguments, but got {len(args)}")
        values = [self._packed(position, argument) for position, argument in enumerate(args)]
        order = ORDERS[os.environ.get("SUREFOOT_EMULATOR_ORDER") or "forward"]
        streams.default.enqueue(partial(self._run, grid, block, values, order))

    def _packed(self, position, argument):
        kinds, value = _kinds_and_bytes(argument)
        kind, size = self._signature[position]
        if kind not in kinds or size != len(value):
            raise TypeError(
                f"argument {position} of {self.name} is {_KINDS[kind]} of {size} bytes, "
                f"but got {_KINDS[kinds[0]]} of {len(value)}"
            )
        return ctypes.create_string_buffer(value)

    def _run(self, grid, block, values, order):
        """The stream's lock lets only one thread in here, as the scheduler needs."""
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        shared = self._shared.ctypes.data, len(self._shared)
        launch = _Launch(self._entry, ctypes.addressof(pointers), grid, block, *shared, order)
        if failure := _scheduler().emulator_launch(ctypes.byref(launch)):
            raise CUDARuntimeError(f"cudaErrorLaunchFailure: {failure.decode()} of {self.name}")


def _kinds_and_bytes(argument):
    """The kinds of parameter that an argument may go to, and the bytes that CuPy would pass."""
    if isinstance(argument, ndarray):
        if not argument.flags.c_contiguous:
            raise TypeError("a kernel would get only the address of this array, which is not contiguous")
        return "p", np.uint64(argument.data.ptr).tobytes()
    if isinstance(argument, MemoryPointer):
        return "p", np.uint64(argument.ptr).tobytes()
    if argument is None:
        return "p", np.uint64(0).tobytes()
    if isinstance(argument, np.ndarray):
        if argument.size != 1:
            raise TypeError("You are trying to pass a numpy.ndarray as a kernel parameter. Only size 1 is passed.")
        return "sfi", argument.tobytes()
    value = np.asarray(argument)
    if value.ndim or value.dtype.kind not in "biufc":
        raise TypeError(f"Unsupported type {type(argument)}")
    kinds = "ip" if value.dtype == np.uint64 else {"f": "f", "c": "s"}.get(value.dtype.kind, "i")
    return kinds, value.tobytes()


def _shared_variables(path, entry):
    """Address and size of each __shared__ variable. They are the library's zeroed statics that belong to a function."""
    if build.SANITIZED:
        return np.empty((0, 2), np.uint64)  # The sizes would include ASan's guard zones.
    rows = [line.split() for line in build.tool("nm", "--portability", "--defined-only", path).splitlines()]
    base = entry - next(int(row[2], 16) for row in rows if row[0] == "emulator_run")
    found = [(base + int(row[2], 16), int(row[3], 16)) for row in rows if row[1] == "b" and row[0].startswith("_ZZ")]
    return np.array(found, np.uint64).reshape(-1, 2)


@cache
def _scheduler():
    library = ctypes.CDLL(str(build.scheduler()), ctypes.RTLD_GLOBAL)
    library.emulator_launch.restype = ctypes.c_char_p
    return library
