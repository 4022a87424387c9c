"""NVIDIA's nvJPEG as a peer, through ctypes, on CuPy arrays. Names and numbers are those of nvjpeg.h 13.0.

It can poison the CUDA context, so call it only in a process that can be lost.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_size_t, c_ssize_t, c_uint, c_void_p
from functools import cache

import cupy
import numpy as np

from benchmarks import toolkit
from benchmarks.table import PeerError

BACK_ENDS = {"default": 0, "hybrid": 1, "GPU hybrid": 2, "hardware": 3}  # nvjpegBackend_t
ENCODER_BACK_ENDS = {"default": 0, "GPU": 1, "hardware": 2}  # nvjpegEncBackend_t
LAYOUTS = {"planar": 3, "interleaved": 5}  # RGB and RGBI, of nvjpegInputFormat_t and nvjpegOutputFormat_t alike
CSS_420 = 2
STATUSES = {
    1: "not initialised",
    2: "invalid parameter",
    3: "bad JPEG",
    4: "JPEG not supported",
    5: "allocator failure",
    6: "execution failed",
    7: "architecture mismatch",
    8: "internal error",
    9: "implementation not supported",
    10: "incomplete bitstream",
}
# Rows of odd length end in a misaligned address. These give it cudaMallocPitch's alignment, and whole MCUs.
PADDED_COLUMNS, PADDED_ROWS = 512, 16

# Given no address, it leaves the new object's bytes unwritten.
_new_bytes = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_ssize_t)(("PyBytes_FromStringAndSize", ctypes.pythonapi))


class Image(ctypes.Structure):
    """nvjpegImage_t."""

    _fields_ = (("channel", c_void_p * 4), ("pitch", c_size_t * 4))


class Padded:
    """An RGB picture on the GPU, laid out as nvJPEG likes it. `pixels` is its [rows, columns, 3] view."""

    def __init__(self, height: int, width: int, layout: str) -> None:
        rows, columns = height + -height % PADDED_ROWS, width + -width % PADDED_COLUMNS
        if layout == "planar":
            whole = cupy.zeros((3, rows, columns), np.uint8).transpose(1, 2, 0)
            planes = [whole[:, :, channel] for channel in range(3)]
        else:
            whole = cupy.zeros((rows, columns, 3), np.uint8)
            planes = [whole]
        self.pixels, self.format, self.image = whole[:height, :width], c_int(LAYOUTS[layout]), Image()
        for index, plane in enumerate(planes):
            self.image.channel[index], self.image.pitch[index] = plane.data.ptr, plane.strides[0]


class Objects:
    """Makes the library's opaque objects, and destroys them."""

    def __init__(self) -> None:
        self._made: list[tuple[str, c_void_p]] = []
        self._streams: list[cupy.cuda.Stream] = []

    def stream(self) -> cupy.cuda.Stream:
        """One that outlives the objects that were made on it."""
        self._streams.append(cupy.cuda.Stream(non_blocking=True))
        return self._streams[-1]

    def create(self, kind: str, before: tuple, after: tuple = (), *, by: str = "") -> c_void_p:
        made = c_void_p()
        _call(by or f"{kind}Create", *before, byref(made), *after)
        self._made.append((kind, made))
        return made

    def destroy(self) -> None:
        cupy.cuda.runtime.deviceSynchronize()  # It raises in a poisoned context, where destroying is not safe.
        while self._made:
            kind, made = self._made.pop()
            _function(f"{kind}Destroy")(made)


@contextmanager
def objects() -> Iterator[Objects]:
    owner = Objects()
    try:
        yield owner
    finally:
        owner.destroy()


