"""Containers' limits, on made-up control groups."""

import os
from functools import cache
from types import SimpleNamespace

import psutil
import pytest

from surefoot.runtime import host

FREE, CORES = 10_000, 64


@pytest.fixture
def container(monkeypatch, tmp_path):
    def enter(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(host, "CGROUP", tmp_path)
    monkeypatch.setattr(host, "MEMBERSHIP", tmp_path / "membership")
    for name in ("_control_groups", "_core_quotas"):
        monkeypatch.setattr(host, name, cache(getattr(host, name).__wrapped__))
    monkeypatch.setattr(host, "_free_bytes", host._free_bytes.__wrapped__)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=FREE))
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(CORES), raising=False)
    return enter


def test_no_control_groups(container):
    assert (host.free_bytes(), host.cores()) == (FREE, CORES)


def test_no_limits(container):
    container("0::/\n", {"memory.max": "max\n", "cpu.max": "max 100000\n"})
    assert (host.free_bytes(), host.cores()) == (FREE, CORES)


def test_cached_files_count_as_free(container):
    usage = "anon 300\nfile 600\nshmem 50\n"
    container("0::/\n", {"memory.max": "1000\n", "memory.stat": usage, "cpu.max": "150000 100000\n"})
    assert (host.free_bytes(), host.cores()) == (650, 2)


def test_the_tightest_of_nested_groups_holds(container):
    limits = {"job/memory.max": "500", "job/step/memory.max": "900", "job/step/cpu.max": "300000 100000"}
    container("0::/job/step\n", {**limits, "other/memory.max": "1"})
    assert (host.free_bytes(), host.cores()) == (500, 3)


def test_first_version_of_control_groups(container):
    memory = {"memory/memory.limit_in_bytes": "1000", "memory/memory.stat": "total_rss 400\ntotal_cache 500\n"}
    cpu = {"cpu,cpuacct/cpu.cfs_quota_us": "400000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}
    container("4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n", memory | cpu)
    assert (host.free_bytes(), host.cores()) == (600, 4)


def test_usage_over_the_limit_leaves_nothing(container):
    container("0::/\n", {"memory.max": "1000", "memory.stat": "anon 1200"})
    assert host.free_bytes() == 0


def test_too_little_is_read_again_before_anything_is_refused(monkeypatch):
    readings = iter([100, 5000])
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=next(readings)))
    monkeypatch.setattr(host, "moment", lambda: -1)
    assert [host.free_bytes(50), host.free_bytes(100), host.free_bytes(1000)] == [100, 100, 5000]
