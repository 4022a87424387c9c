"""A result finds its inputs after a move or a copy."""

import shutil

import numpy as np
import pytest

import surefoot as sf
from surefoot.dic.settings.model import Load, Settings
from tests.dic.sequences.runs import run, stack, write_frames


def write_log(folder, load):
    (folder / "log.csv").write_text("n,Load\n" + "".join(f"{number},{load}\n" for number in range(0, 40, 5)))


def load_of(result):
    return sf.dic.stress_strain(sf.dic.load(result)).load[-1]


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "projéct").joinpath("out").mkdir(parents=True)
    write_log(folder, 1)
    with sf.using(device="cpu"):
        run(write_frames(folder / "frames"), folder / "out/a.h5", load=Load(folder / "log.csv", 2, "N", 1, "x", 1))
    return folder


@pytest.mark.parametrize("take", [shutil.copytree, shutil.move])
def test_a_whole_project_uses_its_own_files(project, tmp_path, take):
    take(project, other := tmp_path / "other")
    write_log(other, 2)
    series = sf.dic.load(other / "out/a.h5")
    assert (load_of(other / "out/a.h5"), series.header.source) == (2, str(other / "frames"))
    assert Settings.from_file(other / "out/a.h5.toml") == series.settings
    np.testing.assert_array_equal(series.image_at(7), stack()[7])
    for each in series, series.with_settings(Settings(scale=1)):
        with pytest.raises(sf.InputError, match="one of the inputs"):
            sf.dic.export(each, other / "log.csv")


def test_a_result_alone_finds_what_has_stayed(project, tmp_path):
    (other := tmp_path / "other").joinpath("out").mkdir(parents=True)
    result = (project / "out/a.h5").rename(other / "out/a.h5")
    assert load_of(result) == 1

    write_frames(other / "frames")  # Another test lies there, under the same names.
    sf.io.write_image(other / "frames/img_0.tif", stack(1)[0])
    write_log(other, 2)
    series = sf.dic.load(result)
    assert series.header.source == str(project / "frames")
    with pytest.raises(sf.InputError, match="is not the log that it was tracked with"):
        load_of(result)
    named = series.with_settings(Settings(load=Load(project / "log.csv", 2, "N", 1, "x", 1)))
    assert sf.dic.stress_strain(named).load[-1] == 1

    (other / "log.csv").unlink()
    write_log(project, 3)  # The next test has taken the old place.
    with pytest.raises(sf.InputError, match="no such file"):
        load_of(result)
