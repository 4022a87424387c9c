"""Runs that go to a file: stopped, resumed, refused, and out of room."""

import errno
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import surefoot as sf
from surefoot.dic.sequences.assembly import Assembly
from surefoot.dic.sequences.journal import Journal
from surefoot.dic.settings.model import Load, Probe, Region, Settings
from tests.dic.sequences.runs import COUNT, SHAPE, assert_same, interrupt, names_in, resume, run, stack, write_frames

ROOT = Path(__file__).parents[3]
FINISHED = ["a.h5", "a.h5.toml"]


@pytest.fixture(autouse=True)
def on_the_cpu():
    with sf.using(device="cpu"):
        yield


@pytest.fixture
def frames(tmp_path):
    return write_frames(tmp_path / "frames")


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "a.h5"


@pytest.fixture
def expected(frames, tmp_path):
    (tmp_path / "whole").mkdir()
    run(frames, tmp_path / "whole/a.h5")
    return (tmp_path / "whole/a.h5").read_bytes()


def folder_of(output):
    return output.with_name("a.h5.unfinished")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def python(script, *arguments, before=()):
    command = [*before, sys.executable, "-c", f"from tests.dic.sequences.runs import *\n{script}", *map(str, arguments)]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | {"SUREFOOT_DEVICE": "cpu"}, capture_output=True, text=True
    )


def test_a_run_stopped_before_any_change_on_disk_ends_with_the_same_bytes(frames, output, expected, monkeypatch):
    """A copy of the folder is what a kill at that moment leaves."""
    moments, lock = [], threading.Lock()

    def watched(action):
        def act(path, *arguments, **options):
            with lock:
                if Path(path).is_relative_to(output.parent):
                    moments.append(shutil.copytree(output.parent, output.parent.with_name(f"moment{len(moments)}")))
                return action(path, *arguments, **options)

        return act

    with monkeypatch.context() as patch:
        for name in "replace", "unlink", "rmdir":
            patch.setattr(os, name, watched(getattr(os, name)))
        run(frames, output)
    starts = set()
    for moment in moments:
        starts.add(resume(frames, moment / "a.h5")[1])
        assert names_in(moment) == FINISHED
        assert (moment / "a.h5").read_bytes() == expected
    assert len(moments) > 2 * COUNT and {0, COUNT} < starts


def test_a_killed_process_resumes(frames, output, expected):
    script = """
import sys, psutil

def kill(stage, done, total):
    if [stage, str(done)] == sys.argv[3:]:
        psutil.Process().kill()

with sf.using(progress=kill):
    run(*sys.argv[1:3])
"""
    for moment in ("tracking", 3), ("assembling", COUNT - 1):
        assert python(script, frames, output, *moment).returncode not in (0, 1)
        assert names_in(output.parent) == ["a.h5.unfinished"]
    assert resume(frames, output)[1] == COUNT
    assert (output.read_bytes(), names_in(output.parent)) == (expected, FINISHED)


@pytest.mark.parametrize(
    ("name", "spoil", "start"),
    [
        ("000002.surefoot-frame", lambda data, folder: data[:-900], 2),
        ("000002.surefoot-frame", lambda data, folder: data[:99] + bytes([data[99] ^ 1]) + data[100:], 2),
        ("000003.surefoot-frame", lambda data, folder: (folder / "000002.surefoot-frame").read_bytes(), 3),
        ("000000.surefoot-frame", lambda data, folder: b"", 0),
        ("surefoot-run.json", lambda data, folder: data[:50], COUNT),
        ("surefoot-run.json", lambda data, folder: data.replace(b"radius = 8", b"radius = 9"), COUNT),
    ],
)
def test_what_is_damaged_is_done_again(frames, output, expected, name, spoil, start):
    interrupt(frames, output, "assembling")
    path = folder_of(output) / name
    path.write_bytes(spoil(path.read_bytes(), path.parent))
    assert resume(frames, output)[1] == start
    assert (output.read_bytes(), names_in(output.parent)) == (expected, FINISHED)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": 9, "order": 2}, "radius was 8, and now is 9; order was 1, and now is 2"),
        ({"scale": 0.1}, "scale was left out, and now is 0.1"),
        ({"probes": [Probe("p", (30, 31))]}, r"probes\[0\].at\[1\] was 30.0, and now is 31.0"),
        ({"mask": np.eye(*SHAPE) == 0}, "mask covers other pixels"),
    ],
)
def test_other_settings_are_refused(frames, output, options, message):
    same = {"probes": [Probe("p", (30, 30))]}
    interrupt(frames, output, **same)
    before = contents(output.parent)
    with pytest.raises(sf.InputError, match=f"{message}.*overwrite=True"):
        run(frames, output, **(same | options))
    assert contents(output.parent) == before
    series, start = resume(frames, output, overwrite=True, **options)
    assert start == 0
    assert_same(series, run(frames, **options))