class Encoder:
    """Encodes one picture at 4:2:0, with a state and a stream of its own."""

    def __init__(self, owner: Objects, source: Padded, back_end: str, quality: int, optimize: bool) -> None:
        self._source, self._stream, self._pinned = source, owner.stream(), None
        handle, stream = _handle("default"), c_void_p(self._stream.ptr)
        if back_end == "default":
            state = owner.create("EncoderState", (handle,), (stream,))
        else:
            chosen = c_int(ENCODER_BACK_ENDS[back_end])
            state = owner.create("EncoderState", (handle,), (chosen, stream), by="EncoderStateCreateWithBackend")
        settings = owner.create("EncoderParams", (handle,), (stream,))
        for name, value in (("Quality", quality), ("OptimizedHuffman", optimize), ("SamplingFactors", CSS_420)):
            _call(f"EncoderParamsSet{name}", settings, c_int(value), stream)
        height, width = map(c_int, source.pixels.shape[:2])
        self._arguments = handle, state, settings, byref(source.image), source.format, width, height, stream
        self._length = c_size_t()
        self._retrieve = lambda to: _call("EncodeRetrieveBitstream", handle, state, to, byref(self._length), stream)
        cupy.cuda.runtime.deviceSynchronize()  # Its stream does not wait for the one that wrote the pixels.

    def start(self) -> None:
        _call("EncodeImage", *self._arguments)

    def wait(self) -> None:
        self._stream.synchronize()

    def size(self) -> int:
        self.wait()
        self._retrieve(None)
        self.wait()
        return self._length.value

    def bytes_directly(self) -> bytes:
        data = _new_bytes(None, self.size())
        self._retrieve(c_char_p(data))
        self.wait()
        return data[: self._length.value]  # A whole slice is no copy.

    def bytes_through_pinned(self) -> bytes:
        """A faster transfer, at the price of a copy on the host."""
        size = self.size()
        if self._pinned is None:  # The picture, and so the size, never changes.
            self._pinned = cupy.cuda.alloc_pinned_memory(size)
        self._retrieve(c_void_p(self._pinned.ptr))
        self.wait()
        return _new_bytes(self._pinned.ptr, self._length.value)


def decoder(owner: Objects, data: bytes, out: Padded, back_end: str, interface: str) -> Callable[[], None]:
    """A call that parses and decodes `data`, and waits. `interface` is "simple", "batched" or "decoupled"."""
    steps = {"simple": _simple, "batched": _batched, "decoupled": _decoupled}[interface](owner, data, out, back_end)

    def decode() -> None:
        for step in steps:
            _call(*step)
        cupy.cuda.runtime.deviceSynchronize()

    cupy.cuda.runtime.deviceSynchronize()  # The hardware engine must find `out` cleared.
    return decode


def _simple(owner: Objects, data: bytes, out: Padded, back_end: str) -> list[tuple]:
    handle = _handle(back_end)
    state = owner.create("JpegState", (handle,))
    return [("Decode", handle, state, c_char_p(data), c_size_t(len(data)), out.format, byref(out.image), None)]


def _batched(owner: Objects, data: bytes, out: Padded, back_end: str) -> list[tuple]:
    handle, files, threads = _handle(back_end), c_int(1), c_int(1)
    state = owner.create("JpegState", (handle,))
    _call("DecodeBatchedInitialize", handle, state, files, threads, out.format)
    return [("DecodeBatched", handle, state, byref(c_char_p(data)), byref(c_size_t(len(data))), byref(out.image), None)]


def _decoupled(owner: Objects, data: bytes, out: Padded, back_end: str) -> list[tuple]:
    """The batched interface leaves a lone file's Huffman codes to the CPU, even on the GPU hybrid back end."""
    handle = _handle("hardware" if back_end == "hardware" else "default")
    engine = owner.create("Decoder", (handle, c_int(BACK_ENDS[back_end])))
    pinned, scratch = (owner.create(kind, (handle, None)) for kind in ("BufferPinned", "BufferDevice"))
    state = owner.create("JpegState", (handle, engine), by="DecoderStateCreate")
    parsed, settings = (owner.create(kind, (handle,)) for kind in ("JpegStream", "DecodeParams"))
    _call("StateAttachPinnedBuffer", state, pinned)
    _call("StateAttachDeviceBuffer", state, scratch)
    _call("DecodeParamsSetOutputFormat", settings, out.format)
    save_metadata = save_stream = c_int(0)
    return [
        ("JpegStreamParse", handle, c_char_p(data), c_size_t(len(data)), save_metadata, save_stream, parsed),
        ("DecodeJpegHost", handle, engine, state, settings, parsed),
        ("DecodeJpegTransferToDevice", handle, engine, state, parsed, None),
        ("DecodeJpegDevice", handle, engine, state, byref(out.image), None),
    ]


@cache
def _handle(back_end: str) -> c_void_p:
    handle = c_void_p()
    _call("CreateEx", c_int(BACK_ENDS[back_end]), None, None, c_uint(0), byref(handle))
    return handle


def _call(name: str, *arguments: object) -> None:
    if status := _function(name)(*arguments):
        raise PeerError(f"{STATUSES.get(status, status)} in {name}")


@cache
def _function(name: str) -> Callable[..., int]:
    function = getattr(toolkit.library("nvjpeg"), f"nvjpeg{name}", None)
    if function is None:
        raise PeerError("missing")
    return function
