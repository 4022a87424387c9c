"""What the doctor says of made-up machines."""

from dataclasses import replace

import pytest

from surefoot.doctor.facts import JOBS, Outcome
from surefoot.doctor.judging import judge
from surefoot.runtime import cards, faults, installs
from surefoot.runtime.installs import Package
from tests.doctor.machines import (
    BAD_TARGET,
    GTX_980,
    GTX_1080,
    K80,
    NO_DEVICE,
    NO_MEMORY,
    NOT_LOADED,
    OLD_DRIVER,
    RTX_3060,
    RTX_5090,
    pose,
)

PIP = "/env/bin/python -m pip"
INSTALL_12 = f"{PIP} install 'cupy-cuda12x>=14.2' 'cuda-toolkit[nvrtc,cudart]==12.*'"
INSTALL_13 = f"{PIP} install 'cupy-cuda13x>=14.2' 'cuda-toolkit[nvrtc,cudart]==13.*'"
CRASH, HANG = Outcome("crash", error="SIGSEGV"), Outcome("hang", error="no answer in 180 s")
NO_KERNEL = {"kernel cuda:0": BAD_TARGET}
CUDA_12 = {"cuda": 12, "nvrtc": (12, 9)}
VISIBLE = "CUDA_VISIBLE_DEVICES"


def modern(changes, **options):
    return pose(RTX_3060, changes=changes, **options)


def answer(*result, miss=0.0):
    return {"result": list(result), "miss": miss}


