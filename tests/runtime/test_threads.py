import signal
import subprocess
import sys
import threading
from unittest import mock

import pytest

from surefoot.runtime import threads


def test_tasks_run_at_once():
    together = threading.Barrier(4, timeout=60)
    arrivals = []
    threads.each(lambda task: arrivals.append(together.wait()), range(4), 4)
    assert sorted(arrivals) == [0, 1, 2, 3]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_arrives_after_every_worker_has_stopped(error, in_caller):
    caller, together = threading.current_thread(), threading.Barrier(2, timeout=60)
    finished = []

    def work(task):
        together.wait()
        if (threading.current_thread() is caller) == in_caller:
            raise error
        threading.Event().wait(0.02)
        finished.append(task)

    with pytest.raises(error):
        threads.each(work, range(2), 2)
    assert len(finished) == 1


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="this system cannot signal a thread")
def test_ctrl_c_while_the_caller_waits_for_a_worker():
    together, finished = threading.Barrier(2, timeout=60), []

    def work(task):
        together.wait()
        if threading.current_thread() is not threading.main_thread():
            threading.Event().wait(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            threading.Event().wait(0.05)
            finished.append(task)

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threads.each(work, range(2), 2)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert len(finished) == 1


def test_work_is_done_where_no_thread_can_start():
    done = []
    with mock.patch.object(threads.ThreadPoolExecutor, "submit", side_effect=RuntimeError("can't start new thread")):
        threads.each(done.append, range(3), 3)
        threads.aside(lambda: done.append(3))
    assert done == [0, 1, 2, 3]


def test_no_more_workers_start_than_are_wanted_at_once():
    threads.each(int, range(4), 4)
    before = set(threading.enumerate())
    for _ in range(2000):  # The caller does all these tasks before a worker has woken.
        threads.each(int, range(4), 4)
        threads.each(int, range(2), 2)
    threads.aside(int)
    assert set(threading.enumerate()) <= before


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="this system cannot signal a thread")
def test_a_call_that_ctrl_c_left_to_finish_holds_up_no_other():
    released, workers = threading.Event(), []

    def work():
        workers.append(threading.current_thread())
        threading.Event().wait(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        released.wait(60)

    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as interrupt:
            threads.aside(work)
        threads.aside(lambda: workers.append(threading.current_thread()))
    finally:
        released.set()
        signal.signal(signal.SIGUSR1, before)
    workers[0].join(60)
    assert workers[1] is not workers[0]
    assert not workers[0].is_alive()
    assert interrupt.tb  # which a console keeps, and with it the worker's executor


@pytest.mark.parametrize("call", ["each(int, range(2), 2)", "aside(int)"])
def test_python_exits_after_ctrl_c_as_a_worker_starts(call):
    program = f"""
import threading
from surefoot.runtime import threads

def start(thread, start=threading.Thread.start):
    start(thread)
    raise KeyboardInterrupt

threading.Thread.start = start
threads.{call}
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert ended.stderr.endswith("KeyboardInterrupt\n")


def test_work_may_spread_work_of_its_own():
    done = []
    threads.each(lambda outer: threads.each(lambda inner: done.append(3 * outer + inner), range(3), 3), range(3), 3)
    assert sorted(done) == list(range(9))
