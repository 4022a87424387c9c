"""An NVIDIA GPU as a device, through CuPy."""

import math
import threading
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from surefoot.runtime import arrays, caches, faults, host, threads
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.call import Call, Device, Write
from surefoot.runtime.errors import DeviceError, Error, InputError, OutOfMemoryError
from surefoot.runtime.kernels import OPTIONS, Kernel, Launch, packed
from surefoot.runtime.settings import Settings
from surefoot.runtime.sizes import GiB, KiB, MiB
from surefoot.runtime.transfers import DRIVER_BYTES, Transfers, suits_the_driver

STEPS_PER_MULTIPROCESSOR = 1e8  # about 50 ms on Hopper; a display's watchdog allows a card 40 times slower
MOST_KEPT = GiB  # between calls, and at most a tenth of the card
GRAIN = 512  # bytes, to which CuPy's pool rounds
ROUNDING = 32 * GRAIN  # allowed for in each piece
PAGE = 2 * MiB  # to which the driver rounds an allocation of more than half of it
QUEUED_UPLOAD = 64 * KiB  # The driver sends this much along with the commands, and waits for nothing.
MOST_REMEMBERED = MiB  # of one table
WARP = 32
BLOCK = 256
MAX_AXES = 8
FULL = "cudaErrorMemoryAllocation"  # as the key of a fault

WORDS = {1: "unsigned char", 2: "unsigned short", 4: "unsigned", 8: "unsigned long long"}  # by size
COPY = Kernel(Path(__file__).with_name("copy.cu"), "copy_strided", tuple(WORDS.values()), {"MAX_AXES": MAX_AXES})