# A machine; its findings, with "!" for a failure and "?" for a warning; and texts from the first and its cure.
MACHINES = {
    "all is well": (pose(RTX_3060, RTX_5090), ""),
    "CUDA 12 under a driver for 13": (pose(RTX_5090, **CUDA_12), ""),
    "a toolkit instead of wheels": (replace(pose(RTX_3060), python=pose(cuda=None, also="cupy-cuda13x").python), ""),
    "no GPU": (pose(cuda=None), "no-gpu", "runs on the CPU"),
    "no GPU, but CuPy": (pose(), "no-gpu"),
    "no GPU, but a driver": (pose(changes={"driver": NOT_LOADED}), "no-gpu"),
    "a card without a driver": (pose(changes={"bus": [0x2503]}), "no-driver?", "580 or later", "--gpus all"),
    "a driver that is not loaded": (
        pose(changes={"bus": [0x2503], "driver": NOT_LOADED}),
        "driver-not-loaded!",
        "sudo modprobe nvidia",
    ),
    "GTX 980 that driver 590 ignores": (
        pose(changes={"bus": [0x13C0], "driver": NOT_LOADED}),
        "driver-not-loaded!",
        "from 525 to 580",
        "CUDA 12",
    ),
    "GTX 980 that driver 590 lists": (
        pose(GTX_980, driver="590.44", **CUDA_12, changes={"gpus": NO_DEVICE}),
        "driver-too-new!",
        "590.44",
        "from 525 to 580",
        "CUDA 12",
    ),
    "GTX 980 ignored beside a new card": (modern({"bus": [0x13C0, 0x2503]}, driver="590.44"), "driver-too-new?"),
    "GTX 980 that a container leaves out": (modern({"bus": [0x13C0, 0x2503]}), ""),
    "GTX 1080 that works, on Windows": (
        pose(GTX_1080, driver="582.28", platform="win32", **CUDA_12),
        "old-card",
        "CUDA 12",
        "from 525 to 580",
    ),
    "GTX 1080 with CUDA 13": (
        pose(GTX_1080, changes=NO_KERNEL),
        "needs-cuda-12! gpu! old-card",
        "from 525 to 580",
        f"{PIP} uninstall -y cupy-cuda13x nvidia-cuda-nvrtc nvidia-cuda-runtime and then {INSTALL_12}",
    ),
    "GTX 1080 with the right CuPy, and PyTorch's CUDA 13": (
        pose(GTX_1080, cuda=12, changes=NO_KERNEL),
        "wheels-differ! needs-cuda-12! gpu! old-card",
        "uninstall -y nvidia-cuda-nvrtc nvidia-cuda-runtime and",
        "environment of its own",
    ),
    "GTX 1080 beside a new card": (
        pose(RTX_3060, GTX_1080, changes={"kernel cuda:1": BAD_TARGET}),
        "needs-cuda-12! gpu! old-card",
        "GTX 1080",
        INSTALL_12,
    ),
    "GTX 1080 hidden beside a new card": (
        modern({"driver": pose(GTX_1080, RTX_3060).value("driver")}, variables={VISIBLE: "1"}),
        "hidden",
        "1 of 2 cards",
    ),
    "Kepler": (pose(K80, driver="470.256", changes={"gpus": OLD_DRIVER}), "card-too-old?", "only the CPU will serve"),
    "Kepler that the driver ignores": (
        pose(changes={"bus": [0x1287], "driver": NOT_LOADED}),
        "card-too-old?",
        "only the CPU will serve",
    ),
    "driver 470": (
        pose(RTX_3060, driver="470.256", changes={"gpus": OLD_DRIVER}),
        "driver-too-old!",
        "470.256",
        "525 or later",
    ),
    "driver 470 and Pascal": (pose(GTX_1080, driver="470.256", cuda=None), "driver-too-old!", "from 525 to 580"),
    "CUDA 13 under driver 550": (modern({"gpus": OLD_DRIVER}, driver="550.54"), "cupy-too-new! gpu!", INSTALL_12),
    "RTX 5090 with an old NVRTC": (
        pose(RTX_5090, driver="570.86", cuda=12, nvrtc=(12, 4), changes=NO_KERNEL),
        "nvrtc-too-old! gpu!",
        "NVRTC 12.4",
        "cudart]==12.9.*",
    ),
    "CuPy for 12 with wheels for 13": (
        modern(NO_KERNEL, cuda=12),
        "wheels-differ! gpu!",
        f"uninstall -y cupy-cuda12x and then {INSTALL_13}",
    ),
    "the same, but it works": (modern({}, cuda=12), "wheels-differ?"),
    "two CuPys": (modern({}, also="cupy-cuda12x"), "two-cupys?", "uninstall -y cupy-cuda12x cupy-cuda13x", INSTALL_13),
    "no CuPy": (modern({}, cuda=None), "no-cupy!", INSTALL_13),
    "old CuPy": (
        modern({"cupy": {"version": "13.6.0", "cuda": 13, "driver_cuda": 13}, "headers": "ImportError", **NO_KERNEL}),
        "cupy-too-old! gpu!",
        "13.6.0",
        INSTALL_13,
    ),
    "broken CuPy": (
        modern({"cupy": "ImportError: libcudart"}, cuda=None, also="cupy-cuda13x"),
        "cupy-broken!",
        "libcudart",
        f"uninstall -y cupy-cuda13x and then {INSTALL_13}",
    ),
    "broken CuPy and no card": (pose(cuda=None, changes={"cupy": "ImportError"}), "cupy-broken? no-gpu"),
    "crashing CuPy and no card": (
        pose(cuda=None, also="cupy", changes={"cupy": CRASH}),
        "cupy-broken! no-gpu",
        "Importing CuPy ended its process with SIGSEGV",
        "uninstall -y cupy",
    ),
    "no NVRTC": (modern({"nvrtc": "DynamicLibNotFoundError", **NO_KERNEL}), "no-nvrtc! gpu!", INSTALL_13),
    "no headers": (modern({"headers": "FileNotFoundError", **NO_KERNEL}), "no-headers! gpu!", INSTALL_13),
    "conda's CuPy for 13 on Pascal": (
        pose(GTX_1080, installer="conda", changes=NO_KERNEL),
        "needs-cuda-12! gpu! old-card",
        "uninstall -y nvidia-cuda-nvrtc nvidia-cuda-runtime and",
        "conda install --prefix /env -c conda-forge 'cupy>=14.2' cuda-version=12",
    ),
    "no CuPy, on Windows": (
        modern({}, cuda=None, platform="win32"),
        "no-cupy!",
        r'"C:\Program Files\Python\python.exe" -m pip install "cupy-cuda13x>=14.2" "cuda-toolkit[nvrtc,cudart]==13.*"',
    ),
    "a driver that was updated": (
        pose(changes={"driver": "NVMLError_LibRmVersionMismatch: RM has detected an NVML/RM version mismatch."}),
        "driver-mismatch!",
        "sudo reboot",
    ),
    "a driver that hangs": (pose(changes={"driver": HANG}), "driver!", "--timeout 720", "nvidia-smi"),
    "a lost card": (pose(changes={"driver": "NVMLError_GpuIsLost: GPU is lost"}), "driver!", "dmesg"),
    "no NVML binding": (
        pose(changes={"driver": "ModuleNotFoundError: No module named 'pynvml'"}),
        "package!",
        "install nvidia-ml-py",
    ),
    "hidden cards": (modern({"gpus": NO_DEVICE}, variables={VISIBLE: ""}), "hidden", f"unset {VISIBLE}"),
    "hidden cards and no CuPy": (modern({}, cuda=None, variables={VISIBLE: "-1"}), "hidden"),
    "a card that is not there": (modern({"gpus": NO_DEVICE}, variables={VISIBLE: "3"}), "hidden!", "'3'"),
    "a full card": (modern({"context cuda:0": NO_MEMORY}), "gpu-memory!", "Opening cuda:0", "nvidia-smi"),
    "a nearly full card": (modern({"context cuda:0": {"free_bytes": 2**26}}), "gpu-memory?", "64.0 MiB"),
    "no pinned memory": (modern({"pinned cuda:0": NO_MEMORY}), "pinned?", "host's memory"),
    "pinning that crashes": (modern({"pinned cuda:0": CRASH}), "gpu!", "Pinning host memory for cuda:0"),
    "a watchdog": (modern({"context cuda:0": {"free_bytes": 2**32, "watchdog": True}}), "watchdog", "--memory"),
    "a full host": (modern({"host": {"free_bytes": 2**27}}), "host-memory?", "128.0 MiB"),
    "a low ulimit": (modern({"limits": {"-v": 2**30}}), "process-limit?", "1.0 GiB", "ulimit -v unlimited"),
    "a ulimit that Numba cannot load in": (
        modern({"limits": {"-v": 2**29}, "numba": "MemoryError: ", "filter cpu": CRASH}),
        "process-limit! numba-broken! job!",
    ),
    "a high ulimit": (modern({"limits": {"-d": 2**31}}), ""),
    "no GPU cache": (modern({"caches": {"gpu": None}}), "cache?", "export CUPY_CACHE_DIR="),
    "no GPU cache, by choice": (modern({"caches": {"gpu": None}}, variables={"CUPY_CACHE_IN_MEMORY": "1"}), ""),
    "a cache on a full disk": (
        modern({"caches": {"cpu": {"folder": "C:/cache", "free_bytes": 4096}}}, platform="win32"),
        "cache?",
        "4.0 KiB",
        "set NUMBA_CACHE_DIR=",
    ),
    "two OpenCVs": (
        modern({}, also="opencv-python-headless opencv-python"),
        "two-opencvs?",
        f"uninstall -y opencv-python-headless opencv-python and then {PIP} install opencv-python\n",
    ),
    "conda's OpenCV": (modern({}, also="opencv-python-headless opencv-python", installer="conda"), ""),
    "OpenCV without a display's libraries": (
        modern({"opencv": "ImportError: libGL.so.1", "filter cpu": "ImportError: libGL.so.1"}, also="opencv-python"),
        "opencv-broken! job!",
        f"uninstall -y opencv-python and then {PIP} install opencv-python-headless",
    ),
    "broken Numba": (
        modern({"numba": CRASH, "haar cpu": CRASH}, also="numba llvmlite"),
        "numba-broken! job!",
        f"uninstall -y numba llvmlite and then {PIP} install numba",
    ),
    "a missing dependency": (modern({"jpeg cpu": "ModuleNotFoundError: simplejpeg"}), "job!", f"{PIP} install ."),
    "a job that crashes": (modern({"jpeg cuda:0": CRASH}), "job!", "JPEG job on cuda:0", "SIGSEGV"),
    "correlation within its promise": (modern({"correlation cuda:0": answer(1.0009, 2)}), ""),
    "correlation beyond it": (modern({"correlation cuda:0": answer(1.002, 2)}), "wrong-answer!", "0.002 from the CPU"),
    "a longer file": (modern({"jpeg cuda:0": answer(1, 2, 3)}), "wrong-answer!", "3 values"),
    "NaN": (modern({"voxels cuda:0": answer(1, float("nan"), miss=float("nan"))}), "wrong-answer!", "nan"),
    "a wrong CPU is no yardstick": (modern({"haar cpu": answer(1, 5, miss=3)}), "wrong-answer!", "on cpu"),
    "a bad variable": (modern({"settings": "InputError: SUREFOOT_MEMORY"}), "settings!", "SUREFOOT_MEMORY"),
    "a variable that names no GPU": (modern({"settings": Outcome(value="cuda:1")}), "settings!", "cuda:1"),
    "a variable that names the CPU": (modern({"settings": Outcome(value="cpu")}), "settings"),
    "noise": (
        modern({step: Outcome(value="1", noise="hello") for step in ("opencv", "numba")}),
        "noise?",
        "Trying OpenCV printed to standard output: hello",
    ),
}


