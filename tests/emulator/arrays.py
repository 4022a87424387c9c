"""Device arrays. NumPy does their arithmetic, but they mix with host arrays no more than CuPy's do."""

import math
import operator
from types import SimpleNamespace

import numpy as np

from tests.emulator import card, memory, streams

_DLPACK_CUDA = 2
_VIEWING = "reshape ravel view transpose swapaxes squeeze"
_COMPUTING = "all any argmax argmin astype clip copy cumsum fill max mean min nonzero sum take"
_UNARY = "abs neg invert"
_COMPARING = "eq ne lt le gt ge"
_BINARY = "add sub mul truediv floordiv mod pow and or xor lshift rshift"


class ndarray:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, shape, dtype=float, memptr=None, strides=None):
        shape = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
        dtype = np.dtype(dtype)
        if not dtype.isnative or dtype.kind not in "biufcV":
            raise ValueError(f"Unsupported dtype {dtype}")
        self.data = memptr or memory.get_allocator()(math.prod(shape) * dtype.itemsize)
        interface = {"shape": shape, "typestr": f"V{dtype.itemsize}", "strides": strides, "version": 3}
        # The owner keeps the memory alive for as long as any NumPy view of it.
        owner = SimpleNamespace(__array_interface__={**interface, "data": (self.data.ptr or 1, False)}, of=self.data)
        self._values = np.asarray(owner).view(dtype)

    device = card.Device()
    shape, dtype, strides, ndim, size, itemsize, nbytes = (
        property(operator.attrgetter(f"_values.{name}"))
        for name in ("shape", "dtype", "strides", "ndim", "size", "itemsize", "nbytes")
    )

    @property
    def flags(self):
        return SimpleNamespace(
            c_contiguous=self._values.flags.c_contiguous, f_contiguous=self._values.flags.f_contiguous
        )

    @property
    def T(self):
        return self.transpose()

    def get(self):
        if not (self._values.flags.c_contiguous or self._values.flags.aligned):
            raise RuntimeError("misaligned address: CuPy gathers a view with a kernel")
        streams.default.synchronize()
        return self._values.copy()

    def set(self, values):
        if values.dtype != self.dtype or values.shape != self.shape:
            raise ValueError(f"cannot set {self.dtype} {self.shape} from {values.dtype} {values.shape}")
        streams.default.synchronize()
        self._values[...] = values

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __dlpack_device__(self):
        return _DLPACK_CUDA, 0

    def __dlpack__(self, **options):
        return self

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __len__(self):
        return len(self._values)

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __repr__(self):
        return f"emulated {self.get()!r}"

    def __getitem__(self, key):
        key = key if isinstance(key, tuple) else (key,)
        if not any(part is Ellipsis for part in key):
            key = (*key, ...)  # One element is a view with no axes, not a scalar.
        if all(part is None or part is Ellipsis or isinstance(part, slice | int | np.integer) for part in key):
            return self._viewed(self._values[key])
        streams.default.synchronize()
        return asarray(self._values[_unwrapped(key, host_allowed=True)])

    def __setitem__(self, key, values):
        streams.default.synchronize()
        self._values[_unwrapped(key, host_allowed=True)] = _unwrapped(values)

    def _viewed(self, values):
        view = object.__new__(ndarray)
        view._values = values
        view.data = memory.MemoryPointer(
            self.data.mem, self.data.offset + values.ctypes.data - self._values.ctypes.data
        )
        return view


def asarray(values, dtype=None):
    if isinstance(values, ndarray):
        return values if dtype is None else values.astype(dtype, copy=False)
    values = np.asarray(values, dtype)
    array = ndarray(values.shape, values.dtype.newbyteorder("="))
    array._values[...] = values
    return array


def on_device(function):
    """A NumPy function as one of device arrays. What it returns is a view of an argument, or newly allocated."""

    def call(*arguments, **options):
        streams.default.synchronize()
        with np.errstate(all="ignore"):
            result = function(*_unwrapped(arguments), **{name: _unwrapped(value) for name, value in options.items()})
        return _wrapped(result, [value for value in (*arguments, *options.values()) if isinstance(value, ndarray)])

    return call


def _viewing(method):
    """A method that mostly makes a view, and then must not wait for queued kernels."""

    def call(self, *arguments, **options):
        if self.flags.c_contiguous:
            result = method(self._values, *arguments, **options)
            if np.may_share_memory(result, self._values):
                return self._viewed(result)
        return on_device(method)(self, *arguments, **options)

    return call


def _unwrapped(value, *, host_allowed=False):
    if isinstance(value, tuple | list):
        return type(value)(_unwrapped(part, host_allowed=host_allowed) for part in value)
    if isinstance(value, np.ndarray) and value.ndim and not host_allowed:
        raise TypeError(f"Unsupported type {type(value)}")
    return value._values if isinstance(value, ndarray) else value


def _wrapped(result, sources):
    if isinstance(result, tuple):
        return tuple(_wrapped(part, sources) for part in result)
    if not isinstance(result, np.ndarray | np.generic):
        return result
    for source in sources:
        if np.may_share_memory(result, source._values):
            return source._viewed(result)
    return asarray(result)


def _add_methods():
    operators = [*_UNARY.split(), *_COMPARING.split()]
    operators += [prefix + name for name in _BINARY.split() for prefix in ("", "r", "i")]
    for name in [*_COMPUTING.split(), *(f"__{name}__" for name in operators)]:
        setattr(ndarray, name, on_device(getattr(np.ndarray, name)))
    for name in _VIEWING.split():
        setattr(ndarray, name, _viewing(getattr(np.ndarray, name)))


_add_methods()
