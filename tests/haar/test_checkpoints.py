"""Training goes on after an interruption, to the same cascade."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import surefoot as sf
from surefoot.haar.training import stages
from tests.haar.scenes import rings
from tests.haar.test_training import BACKGROUNDS, small, text_of

STORED = Path(__file__).parent / "stored" / "checkpoint_1.json"


def test_resume(device, tmp_path):
    def interrupt(stage, done, total):
        if stage == "stage 3":
            raise KeyboardInterrupt

    with sf.using(progress=interrupt), pytest.raises(KeyboardInterrupt):
        small(checkpoint=tmp_path / "état.json")
    with sf.using(device="cpu"):
        told = []
        resumed = small(checkpoint=tmp_path / "état.json", on_stage=told.append)
        assert [report.resumed for report in told] == [True, True, False]
        assert text_of(resumed, tmp_path) == text_of(small(), tmp_path)


def test_more_stages_or_fewer(tmp_path):
    for count in (1, 3, 2, 3):
        cascade = small(checkpoint=tmp_path / "state", stages=count)
        assert text_of(cascade, tmp_path) == text_of(small(stages=count), tmp_path)
    assert all(report.resumed for report in cascade.training.stages)


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"hit_rate": 0.9}, {"backgrounds": [*BACKGROUNDS[:2], BACKGROUNDS[0]]}]
)
def test_another_job_is_refused_and_loses_nothing(change, tmp_path):
    small(checkpoint=tmp_path / "state", stages=1)
    before = (tmp_path / "state").read_bytes()
    with pytest.raises(sf.InputError, match=f"differs from this run in its {next(iter(change))}: name another"):
        small(checkpoint=tmp_path / "state", **change)
    assert (tmp_path / "state").read_bytes() == before


def test_a_failed_start_does_not_block_the_next(tmp_path):
    with pytest.raises(sf.InputError, match="blank"):
        sf.haar.train(rings(20), backgrounds=[np.zeros((30, 30), np.uint8)], checkpoint=tmp_path / "state")
    assert small(checkpoint=tmp_path / "state").stages


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-9],
        lambda text: "my notes",
        lambda text: "[]",
        lambda text: text.replace('"version": 1', '"version": 2'),
        lambda text: text.replace('"features": [[', '"features": [[9'),
    ],
)
def test_another_file_is_refused_and_kept(damage, tmp_path):
    small(checkpoint=tmp_path / "state", stages=1)
    (tmp_path / "state").write_text(text := damage((tmp_path / "state").read_text()))
    with pytest.raises(sf.InputError, match="cannot resume from"):
        small(checkpoint=tmp_path / "state")
    assert (tmp_path / "state").read_text() == text


def test_a_checkpoint_of_version_1_resumes(tmp_path):
    """Its windows are made by arithmetic, which no library's next release changes."""
    windows = (np.arange(120 * 48).reshape(120, 6, 8) ** 2 % 251).astype(np.uint8)
    shutil.copy(STORED, tmp_path / "state")
    cascade = sf.haar.train(windows[:40], windows[40:], stages=3, checkpoint=tmp_path / "state")
    assert [report.resumed for report in cascade.training.stages] == [True, True, False]
    stored = json.loads(STORED.read_text())
    assert stored["version"] == 1 <= stages.VERSION
    stumps = np.float32([stump for stage in stored["stages"] for stump in stage["stumps"]])
    model = cascade._program.model
    np.testing.assert_array_equal(np.column_stack([model.splits, model.leaves.reshape(-1, 2)])[: len(stumps)], stumps)