@pytest.mark.parametrize("name", MACHINES)
def test_findings(name):
    machine, keys, *texts = MACHINES[name]
    findings = judge(machine)
    marks = {"failure": "!", "warning": "?", "note": ""}
    assert " ".join(found.key + marks[found.severity] for found in findings) == keys
    assert all(found.cure.advice for found in findings)
    for text in texts:
        assert text in f"{findings[0].message} {findings[0].cure}\n"


@pytest.mark.parametrize(
    "name", ["GTX 1080 with CUDA 13", "broken Numba", "no NVRTC", "a ulimit that Numba cannot load in"]
)
def test_what_follows_from_a_cause_has_its_cure(name):
    assert len({found.cure for found in judge(MACHINES[name][0]) if found.severity == "failure"}) == 1


@pytest.mark.parametrize("name", ["GTX 1080 with CUDA 13", "GTX 980 that driver 590 lists", "Kepler", "no CuPy"])
def test_the_runtime_gives_the_same_cure(name, monkeypatch):
    machine = MACHINES[name][0]
    monkeypatch.setattr(installs, "running", lambda: machine.python)
    assert cards.cure([cards.Card(**card) for card in machine.value("driver")]) == str(judge(machine)[0].cure)


def test_an_error_of_cuda_gets_its_known_cure():
    error = "CUDARuntimeError: cudaErrorLaunchTimeout: the launch timed out and was terminated"
    (found,) = judge(modern({"haar cuda:0": error}))
    assert faults.recognise(error).cures[0] in found.cure.advice


def test_a_broken_library_explains_only_what_fails_on_the_cpu_too():
    changes = {"numba": CRASH, "haar cpu": CRASH, "haar cuda:0": CRASH, "filter cuda:0": CRASH}
    cures = [found.cure.advice for found in judge(modern(changes))]
    assert [advice == "reinstall Numba" for advice in cures] == [True, True, False, True]


def test_a_job_that_two_broken_libraries_may_explain():
    opencv, numba, job = judge(modern({"opencv": HANG, "numba": CRASH, "filter cpu": HANG}))
    assert job.cure.commands == opencv.cure.commands + numba.cure.commands
    assert job.message.count("--timeout") == 1


def test_a_gpu_is_held_to_the_truth_when_the_cpu_fails():
    findings = judge(modern({f"{job} cpu": CRASH for job in JOBS} | {"filter cuda:0": answer(7, miss=6)}))
    assert [found.key for found in findings] == ["job"] * 5 + ["wrong-answer"]


def test_an_opencv_further_down_the_path_does_no_harm():
    machine = modern({}, also="opencv-python-headless")
    hidden = Package("opencv-python", "4.6", "dist-packages", "pip")
    machine.python = replace(machine.python, packages=(*machine.python.packages, hidden))
    assert judge(machine) == []
