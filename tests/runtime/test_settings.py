"""`using` over `configure` over the environment."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import surefoot as sf
from surefoot.runtime import settings
from surefoot.runtime.settings import Settings
from tests.promises import injection
from tests.runtime.toys import window_sum


@pytest.fixture(autouse=True)
def unconfigured(monkeypatch):
    monkeypatch.setattr(settings, "_configured", {})
    for name in ("DEVICE", "MEMORY", "THREADS"):
        monkeypatch.delenv(f"SUREFOOT_{name}", raising=False)


def test_defaults():
    assert settings.current() == Settings("auto", None, None, False)


def test_environment(monkeypatch):
    for name, text in {"DEVICE": " CUDA:1", "MEMORY": "2 kB", "THREADS": "3"}.items():
        monkeypatch.setenv(f"SUREFOOT_{name}", text)
    assert settings.current() == Settings("cuda:1", 2000, 3)


def test_precedence(monkeypatch):
    monkeypatch.setenv("SUREFOOT_MEMORY", "1")
    sf.configure(memory=2)
    sf.configure(threads=4)
    with sf.using(memory=3), sf.using(device="cpu"):
        assert (settings.current().memory, settings.current().threads) == (3, 4)
        with sf.using(memory="auto"):
            assert settings.current().memory is None
    assert settings.current() == Settings("auto", 2, 4)


@pytest.mark.parametrize("name", ["DEVICE", "MEMORY", "THREADS"])
def test_a_bad_variable_is_named(monkeypatch, name):
    monkeypatch.setenv(f"SUREFOOT_{name}", "lots")
    with pytest.raises(sf.InputError, match=f"SUREFOOT_{name}: {name.lower()} is 'lots'"):
        settings.current()


@pytest.mark.parametrize(
    "option", [{"device": "gpu"}, {"device": "cuda:-1"}, {"memory": 0}, {"threads": 0}, {"threads": 1.5}], ids=str
)
def test_a_bad_option_changes_nothing(option):
    with pytest.raises(sf.InputError, match=f"{next(iter(option))} is "):
        sf.configure(progress=True, **option)
    assert settings.current() == Settings()


def test_using_ends_with_an_error():
    with pytest.raises(ZeroDivisionError), sf.using(memory=5):
        raise ZeroDivisionError
    assert settings.current() == Settings()


def test_using_ends_wherever_ctrl_c_strikes():
    def block(unlucky):
        with injection.ctrl_c(unlucky) as chances, sf.using(memory="1MiB"):
            return chances

    for place in range(block(injection.NEVER).count):
        with pytest.raises(KeyboardInterrupt):
            block(range(place, place + 1))
        assert settings.current() == Settings(), place


def test_using_is_for_one_thread_and_configure_for_all():
    sf.configure(threads=2)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()  # A thread that starts inside the block may inherit it.
        with sf.using(memory=5):
            assert pool.submit(settings.current).result() == Settings(threads=2)


def test_runs_nest():
    with sf.using(device="cpu") as outer:
        window_sum(np.zeros((10, 10), np.float32))
        with sf.using() as inner:
            window_sum(np.zeros((5, 5), np.float32))
    assert (outer, inner) == (settings.Run("cpu", 400, 2), settings.Run("cpu", 100, 1))


@pytest.mark.parametrize("progress", ["no", "", 2, [True]])
def test_progress_is_a_flag_or_a_function(progress):
    with pytest.raises(sf.InputError, match=r"progress is .*: give True, False or a function"):
        sf.configure(progress=progress)
    assert settings.current().progress is False
