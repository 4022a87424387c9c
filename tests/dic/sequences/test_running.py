"""What `track` takes, refuses and reports."""

import threading
import weakref

import numpy as np
import pytest
import tifffile

import surefoot as sf
from surefoot.dic import Status
from surefoot.dic.sequences import workers
from surefoot.dic.sequences.journal import Journal
from surefoot.dic.sequences.running import track
from surefoot.dic.settings.model import Area, Load, Probe, Region, Segment, Settings
from surefoot.io import images
from surefoot.runtime import host
from tests.dic.sequences.runs import COUNT, SHAPE, assert_same, interrupt, names_in, resume, run, stack, write_frames
from tests.io.test_frames import film


@pytest.fixture(autouse=True)
def on_the_cpu():
    with sf.using(device="cpu"):
        yield


def test_arrays_where_the_device_has_them(on_the_cpu, xp, tmp_path):
    frames = xp.asarray(stack()[:3, :40, :48])
    series = run(frames, mask=xp.asarray(np.ones((40, 48), bool)))
    for index, field in enumerate(series):
        assert field.valid[:, :-1].all()
        np.testing.assert_allclose(field.u[field.valid], index, atol=0.05)
    assert_same(run([frames[index] for index in range(3)], tmp_path / "a.h5", mask=series.mask), series)


def test_every_source_gives_the_same_result(tmp_path):
    expected, folder = run(stack()), write_frames(tmp_path / "Prüfung [1]")
    tifffile.imwrite(tmp_path / "a.tif", stack())
    for source in folder, folder / "img_*.tif", tmp_path / "a.tif", film(tmp_path / "a.avi", stack()):
        assert_same(series := run(source), expected)
        np.testing.assert_array_equal(series.image_at(5), stack()[5])
    np.testing.assert_allclose(series.times, np.arange(COUNT) / 25)
    colour = np.stack([stack()] * 3, axis=1)
    assert_same(run(colour, axes="ncyx"), expected)
    assert_same(run(colour.transpose(0, 2, 3, 1)), expected)


def test_options_override_settings_which_override_defaults(tmp_path):
    (path := tmp_path / "test.toml").write_text("radius = 9\nstep = 7\nframe_rate = 2\nscale = 0.5\n")
    series = track(stack()[:2], settings=path, step=6, order=2)
    assert series.settings == Settings(radius=9, step=6, window=5, order=2, frame_rate=2, scale=0.5)
    assert series.times.tolist() == [0, 0.5]
    assert track(stack()[:2], settings=path, times=[3, 7]).times.tolist() == [3, 7]
    assert track(stack()[:2]).settings == Settings(radius=15, step=5, window=5)


def test_the_grid_covers_the_specimen():
    mask = np.ones(SHAPE, np.uint8)
    mask[41:] = mask[28, 32] = 0
    series = run(stack()[:1], region=(2, 20, 50, 60), mask=mask)
    assert series[0].settings["region"] == [8, 20, 48, 40]
    assert series.mask.sum() == 49 * 21 - 1
    assert np.argwhere(series[0].status == Status.MASKED).tolist() == [[2, 6]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"raduis": 9}, "no option 'raduis': try 'radius'"),
        ({"radius": 2}, "radius is 2"),
        ({"radius": 32}, "too few for a subset"),
        ({"step": 50}, "2 × 1 points"),
        ({"settings": {"radius": 9}}, "settings is a dict"),
        ({"times": [0, 1]}, "2 times for 8 frames"),
        ({"region": (100, 100, 200, 200)}, "leave no pixel"),
        ({"mask": np.ones((4, 4), bool)}, "mask has shape"),
        ({"region": Region(mask="absent.png")}, "absent.png"),
        ({"probes": [Probe("p", (30, 70))]}, r"probe 'p' has the point \(30, 70\)"),
        ({"extensometers": [Segment("e", (10, 10), (80, 10))]}, "extensometer 'e'"),
        ({"areas": [Area("a", (90, 0, 99, 9))]}, "area 'a'"),
        ({"load": Load("log.csv", 2, "N", 1, "x", time_column=1, clock_offset=0)}, "frames have no times"),
        ({"axes": "zyx"}, "axes is 'zyx'"),
        ({"overwrite": "no"}, "overwrite is 'no'"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, options, message):
    with pytest.raises(sf.InputError, match=message):
        run(stack(), tmp_path / "a.h5", on_start=pytest.fail, **options)
    assert not names_in(tmp_path)


def test_a_first_frame_without_texture_stops_the_run(tmp_path):
    with pytest.raises(sf.InputError, match=r"most are 'no texture'.*speckled"):
        run(np.zeros_like(stack()), tmp_path / "a.h5", region=Region(polygons=[[(0, 0), (79, 0), (0, 30)]]))
    assert not names_in(tmp_path)


@pytest.mark.parametrize("output", [None, "a.h5"])
def test_bad_frames_are_named_and_marked(tmp_path, output):
    folder = write_frames(tmp_path / "frames")
    (folder / "img_10.tif").write_bytes((folder / "img_10.tif").read_bytes()[:2000])
    sf.io.write_image(folder / "img_35.tif", stack()[7, :60])
    with pytest.warns(UserWarning) as warned:
        series = run(folder, output and tmp_path / output)
    assert list(series.problems) == [2, 7] and warned[0].filename.endswith("runs.py")
    assert "img_10.tif: it is damaged" in series.problems[2]
    assert series.problems[7] == "img_35.tif is 80 × 60 pixels, but the first frame is 80 × 64"
    assert [str(each.message).partition(": ")[2] for each in warned] == list(series.problems.values())
    assert (series.read("status", [2, 7]) == Status.NO_IMAGE).all() and np.isnan(series.read("u", [2, 7])).all()
    np.testing.assert_allclose(series[3].u[:, :-1], 3, atol=0.05)
    assert series.image_at(2) is None

    (folder / "img_0.tif").write_bytes(b"")
    with pytest.raises(sf.InputError, match=r"img_0\.tif: the file is empty"):
        run(folder)


def test_a_result_that_cannot_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(host, "free_bytes", lambda enough=0: 2**26)
    with pytest.raises(sf.OutOfMemoryError, match="give an output file"):
        run(np.broadcast_to(stack()[0], (10_000, *SHAPE)), on_start=pytest.fail)


def test_progress_counts_frames(tmp_path):
    told = []
    with sf.using(progress=lambda *arguments: told.append(arguments)):
        run(stack(), tmp_path / "a.h5")
    assert told == [*(("tracking", done, COUNT) for done in range(COUNT + 1)), ("assembling", COUNT, COUNT)]


def test_ctrl_c_leaves_no_thread_and_arrays_resume(tmp_path):
    for frames, output in (write_frames(tmp_path / "frames"), "a.h5"), (stack(), "b.h5"):
        interrupt(frames, tmp_path / output)
        assert not [thread for thread in threading.enumerate() if thread.name.startswith("surefoot-frames")]
    with pytest.raises(sf.InputError, match="frame 2 has other pixels"):
        run([*stack()[:2], *stack(1)[2:]], tmp_path / "b.h5")
    series, start = resume(stack(), tmp_path / "b.h5")
    assert start >= 4
    assert_same(series, run(stack()))


def test_only_a_few_images_and_frames_are_alive_at_once(tmp_path, monkeypatch):
    files = [write_frames(tmp_path) / "img_0.tif"] * 60
    read, write, seen, alive = images.read_image, Journal.write, [], []

    def read_image(path):
        seen.append(weakref.ref(image := read(path)))
        return image

    def write_frame(journal, index, frame, stamp):
        seen.append(weakref.ref(frame.codes))
        alive.append(len({id(each()) for each in seen} - {id(None)}))
        write(journal, index, frame, stamp)

    monkeypatch.setattr(images, "read_image", read_image)
    monkeypatch.setattr(Journal, "write", write_frame)
    with sf.using(threads=2):
        run(files, tmp_path / "a.h5")
    assert len(alive) == 60 and max(alive) <= 20
    assert workers.thread_count(64, workers.QUEUED_BYTES // 3) == 3


def test_a_frame_rate_must_say_what_it_counts_where_numbers_have_gaps(tmp_path):
    for number, image in zip([7, 8, 11], stack(), strict=False):
        sf.io.write_image(tmp_path / f"img_{number}.tif", image)
    series, files = run(tmp_path), sf.io.open_frames(tmp_path).files
    for timed in lambda: run(tmp_path, frame_rate=2), lambda: series.with_settings(Settings(frame_rate=2)):
        with pytest.raises(sf.InputError, match=r"jump from img_8\.tif to img_11\.tif.*times_follow"):
            timed()
    assert run(tmp_path, frame_rate=2, times_follow="numbers").times.tolist() == [0, 0.5, 2]
    assert run(tmp_path, frame_rate=2, times_follow="order").times.tolist() == [0, 0.5, 1]
    assert run(files[:2], frame_rate=2).times.tolist() == [0, 0.5]
    with pytest.raises(sf.InputError, match=r"fall from img_11\.tif to img_8\.tif"):
        run(files[::-1], frame_rate=2, times_follow="numbers")