def rewrite(path):
    """With its size and its time."""
    before = path.stat()
    sf.io.write_image(path, stack(1)[0])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frames: rewrite(frames / "img_0.tif"), "img_0.tif has other pixels"),
        (lambda frames: rewrite(frames / "img_10.tif"), "img_10.tif has other pixels"),
        (lambda frames: (frames / "img_10.tif").write_text("x"), "cannot read .*img_10.tif"),
        (lambda frames: (frames / "img_35.tif").unlink(), "were 8 frames, and now there are 7"),
        (lambda frames: (frames / "img_30.tif").rename(frames / "img_31.tif"), "was img_30.tif, and now is img_31.tif"),
    ],
)
def test_other_frames_are_refused(frames, output, change, message):
    interrupt(frames, output)
    change(frames)
    with pytest.raises(sf.InputError, match=f"cannot resume.*{message}"):
        run(frames, output)


def test_a_copy_of_the_whole_test_resumes(frames, output, tmp_path):
    def options(folder):
        return {"region": Region(mask=folder / "mask.png"), "load": Load(folder / "log.csv", 2, "N", 1, "x", 1)}

    sf.io.write_image(output.parent / "mask.png", np.eye(*SHAPE) == 0)
    interrupt(frames, output, **options(output.parent))
    copied, moved = shutil.copytree(frames, tmp_path / "copy"), output.parent.rename(tmp_path / "moved")
    series, start = resume(copied, moved / "a.h5", **options(moved))
    assert start >= 4
    assert_same(series, run(frames, **options(moved)))


def test_untouched_frames_are_not_read_again(frames, output, monkeypatch):
    interrupt(frames, output, "assembling")
    read, seen = sf.io.read_image, []
    monkeypatch.setattr("surefoot.io.images.read_image", lambda path: seen.append(path.name) or read(path))
    run(frames, output)
    assert seen == ["img_0.tif"]


@pytest.mark.filterwarnings("ignore:frame 2 is marked")
def test_a_frame_without_an_image_stays_marked_until_it_is_restored(frames, output, expected):
    (frames / "img_10.tif").write_text("x")
    interrupt(frames, output, after=2)
    interrupt(frames, output, after=5)
    other = shutil.copytree(output.parent, output.parent.with_name("other"))
    assert_same(run(frames, other / "a.h5"), run(frames))
    write_frames(frames)
    assert resume(frames, output)[1] == 2
    assert output.read_bytes() == expected


def test_a_finished_result_is_replaced_only_when_asked_and_only_by_a_whole_one(frames, output):
    first, before = run(frames, output), contents(output.parent)
    with pytest.raises(sf.InputError, match="exists: pass overwrite=True"):
        run(frames, output)
    interrupt(frames, output, radius=9, overwrite=True)
    assert contents(output.parent).items() > before.items()
    assert_same(first, run(frames))
    series, start = resume(frames, output, radius=9)
    assert start >= 4 and series.settings == Settings.from_file(f"{output}.toml")
    with pytest.raises(sf.InputError, match="replaced since it was loaded"):
        first[0]


def test_a_file_that_appeared_meanwhile_is_not_replaced(frames, output):
    interrupt(frames, output)
    output.write_text("mine")
    with pytest.raises(sf.InputError, match="exists"):
        run(frames, output)
    assert output.read_text() == "mine"


