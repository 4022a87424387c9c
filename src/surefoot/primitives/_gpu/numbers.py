"""Arrays of any type, as kernels take them."""

from surefoot.primitives import rules
from surefoot.primitives.rules import DType
from surefoot.runtime.arrays import Array, HostArray
from surefoot.runtime.cuda import CudaCall
from surefoot.runtime.kernels import structure

WIDE = ("Word", "double")
LEAST_PER_THREAD = 32
THREADS_PER_MULTIPROCESSOR = 2048


def numbers(array: Array) -> HostArray:
    return structure("Qqii", array.data.ptr, array.size, ord(array.dtype.kind), array.itemsize)


def adder(dtype: DType) -> str:
    return {"uint32": "unsigned", "uint64": "Word", "float64": "double"}[rules.adder_type(dtype).name]


def striding_threads(call: CudaCall, count: int) -> int:
    """How many threads stride over `count` elements: enough to fill the card, and few enough to merge cheaply."""
    most = THREADS_PER_MULTIPROCESSOR * call.device.properties["multiProcessorCount"]
    return min(-(-count // LEAST_PER_THREAD), most)
