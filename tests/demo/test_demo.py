"""The demo as a user types it: once at its real size, and otherwise with small scenes."""

import re
import runpy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import surefoot as sf
from surefoot import cli, demo
from surefoot.demo import dic, filters, haar, jpeg, page, voxels
from surefoot.demo.trials import Section
from surefoot.runtime import settings
from tests.demo.sizes import small

EXAMPLE = Path(__file__).parents[2] / "examples/five_jobs.py"


def type_in(*words):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        patch.setattr("warnings.formatwarning", None)  # restored afterwards, since main sets it
        patch.setattr(sys, "argv", ["surefoot", "demo", *map(str, words)])
        cli.main()
    return ended.value.code


def failures(section):
    return [check for check in section.checks if not check.passed]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(parent := tmp_path_factory.mktemp("demo"))
        assert type_in() == 0
    return parent / "surefoot-demo"


@pytest.fixture
def quick(monkeypatch):
    """Small scenes, and no fresh process: the emulator exists only in this one."""
    monkeypatch.setattr(voxels, "_check_start", lambda section, device: None)
    with small():
        yield


def test_the_plate_and_its_files(folder):
    field = sf.dic.load(folder / "result.h5")
    rim = np.argmin(np.hypot(field.x - dic.CENTRE[0], field.y - dic.CENTRE[1] - dic.HOLE_RADIUS - 10))
    assert field.saved_strain.exx.flat[rim] == pytest.approx(2.4 * dic.FAR_STRAIN, rel=0.1)  # Kirsch's, at 1.1 radii
    for name in ("reference", "deformed", "mask", "strain"):
        assert sf.io.read_image(folder / f"{name}.png").std() > 10


def test_the_page_stands_alone_and_fits_a_phone(folder, tmp_path):
    from tests.dic.browser import Browser  # The other tests run without Selenium.

    (alone := tmp_path / "alone.html").write_bytes((folder / "index.html").read_bytes())
    browser = Browser()
    try:
        phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": True}
        browser.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        browser.driver.get(alone.as_uri())
        assert browser.run("return document.documentElement.scrollWidth") == phone["width"]
        assert browser.run("return [...document.images].every((image) => image.naturalWidth > 0)")
        assert browser.run("return document.querySelectorAll('section:has(img):has(.passed):has(td)').length") == 5
        assert set(browser.requests()) == {alone.as_uri()}
    finally:
        browser.driver.quit()


def test_the_picture_for_the_readme(folder, tmp_path):
    runpy.run_path(str(EXAMPLE))["main"](folder, path := tmp_path / "five.jpg")
    assert sf.io.read_image(path).std() > 10
    assert path.stat().st_size < 150_000


def test_full(tmp_path, capsys):
    with small():
        assert type_in("--full", "-o", tmp_path, "--device", "cpu") == 0
    *lines, last = capsys.readouterr().out.splitlines()[1:]
    for job, line in zip(demo.JOBS, lines, strict=True):
        assert re.fullmatch(rf"{job.TITLE} +passed +peak .*, pieces \d+; limited: peak .*, pieces \d+", line)
    assert last.endswith(str(tmp_path / "full.html"))
    text = (tmp_path / "full.html").read_text("utf-8")
    assert text.count("The same bits unlimited and in 256.0 MiB") == 5
    assert "The host memory of a fresh process" in text


@pytest.mark.parametrize("job", demo.JOBS, ids=lambda job: job.TITLE)
def test_a_full_case_on_a_gpu(job, gpu, quick, tmp_path):
    section = job.at_full_size(tmp_path)
    assert not failures(section)
    assert {timing.run.device for timing in section.timings} == {"cuda:0"}


def test_the_users_budget_is_that_of_the_limited_run(device, quick, tmp_path, monkeypatch):
    monkeypatch.setattr(filters, "FULL_SIDE", 1001)
    with sf.using(memory="512KiB"):
        section = filters.at_full_size(tmp_path)
    unlimited, limited = (timing.run for timing in section.timings)
    assert not failures(section)
    assert limited.peak_bytes <= 2**19 < unlimited.peak_bytes


def test_one_bit_between_the_budgets_fails():
    section = Section("")
    section.time_at_both_budgets("", lambda: 0.0 if settings.current().memory else -0.0, lambda x: [np.array([x])])
    assert [check.claim for check in failures(section)] == ["The same bits unlimited and in 256.0 MiB"]


@pytest.mark.parametrize(
    ("job", "words", "package", "function", "spoil"),
    [
        (dic, [], sf.dic, "correlate", lambda field: replace(field, u=field.u + 0.1)),
        (dic, ["--full"], sf.dic, "correlate", lambda field: replace(field, status=field.status | 1)),
        (filters, [], sf.filters, "median", lambda image: image ^ 1),
        (filters, ["--full"], sf.filters, "box", lambda image: image[::-1]),
        (jpeg, [], sf.jpeg, "decode", lambda image: image[..., ::-1]),
        (jpeg, ["--full"], sf.jpeg, "encode", lambda data: data[:100]),
        (voxels, [], sf.voxels, "render", lambda both: (both[0], both[1] + 1)),
        (voxels, ["--full"], sf.voxels, "from_points", lambda grid: sf.voxels.add_points(grid, [(0, 0, 0)])),
        (haar, [], sf.haar.Cascade, "detect", lambda boxes: boxes[1:]),
        (haar, ["--full"], sf.haar, "find_features", lambda found: found[found["kind"] != 1]),
    ],
)
def test_a_wrong_result_fails(job, words, package, function, spoil, quick, tmp_path, monkeypatch, capsys):
    right = getattr(package, function)
    monkeypatch.setattr(package, function, lambda *given, **options: spoil(right(*given, **options)))
    monkeypatch.setattr(demo, "JOBS", [job])
    assert type_in("-o", tmp_path, "--device", "cpu", *words) == 1
    assert re.search(rf"{job.TITLE} +FAILED .*\n  \w", capsys.readouterr().out)
    assert 'class="failed">FAILED' in next(tmp_path.glob("*.html")).read_text("utf-8")


def test_a_fresh_process_that_fails_says_why():
    voxels._check_start(section := Section(""), "abacus")
    assert "device is 'abacus'" in failures(section)[0].found


def test_text_is_escaped(tmp_path):
    section = Section(text := '<i>"&')
    section.check(text, text, True)
    section.time(text, int)
    section.draw(tmp_path / "a.png", np.zeros((2, 2), np.uint8), text)
    page.write(tmp_path / "a.html", {text: section}, full=False)
    written = (tmp_path / "a.html").read_text("utf-8")
    assert "<i>" not in written
    assert "&lt;i&gt;&quot;&amp;" in written