def test_a_new_start_that_fails_at_once_loses_nothing(frames, output):
    interrupt(frames, output)
    with pytest.raises(sf.InputError, match="no point"):
        run(np.zeros_like(stack()), output, overwrite=True)
    assert resume(frames, output)[1] >= 4


def test_inputs_and_strangers_files_are_left_alone(output):
    frames = write_frames(folder_of(output))
    (frames / "notes.tmp").write_text("mine")
    before = contents(frames)
    run(frames, output)
    assert contents(frames) == before
    shutil.copy(frames / "img_5.tif", output)
    with pytest.raises(sf.InputError, match="one of the inputs"):
        run([frames / "img_0.tif", output], output, overwrite=True)


def test_the_output_may_lie_among_the_frames(frames):
    interrupt(frames, frames / "a.h5")
    assert len(run(frames, frames / "a.h5")) == len(run(frames / "*")) == COUNT


def test_a_second_run_at_once_is_refused(frames, output, expected):
    def intrude(stage, done, total):
        with sf.using(progress=False), pytest.raises(sf.Error, match="another run is writing"):
            run(frames, output, radius=9, overwrite=True)

    with sf.using(progress=intrude):
        run(frames, output)
    assert output.read_bytes() == expected


def test_the_record_repeats_the_run_and_edits_to_it_are_kept(frames, output):
    record, first = Path(f"{output}.toml"), run(frames, output, region=(10, 10, 60, 50), scale=0.1)
    assert Settings.from_file(record) == first.settings
    assert run(frames, output, settings=record, radius=9, overwrite=True).settings == Settings.from_file(record)
    record.write_text(edited := record.read_text() + "# specimen 3\n")
    with pytest.warns(UserWarning, match="was edited, so it is kept"):
        run(frames, output, settings=record, overwrite=True)
    assert record.read_text() == edited


def test_a_disk_that_is_too_small_is_refused_at_once(frames, output, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(total=2**30, free=1024))
    with pytest.raises(sf.Error, match=r"has 1\.0 KiB free, and the run needs 4\d\d\.\d KiB more"):
        run(frames, output, on_start=pytest.fail)
    assert not names_in(output.parent)


@pytest.mark.parametrize("when", ["amid the frames", "at the end"])
def test_a_full_disk_loses_no_finished_frame(frames, output, expected, monkeypatch, when):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    def write(journal, index, *arguments, real=Journal.write):
        (full if index >= 5 else real)(journal, index, *arguments)

    interrupt(frames, output, after=1)
    with monkeypatch.context() as patch, pytest.raises(sf.Error, match=r"disk is full.*needs .* more.*resume"):
        patch.setattr(*((Assembly, "finish", full) if when == "at the end" else (Journal, "write", write)))
        run(frames, output)
    assert resume(frames, output)[1] == (COUNT if when == "at the end" else 5)
    assert output.read_bytes() == expected


def test_a_real_disk_that_fills_up(frames, output, tmp_path, expected):
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m none "$0" && exec "$@"']
    if not shutil.which("unshare") or subprocess.run([*mounted, output.parent, "true"], capture_output=True).returncode:
        pytest.skip("a small disk needs Linux's mount namespaces")
    script = """
import contextlib, pathlib, sys
frames, output, whole = map(pathlib.Path, sys.argv[1:])
ballast, folder = output.with_name("ballast"), output.with_name("a.h5.unfinished")

def fill(stage, done, total):
    if (stage, done) == moment:
        with contextlib.suppress(OSError):
            ballast.write_bytes(bytes(2**20))

for moment in ("tracking", 0), ("tracking", 3), ("assembling", COUNT):
    with sf.using(progress=fill, threads=1), pytest.raises(sf.Error, match="disk is full.*needs .* more"):
        run(frames, output)
    kept = names_in(folder) if moment[1] else []
    assert len(kept) >= moment[1] and all(name.endswith(("-frame", "run.json")) for name in kept), kept
    ballast.unlink()
assert resume(frames, output)[1] == COUNT
assert output.read_bytes() == whole.read_bytes() and names_in(output.parent) == ["a.h5", "a.h5.toml"]
"""
    done = python(script, frames, output, tmp_path / "whole/a.h5", before=[*mounted, output.parent])
    assert (done.returncode, done.stderr) == (0, "")
