"""The GPU device: transfers, pools and failures."""

from contextlib import nullcontext
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime import discovery, settings, transfers
from surefoot.runtime.cuda import CudaDevice
from surefoot.runtime.entry import open_call
from surefoot.runtime.kernels import Kernel
from surefoot.runtime.sizes import KiB, MiB
from tests.promises import layouts
from tests.promises.operations import noise
from tests.runtime.toys import window_sum

IMAGE = noise((67, 101), np.float32)
only_emulated = pytest.mark.parametrize("gpu", [pytest.param("emulator", marks=pytest.mark.emulator)], indirect=True)


def round_trip(array):
    with open_call() as call:
        return call.fetch(call.read(array))


def test_probe_and_properties(gpu):
    device = settings.current().device
    discovery.probe(device)
    facts = discovery.describe(device, None)
    assert 0 < facts.free_bytes <= facts.total_bytes
    assert facts.capability >= (5, 0)
    assert facts.shared_bytes == 48 * KiB


@pytest.mark.parametrize("shape", [(), (0, 3), (5 * MiB + 1,), (3, 700, 301)])
def test_transfers_in_chunks(gpu, shape, monkeypatch):
    monkeypatch.setattr(transfers, "BUFFER_BYTES", 64 * KiB)
    array = np.arange(np.prod(shape), dtype=np.int32).reshape(shape).T
    with sf.using(device=CudaDevice(gpu, 0)):
        np.testing.assert_array_equal(round_trip(array), array, strict=True)


def test_small_copies_of_any_type_share_buffers(gpu, monkeypatch):
    monkeypatch.setattr(transfers, "BUFFER_BYTES", KiB)
    kinds = [(3, "u1"), (5, "f8"), (0, "u2"), (1001, "u1"), (1, "c16"), (700, "i4"), (7, "u2"), (64, "f4")]
    arrays, copier = [noise(count, dtype) for count, dtype in kinds], transfers.Transfers(gpu, 0)
    pairs = [(np.zeros_like(array), gpu.asarray(array)) for array in arrays]
    gpu.cuda.runtime.deviceSynchronize()
    with mock.patch.object(copier, "copy_now", wraps=copier.copy_now) as waits:
        copier.download_aside(pairs)
    assert [landed.tobytes() for landed, _ in pairs] == [array.tobytes() for array in arrays]
    assert waits.call_count == 7


def test_pinned_memory_does_not_grow_with_the_input(gpu, monkeypatch):
    monkeypatch.setattr(transfers, "BUFFER_BYTES", 64 * KiB)
    monkeypatch.setattr(gpu.cuda, "PinnedMemory", pin := mock.Mock(wraps=gpu.cuda.PinnedMemory))
    with sf.using(device=CudaDevice(gpu, 0)):
        round_trip(np.zeros(transfers.DRIVER_BYTES + 1, np.uint8))
    assert 0 < sum(call.args[0] for call in pin.call_args_list) <= transfers.LANES * 64 * KiB


@pytest.mark.parametrize("buffers", [0, 1])
def test_a_copy_that_lacks_buffers_is_done_whole_or_not_begun(gpu, monkeypatch, buffers):
    monkeypatch.setattr(transfers, "BUFFER_BYTES", KiB)
    monkeypatch.setattr(transfers.host, "cores", lambda: 4)
    copier, landed = transfers.Transfers(gpu, 0), np.zeros_like(IMAGE)
    monkeypatch.setattr(copier, "_buffer", mock.Mock(side_effect=[copier._buffer()] * buffers + [MemoryError] * 4))
    resident = gpu.asarray(IMAGE)
    gpu.cuda.runtime.deviceSynchronize()
    with nullcontext() if buffers else pytest.raises(MemoryError):
        copier.download_aside([(landed, resident)])
    np.testing.assert_array_equal(landed, IMAGE * buffers)


def test_pinned_allocation_fails(gpu, monkeypatch):
    refusal = gpu.cuda.runtime.CUDARuntimeError(2)  # cudaErrorMemoryAllocation
    monkeypatch.setattr(gpu.cuda, "PinnedMemory", pin := mock.Mock(side_effect=refusal))
    with sf.using(device=CudaDevice(gpu, 0)):
        np.testing.assert_array_equal(round_trip(IMAGE.T), IMAGE.T)
    assert pin.called


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.float32, np.float64, np.complex128])
@pytest.mark.parametrize("layout", [layouts.every_other, layouts.misaligned])
def test_strided_copies_of_every_width(gpu, dtype, layout):
    array = noise((5, 7, 3), dtype)
    np.testing.assert_array_equal(round_trip(layout(array, gpu)), array, strict=True)


def test_a_write_of_another_type_is_not_taken_for_bytes(gpu):
    with open_call() as call, pytest.raises(TypeError, match=r"float32 .* float64"):
        call.commit([(call.empty((4,), np.float64), call.empty((4,), np.float32))])


