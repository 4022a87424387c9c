"""What shows only in a fresh process: the cost of importing, and forks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import surefoot as sf

FORK = """
import multiprocessing, sys, threading, warnings
import numpy as np
import surefoot as sf
from surefoot.runtime import threads
from tests.runtime.toys import window_sum

def work():
    together = threading.Barrier(3, timeout=60)
    threads.each(lambda task: together.wait(), range(3), 3)
    with sf.using(device=sys.argv[1], threads=3) as run, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        total = window_sum(np.ones((99, 9), np.float32)).sum()
    print(run.device, int(total), sum("'spawn'" in str(warning.message) for warning in caught), flush=True)

work()
child = multiprocessing.get_context("fork").Process(target=work)
child.start()
child.join()
sys.exit(child.exitcode)
"""
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")


def printed_by(script, *arguments):
    path = os.pathsep.join(map(str, [Path(sf.__file__).parents[1], Path(__file__).parents[2], *sys.path]))
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_importing_loads_nothing_heavy():
    script = "import sys, surefoot; surefoot.configure(device='cuda'); print(*sys.modules, sep='\\n')"
    assert not {"numpy", "cupy", "numba", "scipy", "pynvml", "psutil", "rich"} & set(printed_by(script))


@needs_fork
def test_cpu_threads_survive_a_fork():
    assert printed_by(FORK, "cpu") == ["cpu 22275 0", "cpu 22275 0"]


@needs_fork
@pytest.mark.cuda
def test_a_forked_worker_warns_and_takes_the_cpu():
    assert printed_by(FORK, "auto") == ["cuda:0 22275 0", "cpu 22275 1"]