def rounded(count: int) -> int:
    """What an allocation really takes."""
    unit = PAGE if 2 * count > PAGE else GRAIN
    return -(-count // unit) * unit


def poisoned(text: str, fault: faults.Fault) -> str:
    """What to tell after an error that CUDA does not recover from."""
    return (
        f"{text.rstrip('.')}. {fault.meaning} The cause may lie in any library that used the GPU before. CUDA stays "
        f"unusable in this process: restart Python, or go on with device='cpu'. If it happens again: {fault.cures[0]}"
    )


class CudaDevice(Device):
    gpu: int

    def __init__(self, cupy: ModuleType, gpu: int) -> None:
        self.cupy, self.gpu, self.name = cupy, gpu, f"cuda:{gpu}"
        self.properties = cupy.cuda.runtime.getDeviceProperties(gpu)
        self.transfers = Transfers(cupy, gpu)
        self._functions: dict[tuple[Kernel, str], Any] = {}
        self._compiling: dict[tuple[Kernel, str], threading.Lock] = {}
        self._constants: dict[bytes, Any] = {}
        self._copies: dict[int, Array] = {}  # by the identity of their tables on the host
        self._constant_pool = cupy.cuda.MemoryPool()
        self._idle_pools: list[Any] = []  # Each call under way has a pool to itself. The user's is left alone.
        self._lock = threading.Lock()
        self._reading = 0, 0  # of free memory, after its moment
        arrays.CUPY_TYPES.add(cupy.ndarray)
        cuda = cupy.cuda
        self.errors = cuda.runtime.CUDARuntimeError, cuda.driver.CUDADriverError, cuda.compiler.CompileException

    def steps_per_piece(self, threads: int) -> float:
        return STEPS_PER_MULTIPROCESSOR * self.properties["multiProcessorCount"]

    def free_bytes(self, enough: float = math.inf) -> int:
        moment, (then, free) = host.moment(), self._reading
        if moment != then or free < enough:
            try:
                with self.cupy.cuda.Device(self.gpu):
                    free = self.cupy.cuda.runtime.memGetInfo()[0] + self.cupy.get_default_memory_pool().free_bytes()
                    free += sum(pool.total_bytes() for pool in list(self._idle_pools))
            except self.errors as error:
                raise self.failure(error) from error
            self._reading = moment, free
        return free

    def function(self, kernel: Kernel, variant: str) -> Any:
        if (kernel, variant) not in self._functions:
            threads.aside(lambda: self._compile(kernel, variant))
        return self._functions[kernel, variant]

    def _compile(self, kernel: Kernel, variant: str) -> None:
        with self._compiling.setdefault((kernel, variant), threading.Lock()), self.cupy.cuda.Device(self.gpu):
            if (kernel, variant) not in self._functions:
                expression = kernel.expression(variant)
                module = self.cupy.RawModule(code=kernel.source, options=OPTIONS, name_expressions=[expression])
                self._functions[kernel, variant] = caches.compile_for_gpu(lambda: module.get_function(expression))

    def begin(self, settings: Settings) -> Call:
        return CudaCall(self, settings)

    def failure(self, error: Exception) -> Error:
        """One of CuPy's `errors` in our words. The device is `lost` from now on, if that is its kind."""
        fault, failed = faults.recognise(str(error)), f"{self.name} failed with {str(error).strip().rstrip('.')}."
        if fault is None:
            return DeviceError(f"{failed} Run 'surefoot doctor', or use device='cpu'")
        if fault.key == FULL:
            return OutOfMemoryError(f"{failed} Its memory is full: close other programs that use it")
        if not fault.poisons:
            return DeviceError(
                f"{failed} {fault.meaning} {fault.cures[0]} Or run 'surefoot doctor', or use device='cpu'"
            )
        self.lost = poisoned(failed, fault)
        return DeviceError(self.lost)

    def adopt(self, name: str, array: Any) -> Array:
        """Any library's array on this GPU, as CuPy's."""
        if isinstance(array, self.cupy.ndarray):
            return array  # CuPy's DLPack export corrupts negative strides.
        try:
            return self.cupy.from_dlpack(array)  # Makes our stream wait for the producer's.
        except (TypeError, ValueError, BufferError, NotImplementedError) as error:
            raise InputError(f"{name} ({array.dtype}) cannot be shared with CuPy: {error}") from error

    def launch(self, kernel: Kernel, count: int, *arguments: Any, variant: str = "", block: int = BLOCK) -> None:
        """Start at least `count` threads. Arguments are contiguous device arrays, NumPy scalars and structures."""
        if count:
            self.function(kernel, variant)((math.ceil(count / block),), (block,), arguments)

    def start(self, launch: Launch, source: Any, target: Any) -> None:
        """The addresses are `np.uint64`, or an array's `data`."""
        kernel, variant, blocks, block, arguments = launch
        self.function(kernel, variant)((blocks,), (block,), (source, target, *arguments))

    def fill(self, target: Array, prefix: bytes, address: int, stream: int) -> None:
        """Queue the writing of bytes on the GPU: `prefix`, which must last until then, and then those at `address`."""
        runtime, to = self.cupy.cuda.runtime, target.data.ptr
        runtime.memcpyAsync(to, arrays.bytes_address(prefix), len(prefix), runtime.memcpyHostToDevice, stream)
        runtime.memcpyAsync(to + len(prefix), address, target.size - len(prefix), runtime.memcpyDeviceToDevice, stream)

    def download_bytes(self, address: int, count: int, stream: Any, prefix: bytes = b"") -> bytes:
        """`prefix` and the bytes at `address`, once the work on `stream` is done. For up to DRIVER_BYTES."""
        runtime, (landed, to) = self.cupy.cuda.runtime, arrays.blank_bytes(prefix, count)
        self.transfers.copy_now(stream, [(to, address, count)], runtime.memcpyDeviceToHost)
        return landed

    def constant(self, data: bytes) -> int:
        """The address of a small table that stays on the GPU for good, as kernels do."""
        if data not in self._constants:
            cuda = self.cupy.cuda
            memory, stream = self._constant_pool.malloc(len(data)), cuda.get_current_stream()
            source = arrays.bytes_address(data)
            self.transfers.copy_now(stream, [(memory.ptr, source, len(data))], cuda.runtime.memcpyHostToDevice)
            self._constants.setdefault(data, memory)
        return self._constants[data].ptr

    def remembered(self, table: HostArray) -> Array:
        """The copy of a table that never changes. It stays on the GPU as long as the table lasts."""
        if (copy := self._copies.get(id(table))) is None:
            if self._constant_pool.free_bytes() > 16 * MOST_REMEMBERED:  # Tables of many sizes have come and gone.
                self._constant_pool.free_all_blocks()
            copy = self.cupy.ndarray(table.shape, table.dtype, self._constant_pool.malloc(table.nbytes))
            self.transfers.upload(table, copy)
            self._copies[id(table)] = copy
            weakref.finalize(table, self._copies.pop, id(table), None)
        return copy

    def take_pool(self, budget: int) -> Any:
        with self._lock:
            pool = self._idle_pools.pop() if self._idle_pools else None
        # An old traceback may hold a part of a block, whose rest could then be neither freed nor left out of the limit.
        if pool is None or pool.used_bytes():
            pool = self.cupy.cuda.MemoryPool()
        if pool.total_bytes() > budget:
            pool.free_all_blocks()
        pool.set_limit(size=max(budget, 1))  # Cached blocks count too. A limit of 0 would mean none.
        return pool

    def return_pool(self, pool: Any) -> None:
        with self._lock:
            self._idle_pools.append(pool)
            held = sum([idle.total_bytes() for idle in self._idle_pools])
            if held > min(self.properties["totalGlobalMem"] // 10, MOST_KEPT):
                pool.free_all_blocks()


class CudaCall(Call):
    """Kernels run on the caller's current CuPy stream, and so after whatever the caller has queued there."""

    device: CudaDevice
    pool: Any = None
    _allocating: Any = None
    _users_gpu: int | None = None

    def __enter__(self) -> Self:
        self.xp = self.device.cupy
        cuda = self.xp.cuda
        try:
            self._users_gpu, self._users_allocator = cuda.runtime.getDevice(), cuda.get_allocator()
            if self._users_gpu != self.device.gpu:
                cuda.runtime.setDevice(self.device.gpu)
            self.stream = cuda.get_current_stream()
            self.pool = self.device.take_pool(self.ledger.budget)
            allocating = cuda.using_allocator(self.allocate)
            allocating.__enter__()
            self._allocating = allocating
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            try:
                if error is not None and self.pool is not None:
                    self.wait()  # A piece that was cut short may have kernels under way.
                super().__exit__(kind, error, traceback)
            finally:
                self._give_back()
        except self.device.errors as another:
            error = another
        if isinstance(error, self.device.errors):
            raise self.device.failure(error) from error

    def _give_back(self) -> None:
        if self._allocating is not None:
            self._allocating.__exit__(None, None, None)
            self._allocating = None  # It refers back to us, and would keep the user's arrays until a collection.
        pool, self.pool = self.pool, None
        if pool is not None:
            self.device.return_pool(pool)
        if self._users_gpu not in (None, self.device.gpu):
            self.xp.cuda.runtime.setDevice(self._users_gpu)

    def allocate(self, count: int) -> Any:
        """CuPy's allocator for the length of the call, so that its own temporaries are counted too."""
        count = rounded(count)
        self.charge(count)
        memory = self.pool.malloc(count)
        self._arenas[-1].held.append(memory)
        return memory

    def trim(self) -> None:
        self.pool.free_all_blocks()

    def footprint(self, count: int) -> int:
        """Allows for a dozen large allocations that each waste half a page."""
        return count + ROUNDING + (min(count, 6 * PAGE) if 2 * count > PAGE else 0)

    def launch(self, kernel: Kernel, count: int, *arguments: Any, variant: str = "", block: int = BLOCK) -> None:
        self.device.launch(kernel, count, *arguments, variant=variant, block=block)

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> Array:
        return self.xp.empty(shape, dtype)

    def read(self, window: Array) -> Array:
        if not arrays.on_host(window) and window.flags.c_contiguous and arrays.aligned(window):
            return window
        copy = self.empty(window.shape, window.dtype.newbyteorder("="))
        if arrays.on_host(window) and not self._can_queue(copy, window):
            self.device.transfers.upload(window, copy)
        else:
            self._copy(copy, window)
        return copy

    def read_table(self, table: HostArray) -> Array:
        """As `read`, for a table from a cache: a small one crosses the bus only in the first call that uses it."""
        if table.nbytes > MOST_REMEMBERED:
            return self.read(table)
        self.charge(rounded(table.nbytes))
        self._arenas[-1].held.append(copy := self.device.remembered(table))
        return copy

    def fetch(self, array: Array) -> HostArray:
        if arrays.on_host(array):
            return array
        copy = np.empty(array.shape, array.dtype)
        if array.flags.c_contiguous and copy.nbytes <= DRIVER_BYTES:
            self._queue_copy(copy, array, self.xp.cuda.runtime.memcpyDeviceToHost)
            self.wait()
        else:
            with self.scratch():
                self.commit([(copy, array)])()
        return copy

    def fill(self, target: Array, prefix: bytes, address: int) -> None:
        """As the device's, within the piece."""
        self._arenas[-1].held.append(prefix)
        self.device.fill(target, prefix, address, self.stream.ptr)

    def commit(self, writes: Sequence[Write]) -> Callable[[], None]:
        return self._start(writes, self.device.transfers.download)

    def hand_over(self, writes: Sequence[Write]) -> Callable[[], None]:
        return self._start(writes, self.device.transfers.download_aside)

    def _start(self, writes: Sequence[Write], download: Callable[[Sequence[Write]], None]) -> Callable[[], None]:
        downloads = []
        for target, values in writes:
            if not arrays.on_host(target):
                staged = arrays.on_host(values) and not self._can_queue(target, values)
                self._copy(target, self.read(values) if staged else values)
            elif arrays.on_host(values):
                target[...] = values
            else:
                downloads.append((target, self.read(values)))
        computed = self.xp.cuda.Event(disable_timing=True)
        computed.record(self.stream)

        def finish() -> None:
            computed.synchronize()
            if downloads:
                download(downloads)

        return finish

    def wait(self) -> None:
        self.stream.synchronize()

    def place(self, result: Array) -> Array:
        if not arrays.on_host(result) or not self.results_on_gpu():
            return result
        placed = self.new_result(result.shape, result.dtype)
        distinct = result[tuple(slice(None if stride else 1) for stride in result.strides)]
        if distinct.size < result.size:  # What is broadcast crosses the bus once.
            self._copy(placed, self.xp.broadcast_to(self.place(distinct.copy()), result.shape))
            self.wait()
        else:
            self.wait()  # The user's pool may hand out memory that queued work still uses.
            self.device.transfers.upload(result, placed)
        return placed

    def _adopt(self, name: str, array: Any) -> Array:
        return super()._adopt(name, array) if arrays.on_host(array) else self.device.adopt(name, array)

    def results_on_gpu(self) -> bool:
        return self.library != "numpy" if self.library else not all(map(arrays.on_host, self._inputs))

    def new_result(self, shape: Sequence[int], dtype: DTypeLike) -> Array:
        if not self.results_on_gpu():
            return self.host_result(shape, dtype)
        cure = "ask for a NumPy array" if self.library else "pass NumPy arrays, so that the result goes to the host"
        count = math.prod(shape) * np.dtype(dtype).itemsize
        self.check_result(count, cure, on_gpu=True)
        return self.xp.ndarray(shape, dtype, self._users_allocator(count))

    def _can_queue(self, to: Array, values: HostArray) -> bool:
        return values.nbytes <= QUEUED_UPLOAD and to.flags.c_contiguous and suits_the_driver([(values, to)])

    def _queue_copy(self, to: Array, source: Array, kind: int) -> None:
        if to.nbytes:
            if arrays.on_host(source):
                self._arenas[-1].held.append(source)  # The driver need not have read it when this returns.
            addresses = arrays.address(to), arrays.address(source)
            self.xp.cuda.runtime.memcpyAsync(*addresses, to.nbytes, kind, self.stream.ptr)

    def _copy(self, to: Array, source: Array) -> None:
        if (to.dtype, to.shape) != (source.dtype, source.shape):
            raise TypeError(f"{source.dtype} {source.shape} cannot be copied to {to.dtype} {to.shape}")
        runtime = self.xp.cuda.runtime
        if to.flags.c_contiguous and source.flags.c_contiguous:
            kind = runtime.memcpyHostToDevice if arrays.on_host(source) else runtime.memcpyDeviceToDevice
            return self._queue_copy(to, source, kind)
        if to.ndim >= MAX_AXES:
            raise InputError(f"an array has {to.ndim} axes: at most {MAX_AXES - 1} are supported")
        word = math.gcd(max(WORDS), to.itemsize, to.data.ptr, source.data.ptr, *to.strides, *source.strides)
        table = np.zeros((3, MAX_AXES), np.int64)
        table[:, : to.ndim + 1] = (*to.shape, to.itemsize // word), (*to.strides, word), (*source.strides, word)
        layouts = packed(table, np.array(to.ndim + 1, np.int64))
        count = to.nbytes // word
        pointers = np.uint64(to.data.ptr), np.uint64(source.data.ptr)
        self.launch(COPY, count, *pointers, layouts, np.int64(count), variant=WORDS[word])
