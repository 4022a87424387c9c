"""The card that the emulator poses as: a small Maxwell that also drives a display."""

from tests.emulator.errors import CUDARuntimeError

PROPERTIES = {
    "name": b"Emulated GeForce",
    "major": 5,
    "minor": 2,
    "totalGlobalMem": 2 * 2**30,
    "sharedMemPerBlock": 48 * 2**10,
    "l2CacheSize": 2**17,
    "multiProcessorCount": 4,
    "warpSize": 32,
    "maxThreadsPerBlock": 1024,
    "maxThreadsDim": (1024, 1024, 64),
    "maxGridSize": (2**31 - 1, 65535, 65535),
}


def properties(index):
    if index != 0:
        raise CUDARuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
    return dict(PROPERTIES)


class Device:
    def __init__(self, device=0):
        properties(device)
        self.id = device
        self.attributes = {"KernelExecTimeout": 1}

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass
