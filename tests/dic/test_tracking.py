"""Points are followed through large strain, jerks and what spoils the view."""

from functools import cache
from unittest import mock

import cv2
import numpy as np
import pytest

import surefoot as sf
from surefoot.dic import Status
from surefoot.dic.sequences.frames import ONE_CAMERA
from surefoot.dic.solver import Solver
from surefoot.dic.synthetic import pattern_at
from surefoot.dic.tracking.attempts import Attempts
from surefoot.runtime import pieces
from surefoot.runtime.entry import open_call
from tests.dic.scenes import affine, errors, rms, rotation
from tests.dic.specimens import Tensile, photograph
from tests.promises import operations
from tests.promises.nested import assert_same_bits

SHAPE, CENTRE, REGION = (130, 170), (85, 65), (45, 35, 125, 95)
COARSE = {"region": REGION, "step": 10}  # few points, for the emulator


def picture(matrix, shift=(0, 0), frame=0, wear=0.0):
    """`wear` blends another pattern in, by that angle."""
    y, x = np.indices(SHAPE, float)
    x, y = np.tensordot(np.linalg.inv(matrix), [x - CENTRE[0] - shift[0], y - CENTRE[1] - shift[1]], 1)
    old, new = (pattern_at(x + CENTRE[0], y + CENTRE[1], 4, seed) - 128 for seed in (0, 1))
    return photograph(128 + np.cos(wear) * old + np.sin(wear) * new, frame, 2)


def stretch(frame):
    return np.diag([1 + 0.01 * frame, 1 - 0.003 * frame])


def stretching(count, wear=0.0):
    return [picture(stretch(frame), frame=frame, wear=wear * frame) for frame in range(count)]


def misses(series, frame):
    return errors(series[frame], affine(stretch(frame), centre=CENTRE))


@cache
def tensile_frames(test):
    return [test.image(frame) for frame in range(test.frames)]


@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("test", [Tensile(length=700, neck=70), Tensile(length=700, neck=45, noise=4, size=4)])
def test_a_tensile_test_to_twice_the_length(where, test, tmp_path):
    rows = (f"{frame},{test.stress(frame) * 20}\n" for frame in range(test.frames))
    (tmp_path / "load.csv").write_text("Count,Force (N)\n" + "".join(rows))
    gauge = sf.dic.Segment("gauge", (51.5, 70), (697, 70))
    with sf.using(device=where):
        series = sf.dic.track(tensile_frames(test), region=test.rectangle)

    kept = (series.read("status") == Status.OK).mean(axis=(1, 2)).min()
    start, end = (x + test.displacement(x, y, 199)[0] for x, y in (gauge.start, gauge.end))
    true_strain = (end - start) / (gauge.end[0] - gauge.start[0]) - 1
    strain = sf.dic.extensometer(series, gauge.start, gauge.end).strain[-1]
    load = sf.dic.Load(tmp_path / "load.csv", "Force", "N", cross_section=20, axis="x", number_column="Count")
    fit = sf.dic.stress_strain(series, load, extensometer=gauge).fit
    error = errors(series[-1], lambda x, y: test.displacement(x, y, 199))
    print(f"{kept:.2%} kept, {strain / true_strain - 1:+.5%}, {fit}, {rms(error):.3f} px, {set(series.references)}")
    assert true_strain > 1
    assert np.nanmax(series[-1].ux) > 2  # in the neck
    assert len(set(series.references)) > 1
    assert kept >= 0.98
    assert strain == pytest.approx(true_strain, rel=0.002)
    assert fit.modulus == pytest.approx(test.MODULUS, rel=0.01)
    assert fit.poisson == pytest.approx(test.POISSON, abs=0.01)


def test_frame_0_is_at_rest_and_the_next_is_what_correlate_gives(device):
    frames = stretching(2)
    first, second = sf.dic.track(frames, step=12)
    pair = sf.dic.correlate(*frames, step=12)
    assert first.valid.all()
    assert not np.any([first.u, first.v, first.ux, first.vy, first.saved_strain.e1])
    np.testing.assert_array_equal(second.status, pair.status)
    np.testing.assert_allclose([second.u, second.v], [pair.u, pair.v], atol=0.001)
    np.testing.assert_array_equal(second.saved_strain.exx, sf.dic.strain(second).exx)


def test_a_plain_backdrop_has_no_texture_from_the_start(device):
    first = sf.dic.track([np.vstack([photograph(np.full((50, 170), 12), 0, 2), picture(np.eye(2))])], step=12)[0]
    assert (first.status[:2] == Status.NO_TEXTURE).all()
    assert first.valid[4:].all()


def test_warps_compose_across_references(device):
    """Paint wears while the specimen turns and shears, until frame 0 no longer matches."""
    matrices = [rotation(6 * frame) @ [[1 + 0.02 * frame, 0.015 * frame], [0, 1]] for frame in range(9)]
    frames = [picture(matrix, (0.37 * at, 0), at, wear=0.07 * at) for at, matrix in enumerate(matrices)]
    series = sf.dic.track(frames, region=(55, 45, 115, 85), step=10)
    last, inner = series[-1], np.s_[1:-1, 1:-1]
    assert sf.dic.correlate(frames[0], frames[-1], region=(55, 45, 115, 85), step=10).valid.mean() < 0.5
    assert len(set(series.references)) > 2
    assert last.valid.all()
    assert rms(errors(last, affine(matrices[-1], (0.37 * 8, 0), CENTRE))[inner]) < 0.3
    gradients = [np.mean(part[inner]) for part in (last.ux, last.uy, last.vx, last.vy)]
    np.testing.assert_allclose(gradients, (matrices[-1] - np.eye(2)).ravel(), atol=0.01)
    assert (last.uncertainty > series[1].uncertainty).all()


def test_the_reference_stays_while_correlation_holds(device):
    series = sf.dic.track(stretching(10), **COARSE)
    assert set(series.references) == {0}
    assert misses(series, 9).max() < 0.1


def test_jerks_and_a_sudden_turn(device):
    shifts = [(0, 0), (14, -9), (-20, 12), (-20, 12), (3, 3)]
    turns = [rotation(degrees) for degrees in (0, 0, 0, 0, 40)]
    series = sf.dic.track([picture(*pose, at) for at, pose in enumerate(zip(turns, shifts, strict=True))], **COARSE)
    for field, turn, shift in zip(series, turns, shifts, strict=True):
        assert errors(field, affine(turn, shift, CENTRE)).max() < 0.1
    assert set(series.references) == {0}


def test_points_that_leave_the_view_return(device):
    shifts = [0, 20, 40, 60, 40, 20, 0]
    series = sf.dic.track([picture(np.eye(2), (shift, 0), at) for at, shift in enumerate(shifts)], **COARSE)
    assert (series[3].status[:, -1] == Status.OUT_OF_IMAGE).all()
    assert series[3].valid[:, 0].all()
    assert np.abs(series[-1].u).max() < 0.1


@pytest.mark.parametrize("hidden", [np.s_[:, :], np.s_[:, 70:100], np.s_[50:80, 70:100]], ids=["dark", "hand", "glare"])
def test_lost_points_are_found_again(device, hidden):
    frames = stretching(9)
    for frame in frames[3:7]:
        frame[hidden] = 0
    series = sf.dic.track(frames, **COARSE)
    assert not series[4].valid[3, 4]
    assert misses(series, 7).max() < 0.15


def test_a_point_that_was_hidden_when_the_reference_moved_on_is_found_again():
    frames = stretching(30, wear=0.015)
    for frame in frames[8:24]:
        frame[50:80, 70:100] = 250
    series = sf.dic.track(frames, region=REGION)
    assert series.references[23] > 8
    assert series[23].valid.mean() < 0.8
    assert series[24].valid.all()
    assert series[-1].valid.all()
    assert rms(misses(series, 29)) < 0.3


def test_a_specimen_that_jumps_and_stops():
    """Its last two frames foretell that it leaves the view."""
    shifts, rest = [0, 0, 170, 170, 170], picture(np.eye(2))[:, :110]
    frames = [photograph(np.pad(rest, ((0, 0), (at, 200 - at)), constant_values=12), 0, 2) for at in shifts]
    series = sf.dic.track(frames, region=(10, 20, 100, 110), step=10)
    assert np.abs(series[-1].u - 170).max() < 0.1


def test_a_glint_moves_only_its_own_points_to_another_reference():
    y, x = np.indices(SHAPE)
    clean = [picture(np.eye(2), (0.03 * at, 0), at) for at in range(40)]
    glints = (90 * np.exp(-((x - 45 - 15 * np.sin(at / 5)) ** 2 + (y - 65) ** 2) / 72) for at in range(40))
    series = sf.dic.track([photograph(sum(pair), 0, 0) for pair in zip(clean, glints, strict=True)])
    expected = sf.dic.track(clean)[-1]
    far = (series.x > 100) & expected.valid
    assert len(set(series.references)) > 5
    np.testing.assert_allclose(series[-1].u[far], expected.u[far], atol=0.001)
    np.testing.assert_allclose(series[-1].uncertainty[far], expected.uncertainty[far], rtol=0.01)


def test_blurred_frames_leave_no_trace():
    frames = stretching(12)
    frames[4:7] = [cv2.GaussianBlur(frame, (0, 0), 1.4) for frame in frames[4:7]]
    series = sf.dic.track(frames, region=REGION)
    assert series.references[6] == 4
    assert series.references[-1] == 0
    assert rms(misses(series, 11)) < 0.02