def test_a_host_result_goes_to_where_the_inputs_are(gpu):
    resident = gpu.asarray(IMAGE)
    with open_call(resident) as call:
        call.accept("image", resident)
        given = call.give(IMAGE.T)
    np.testing.assert_array_equal(given.get(), IMAGE.T)


def test_another_librarys_array_comes_in_by_dlpack(gpu):
    resident = gpu.asarray(IMAGE)
    foreign = SimpleNamespace(__dlpack__=resident.__dlpack__, __dlpack_device__=resident.__dlpack_device__)
    np.testing.assert_array_equal(window_sum(foreign).get(), window_sum(IMAGE))


def test_cupys_own_temporaries_count(gpu):
    with sf.using() as run, open_call():
        gpu.zeros(MiB, np.uint8)
    assert run.peak_bytes == MiB


def test_the_users_pool_is_left_alone(gpu):
    pool = gpu.get_default_memory_pool()
    resident = gpu.asarray(IMAGE)
    window_sum(resident)  # Leaves a free block in the pool.

    def state():
        return pool.total_bytes(), pool.get_limit(), gpu.cuda.get_allocator()

    before = state()
    with sf.using(memory="40KiB"):
        window_sum(IMAGE)
        window_sum(resident, out=np.empty_like(IMAGE))
    assert state() == before


def test_a_result_belongs_to_the_users_allocator(gpu):
    resident, pool = gpu.asarray(IMAGE), gpu.cuda.MemoryPool()
    with gpu.cuda.using_allocator(pool.malloc):
        result = window_sum(resident)
    assert result.nbytes <= pool.used_bytes() < result.nbytes + 512


@only_emulated
def test_little_is_held_between_calls(gpu):
    with sf.using(device=CudaDevice(gpu, 0)):
        settings.current().device.properties["totalGlobalMem"] = 10 * MiB
        free = gpu.cuda.runtime.memGetInfo()[0]
        with open_call() as call:
            call.empty((2 * MiB,), np.uint8)
        assert gpu.cuda.runtime.memGetInfo()[0] >= free - MiB


@only_emulated
def test_another_program_fills_the_card_during_a_call(gpu, monkeypatch):
    from tests.emulator import memory

    expected = window_sum(IMAGE)
    device = CudaDevice(gpu, 0)
    monkeypatch.setattr(memory.MemoryPool, "_room", lambda pool: 20 * KiB - pool.total_bytes())
    with sf.using(device=device) as run:
        np.testing.assert_array_equal(window_sum(IMAGE), expected)
    assert run.pieces > 1


@only_emulated
def test_split_blocks_do_not_get_every_piece_refused(gpu):
    """CuPy collects all of Python's garbage before it refuses an allocation, which can take a second."""
    from tests.emulator import memory

    def grow(pool, size, grow=memory.MemoryPool._grow):
        try:
            return grow(pool, size)
        except MemoryError:
            refused.append(size)
            raise

    def run():
        return sf.filters.separable(volume, [np.ones(4), np.ones(3), np.ones(250)], **options)

    volume, refused = noise((5, 8, 27, 2), np.float64), []
    options = {"axes": "zyxc", "anchor": (3, 0, 4), "border": "wrap"}
    with sf.using() as whole:
        expected = run()
    with mock.patch.object(memory.MemoryPool, "_grow", grow), sf.using(memory=int(0.9 * whole.peak_bytes)) as cut:
        np.testing.assert_array_equal(run(), expected)
    assert 0 < len(refused) < 20 < cut.pieces


def test_a_kernel_that_does_not_compile_is_a_device_error(gpu, tmp_path):
    (file := tmp_path / "broken.cu").write_text("__global__ void broken() { undeclared(); }\n")
    with pytest.raises(sf.DeviceError, match=r"(?s)broken\.cu.*undeclared.*surefoot doctor"), open_call() as call:
        call.launch(Kernel(file, "broken"), 1)


def test_resident_arrays_are_not_moved_to_the_cpu_unasked(gpu):
    with sf.using(device="cpu"), pytest.raises(sf.InputError, match="on cuda:0, but the device is cpu"):
        window_sum(gpu.asarray(IMAGE))


def test_a_failure_as_a_call_begins_is_a_device_error(gpu, monkeypatch):
    monkeypatch.setattr(CudaDevice, "take_pool", mock.Mock(side_effect=gpu.cuda.runtime.CUDARuntimeError(1)))
    with pytest.raises(sf.DeviceError, match="surefoot doctor"):
        window_sum(IMAGE)


def test_a_table_is_uploaded_once_and_goes_with_its_original(gpu):
    table, device = np.arange(1000, dtype=np.int32), settings.current().device
    with mock.patch.object(device.transfers, "upload", wraps=device.transfers.upload) as upload:
        for _ in range(2):
            with sf.using() as run, open_call() as call:
                assert call.fetch(call.read_table(table)).tolist() == table.tolist()
            assert run.peak_bytes >= table.nbytes
        assert upload.call_count == 1
        upload.reset_mock()
    key = id(table)
    assert key in device._copies
    del table
    assert key not in device._copies