def test_the_backdrop_stays_out_of_later_references():
    """It stands still, with more contrast than the specimen, which narrows and wears."""
    frames, (y, x) = stretching(30, wear=0.012), np.indices(SHAPE, float)
    backdrop = photograph(pattern_at(x, y, 4, 7), 0, 0)
    for at, frame in enumerate(frames):
        np.copyto(frame, backdrop, where=np.abs(y - CENTRE[1]) > 33 * stretch(at)[1, 1])
    series = sf.dic.track(frames, region=REGION)
    assert len(set(series.references)) > 2
    assert series[-1].valid.all()
    assert rms(misses(series, 29)[[0, -1]]) < 0.4


@cache
def eventful():
    """A jerk, a blank frame, glare and wear: every path of the tracker."""
    frames = [picture(stretch(at), (9 * (at > 1), 0), at, wear=0.06 * at) for at in range(10)]
    frames[3][:] = 0
    for frame in frames[5:8]:
        frame[55:75, 85:105] = 250
    return frames


def assert_same_series(found, expected):
    assert found.references == expected.references
    for name in ONE_CAMERA.quantities:
        np.testing.assert_array_equal(found.read(name), expected.read(name))


@cache
def blemished():
    """A wandering glint, which moves a few points on at a time, and a part that is long hidden."""
    (y, x), frames = np.indices(SHAPE), []
    for at, frame in enumerate(stretching(24)):
        frames.append(photograph(frame + 90 * np.exp(-((x - 45 - 2 * at) ** 2 + (y - 65) ** 2) / 72), 0, 0))
        frames[-1][:, 115:] *= not 4 < at < 17
    return frames


@pytest.mark.parametrize("scene", [eventful, blemished])
def test_a_run_resumes_from_every_frame(tmp_path, scene):
    expected = sf.dic.track(scene(), **COARSE)
    assert len(set(expected.references)) > 3
    for stop in range(1, len(expected)):

        def interrupt(stage, done, total, stop=stop):
            if done >= stop:
                raise KeyboardInterrupt

        with sf.using(progress=interrupt, threads=1), pytest.raises(KeyboardInterrupt):
            sf.dic.track(scene(), tmp_path / f"{stop}.h5", **COARSE)
        finished = []
        assert_same_series(sf.dic.track(scene(), tmp_path / f"{stop}.h5", on_start=finished.append, **COARSE), expected)
        assert finished[0] >= stop


@pytest.mark.parametrize("cached", [300, 600])
def test_what_an_earlier_call_left_cached_takes_none_of_the_budget(gpu, cached):
    expected = operations.track(*(arrays := operations.a_test()))
    with sf.using(memory="900KiB"):
        with open_call() as call:
            call.trim()
            call.empty((1024 * cached,), np.uint8)
        assert_same_bits(operations.track(*arrays), expected)


def test_frames_that_are_views_on_a_gpu_leave_nothing_behind(gpu, tmp_path):
    peaks, frames = [], gpu.asarray(np.array([picture(np.eye(2))] * 9))[:, 30:80, 40:100]
    for count in (3, 9):
        with sf.using() as run:
            sf.dic.track(frames[:count], tmp_path / f"{count}.h5", step=10)
        peaks.append(run.peak_bytes)
    assert peaks[0] == peaks[1]


@pytest.mark.parametrize("scene", [eventful, blemished])
def test_references_that_share_a_pass_give_the_same_bits(gpu, scene):
    attempt, lengths = Attempts._attempt, []

    def after_a_shortage(attempts, links, *others):
        lengths.append(len(links))
        attempts.call.drop_kept()
        return attempt(attempts, links, *others)

    expected = sf.dic.track(scene(), **COARSE)
    for owner, name, value in (
        (Solver, "expect", lambda *arguments: None),
        (pieces, "LARGEST_PIECE", 30_000),
        (Attempts, "_attempt", after_a_shortage),
    ):
        with mock.patch.object(owner, name, value):
            assert_same_series(sf.dic.track(scene(), **COARSE), expected)
    assert max(lengths) > 2


@pytest.mark.parametrize("memory", ["1140KiB", "1220KiB"])
def test_more_references_need_no_larger_piece_on_the_cpu(memory):
    frames = [picture(np.eye(2), frame=at, wear=0.06 * at)[:, :130] for at in range(9)]
    with sf.using(device="cpu", threads=1):
        expected = sf.dic.track(frames, radius=58, step=3)
        with sf.using(memory=memory):
            assert_same_series(sf.dic.track(frames, radius=58, step=3), expected)
    assert len(set(expected.references)) > 2


def test_a_gpu_agrees_with_the_cpu(gpu):
    found = sf.dic.track(eventful(), **COARSE)
    with sf.using(device="cpu"):
        expected = sf.dic.track(eventful(), **COARSE)
    assert found.references == expected.references
    np.testing.assert_array_equal(found.read("status"), expected.read("status"))
    np.testing.assert_allclose(found.read("u"), expected.read("u"), atol=0.01)
    np.testing.assert_allclose(found.read("exx"), expected.read("exx"), atol=0.001)
