"""`surefoot haar`, as a user types it. The public functions, which other tests judge, give the expected results."""

import csv
import gzip
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import surefoot as sf
from surefoot import cli
from surefoot.cli import haar
from surefoot.haar.commands import features, marking
from tests.cli.test_filter import contents
from tests.cli.test_jpeg import listing, put
from tests.haar.test_xml import STORED
from tests.io.test_images import same
from tests.io.test_training_sets import idx_bytes, smooth, vec_bytes

SCENE = smooth(1, 48, 64)[0]
SMALL = (smooth(6, 10, 12) > 128).astype(np.uint8) * 255


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command beside a cascade and a folder with one image. Returns its exit code or message, and its text."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", None)  # restored afterwards, since main sets it
    monkeypatch.setenv("SUREFOOT_DEVICE", "cpu")
    shutil.copy(STORED, "c.xml")
    put("in/é.png", image=SCENE)

    def command(line):
        monkeypatch.setattr(sys, "argv", ["surefoot", "haar", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        printed = capsys.readouterr()
        return ended.value.code, printed.err, printed.out

    return command


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def found(path="b.json"):
    """Each image's boxes, or its error."""
    return {
        (Path(each["file"]).as_posix(), each["frame"]): each.get("error")
        or [[box[key] for key in ("x", "y", "width", "height")] for box in each["boxes"]]
        for each in json.loads(Path(path).read_text("utf-8"))["images"]
    }


def expected(image=SCENE, **options):
    boxes = sf.haar.Cascade.load(STORED).detect(image, **options).tolist()
    assert boxes
    return boxes


@pytest.mark.parametrize("command", ["features", "train", "detect"])
def test_help_loads_nothing_heavy(command):
    words = [sys.executable, "-X", "importtime", "-m", "surefoot", "haar", command, "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "--overwrite" in done.stdout
    assert not {"numpy", "rich", "cupy"} & set(done.stderr.split())


def test_detect_in_one_image(run):
    line = "detect c.xml in/é.png --scale-factor 1.3 --min-neighbors 1 --min-size 14x11 --max-size 30"
    options = {"scale_factor": 1.3, "min_neighbors": 1, "min_size": (14, 11), "max_size": 30}
    boxes, scores = sf.haar.Cascade.load(STORED).detect(SCENE, scores=True, **options)
    assert run(f"{line} -o b.json")[:2] == run(f"{line} -o b.CSV --no-picture")[:2] == (0, "")
    assert found() == {("in/é.png", 0): expected(**options)}
    assert [[int(row[key]) for key in ("x", "y", "width", "height")] for row in rows("b.CSV")] == boxes.tolist()
    assert [float(row["score"]) for row in rows("b.CSV")] == scores.tolist()
    same(sf.io.read_image("b.json.png"), marking.marked(SCENE, boxes))
    assert not Path("b.CSV.png").exists()


def test_a_mark_lies_on_the_outermost_pixels_of_its_box():
    picture = marking.marked(np.full((20, 30), 9, np.uint8), np.array([[0, 3, 10, 17]]))
    outline = np.zeros((20, 30), bool)
    outline[3:, :10], outline[4:19, 1:9] = True, False
    same((picture == (0, 255, 0)).all(axis=2), outline)
    assert (picture[4:19, 1:9] == 9).all()


def test_detect_in_every_kind_of_image(run):
    put("in/10.TIF", "in/sub/deep.png", image=SCENE.astype(np.uint16) * 16)
    put("in/2.bmp", image=np.dstack([SCENE] * 3))
    put("in/alpha.png", image=np.dstack([SCENE] * 3 + [SCENE.T.reshape(SCENE.shape)]))
    Image.fromarray(SCENE).convert("P").save("in/palette.png")
    tags = Image.Exif()
    tags[274] = 6
    Image.fromarray(np.rot90(SCENE)).save("in/turned.png", exif=tags)
    Path("in/notes.txt").write_text("mine")
    code, errors, _ = run("detect c.xml in -o b.json")
    assert "2 of 7 images failed" in code
    assert errors.count("--value-range 0 4095") == 2
    code, _, printed = run("detect c.xml in -o b.json --overwrite --value-range 0 4080 --picture in/marked")
    names = ["2.bmp", "10.TIF", "alpha.png", "palette.png", "sub/deep.png", "turned.png", "é.png"]
    assert (code, list(found().items())) == (0, [((f"in/{name}", 0), expected()) for name in names])
    assert "1 file of other kinds: .txt" in printed
    assert listing("in/marked") == {Path(name).with_suffix(".png").as_posix() for name in names}
    same(sf.io.read_image("in/marked/turned.png"), marking.marked(SCENE, np.array(expected())))
    assert "never read" in run("detect c.xml in -o b.json --overwrite --value-range 0 4080 --picture in/marked")[2]
    assert len(found()) == len(names)


def test_detect_in_stacks_and_lists(run):
    frames = np.stack([SCENE, SCENE[::-1]])
    tifffile.imwrite("s.tif", frames)
    Path("s-idx3").write_bytes(idx_bytes(frames))
    Path("in/info.txt").write_text("é.png 1 0 0 5 5\né.png 0\n", "utf-8")
    assert run("detect c.xml s.tif s-idx3 in/info.txt -o b.json --picture out")[:2] == (0, "")
    stacks = {(name, at): expected(frames[at]) for name in ("s.tif", "s-idx3") for at in (0, 1)}
    assert found() == stacks | {("in/é.png", 0): expected()}
    assert listing() == {"s/0.png", "s/1.png", "s-idx3/0.png", "s-idx3/1.png", "é.png"}


def test_a_stacks_frames_are_read_like_single_images(run):
    tifffile.imwrite("turned.tif", np.stack([np.rot90(SCENE)] * 2), extratags=[(274, "H", 1, 6, False)])
    tifffile.imwrite("four.tif", np.stack([SCENE // 16] * 2), bitspersample=4)
    assert run("detect c.xml turned.tif four.tif -o b.json")[:2] == (0, "")
    assert list(found().values()) == [expected()] * 2 + [expected(SCENE // 16 * 17)] * 2


def test_an_image_that_is_one_window_needs_no_neighbours(run):
    cascade = sf.haar.Cascade.load(STORED)
    Path("w.idx").write_bytes(idx_bytes(windows := smooth(300, *cascade.window[::-1])))
    assert run("detect c.xml w.idx -o b.json")[0] == 0
    assert [len(boxes) for boxes in found().values()] == cascade.classify(windows).tolist()
    assert cascade.classify(windows).any()


def test_a_range_within_8_bits_stretches_a_faint_file(run):
    put("faint.png", image=SCENE // 16 + 100)
    assert run("detect c.xml faint.png -o b.json --value-range 100 115")[:2] == (0, "")
    assert found()["faint.png", 0] == expected(SCENE // 16 * 17)
    assert run("detect c.xml in -o b.json --overwrite --value-range 0 1")[0] == 0
    assert found()["in/é.png", 0] == expected()


def test_pgm_files_and_a_list_across_folders(run):
    for person in ("s1", "s2"):
        Path("faces", person).mkdir(parents=True)
        Path("faces", person, "1.pgm").write_bytes(b"P5\n# by hand\n64 48\n255\n" + SCENE.tobytes())
    Path("list.txt").write_text("Faces 2024\nfaces/s1/1.pgm\nfaces/s2/1.pgm\n")
    for source in ("faces", "list.txt"):
        assert run(f"detect c.xml {source} -o b.json --picture out --overwrite")[:2] == (0, "")
        assert (list(found().values()), listing()) == ([expected()] * 2, {"s1/1.png", "s2/1.png"})


def test_an_unreadable_image_spoils_no_other(run):
    Path("in/a.tif").write_bytes(b"II*\0 cut short")
    Path("list.txt").write_text("in/é.png\ngone.png\n", "utf-8")
    code, errors, _ = run("detect c.xml in/a.tif list.txt -o b.json")
    assert "2 of 3 images failed" in code
    assert ["a.tif" in errors, "list.txt, line 2: cannot read gone.png" in errors] == [True, True]
    assert found()["in/é.png", 0] == expected()
    assert "a.tif" in found()["in/a.tif", 0]
    before = contents()
    assert "cannot read" in run("detect c.xml in/a.tif -o b.json --overwrite")[0]
    assert contents() == before


def test_a_picture_that_cannot_be_written_costs_no_boxes(run):
    put("in/b.png", image=SCENE)
    Path("out/b.png").mkdir(parents=True)
    code, errors, _ = run("detect c.xml in -o b.json --picture out --overwrite")
    assert ("not every picture" in code, "b.png" in errors, listing()) == (True, True, {"é.png"})
    assert len(found()) == 2


def test_names_stay_text_in_csv(run):
    names = ["=1+1.png", "-a.png", "@b.png", " +c.png", "d,;=e.png"]
    put(*names, image=SCENE)
    assert run(f"detect c.xml -o b.csv -- {shlex.join(names)}")[0] == 0
    written = list(dict.fromkeys(row["file"] for row in rows("b.csv")))
    assert written == [f"./{name}" for name in names[:-1]] + names[-1:]


@pytest.mark.skipif(sys.platform != "linux", reason="only there may a name be any bytes")
def test_a_name_in_no_encoding(run):
    put(name := os.fsdecode(b"in/\xff.png"), image=SCENE)
    assert run("detect c.xml in -o b.json")[0] == run("detect c.xml in -o b.csv")[0] == 0
    assert found()[name, 0] == expected()


@pytest.mark.parametrize("ending", ["npy", "csv"])
def test_features_of_an_idx_file(run, monkeypatch, ending):
    monkeypatch.setattr(features, "_BATCH_BYTES", 4 * SMALL[0].size)
    Path("i.gz").write_bytes(gzip.compress(idx_bytes(SMALL)))
    Path("l.gz").write_bytes(gzip.compress(idx_bytes(np.arange(6, 0, -1, np.uint8))))
    assert run(f"features i.gz --labels l.gz --threshold 150 -o n.csv --all f.{ending}")[:2] == (0, "")
    wanted = sf.haar.find_features(SMALL, threshold=150)
    counts = np.bincount(wanted["image"]).tolist()
    table = [[int(row[key]) for key in ("image", "frame", "label", "count")] for row in rows("n.csv")]
    assert table == [[at, at, 6 - at, counts[at]] for at in range(6)]
    if ending == "npy":
        same(np.load("f.npy"), wanted)
    else:
        cells = [tuple((row | {"kind": sf.haar.STRONG_KINDS.index(row["kind"])}).values()) for row in rows("f.csv")]
        same(np.array(cells, wanted.dtype), wanted)


def test_features_keep_their_numbers_past_a_faulty_image(run):
    images = [SMALL[0], None, SMALL[1], SMALL[2, :8], SMALL[3, :, :3]]
    Path("few").mkdir()
    for at, image in enumerate(images):
        Path(f"few/{at}.png").write_text("no") if image is None else put(f"few/{at}.png", image=image)
    assert "1 of 5 images failed" in run("features few -o n.csv --all f.npy --threshold 100")[0]
    written = np.load("f.npy")
    assert [Path(row["file"]).stem for row in rows("n.csv")] == [row["image"] for row in rows("n.csv")] == [*"0234"]
    for row in rows("n.csv"):
        wanted = sf.haar.find_features(images[int(row["image"])][None, ..., None], threshold=100)
        wanted["image"] = int(row["image"])
        same(written[written["image"] == int(row["image"])], wanted)
        assert int(row["count"]) == len(wanted)


def test_features_of_boxes_and_of_a_vec(run):
    Path("in/info.txt").write_text("é.png 2 3 4 24 20 40 30 12 10\n", "utf-8")
    crops = np.stack([cv2.resize(SCENE[4:24, 3:27], (12, 10), interpolation=cv2.INTER_AREA), SCENE[30:40, 40:52]])
    Path("p.vec").write_bytes(vec_bytes(crops))
    assert run("features in/info.txt p.vec --window 12x10 --threshold 20 -o n.csv")[:2] == (0, "")
    assert [int(row["count"]) for row in rows("n.csv")] == 2 * sf.haar.count_features(crops, threshold=20).tolist()
    assert [row["x"] for row in rows("n.csv")] == ["3", "40", "", ""]


@pytest.fixture
def samples(run):
    """Faint spots and plain texture, as windows in folders and as a labelled IDX file."""
    windows = smooth(240, 8, 10)
    windows[:60, 2:6, 3:7] = windows[:60, 2:6, 3:7] * 0.6
    for at, window in enumerate(windows):
        put(f"{'pos' if at < 60 else 'neg'}/{at}.png", image=window)
    Path("i.idx").write_bytes(idx_bytes(windows))
    Path("l.idx").write_bytes(idx_bytes(np.repeat(np.uint8([0, 1, 2, 1]), 60)))
    Path("p.vec").write_bytes(vec_bytes(windows[:60]))
    put("sheet.tif", image=np.hstack(windows[:60]).repeat(2, 0).repeat(2, 1).astype(np.uint16) * 257)
    Path("info.txt").write_text("sheet.tif 60" + "".join(f" {20 * at} 0 20 16" for at in range(60)))
    return windows[:60], windows[60:]


def trained(*sets, **options):
    sf.haar.train(*sets, **{"stages": 3} | options).save("expected.xml")
    return Path("expected.xml").read_bytes()


@pytest.mark.filterwarnings("error::UserWarning")
def test_every_source_of_the_same_samples_trains_the_same_cascade(run, samples):
    wanted = trained(*samples, hit_rate=0.95, false_alarm_rate=0.4, max_stumps=20, seed=3)
    for sources in (
        "pos --negatives neg",
        "i.idx --labels l.idx --positive 0",
        "p.vec --negatives neg --window 10x8",
        "info.txt --negatives neg --window 10x8 --value-range 0 65535",
    ):
        options = "--stages 3 --hit-rate 0.95 --false-alarm-rate 0.4 --max-stumps 20 --seed 3"
        code, errors, printed = run(f"train {sources} -o t.xml --overwrite {options}")
        assert (code, errors, Path("t.xml").read_bytes()) == (0, "", wanted)
        assert "60 positives, 180 negatives; the window is 10x8" in printed
        assert (printed.count("\nStage "), printed.count("\nEnded ")) == (len(sf.haar.Cascade.load("t.xml").stages), 1)
    assert not Path("t.xml.checkpoint").exists()


def test_the_same_command_resumes(run, samples, monkeypatch):
    put("in/2.png", image=np.dstack([SCENE.T] * 3))
    Path("bg.txt").write_text("in\\2.png\nin\\é.png\n", "utf-8")
    line = "train pos --backgrounds bg.txt --stages 3 --negatives-per-stage 100 -o t.xml"

    def interrupt(stage):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(haar, "_print_stage", interrupt)
        code, errors, _ = run(line)
    assert (code != 0, "run the same command" in errors, Path("t.xml").exists()) == (True, True, False)
    assert "t.xml.checkpoint" in run(f"{line} --seed 1")[0]
    code, _, printed = run(line)
    assert (code, printed.count("from the checkpoint"), Path("t.xml.checkpoint").exists()) == (0, 1, False)
    assert Path("t.xml").read_bytes() == trained(samples[0], backgrounds=[SCENE.T, SCENE], negatives_per_stage=100)


def test_fewer_stages_lose_none_of_the_checkpoint(run, samples):
    sf.haar.train(*samples, stages=2, checkpoint="t.xml.checkpoint")
    assert "which has more stages" in run("train pos --negatives neg --stages 1 -o t.xml")[2]
    assert run("train pos --negatives neg --stages 2 -o t.xml --overwrite")[2].count("from the checkpoint") == 2
    assert not Path("t.xml.checkpoint").exists()


def test_training_names_every_faulty_file_before_it_starts(run, samples):
    Path("in/cut.png").write_bytes(Path("in/é.png").read_bytes()[:99])
    Path("info.txt").write_text("pos/1.png 1 0 0 10 8\n\npos/2.png 1 1 0 10 8\n")
    code, errors, printed = run("train info.txt --backgrounds in -o t.xml")
    assert ("nothing was trained" in code, printed) == (True, "")
    assert "info.txt, line 3: the box 1 0 10 8 ends outside" in errors
    assert "cut.png" in errors


def test_a_run_that_trains_no_stage_leaves_no_checkpoint(run, samples):
    put("flat/a.png", image=np.zeros((8, 10), np.uint8))
    assert "no stage can be trained" in run("train flat --negatives neg -o t.xml")[0]
    assert not list(Path().glob("t.xml*"))


def test_only_an_option_adds_positives(run, samples):
    assert run("train pos --negatives neg/60.png neg/61.png -o t.xml")[0] == 2
    assert (
        "120 positives" in run("train pos --more-positives p.vec --window 10x8 --negatives neg --stages 1 -o t.xml")[2]
    )


def test_resizing_that_looks_like_a_mistake(run, samples):
    with pytest.warns(UserWarning, match="width first"), pytest.warns(UserWarning, match="as --backgrounds"):
        run("train pos --negatives in --window 4x6 --stages 1 -o t.xml")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("detect c.xml in -o b.txt", ".json, .csv"),
        ("detect c.xml in -o no/b.csv", "no folder"),
        ("detect c.xml in -o old.csv", "pass --overwrite"),
        ("detect c.xml old.csv -o old.csv --overwrite", "one of the inputs"),
        ("detect c.xml in/é.png -o b.csv --picture in/é.png --overwrite", "one of the inputs"),
        ("detect c.xml in/é.png -o b.csv --picture in --overwrite", "one of the inputs"),
        ("detect c.xml in -o b.csv --picture in", "folder of the inputs"),
        ("detect c.xml in -o b.csv --picture a.png", "name a folder"),
        ("detect c.xml in -o b.csv --picture out --no-picture", "exclude each other"),
        ("detect c.xml in -o b.csv --picture out --scale-factor 1", "--scale-factor is 1.0"),
        ("detect c.xml in -o b.csv --min-size 3,4", "--min-size is '3,4'"),
        ("detect c.xml in -o b.csv --value-range 5 5", "--value-range is 5 5"),
        ("detect c.xml in -o b.csv --device cuda:99", "cuda:99"),
        ("detect c.xml absent -o b.csv", "no such file"),
        ("detect c.xml c.xml -o b.csv", "c.xml: line 2 does not end in numbers"),
        ("detect in/é.png c.xml -o b.csv", "not XML"),
        ("features in -o f.npy", "pass --all f.npy"),
        ("features in -o n.csv --all ./n.csv", "both name"),
        ("features in -o n.csv --all old.csv", "pass --overwrite"),
        ("features in -o n.csv --threshold -1", "threshold is -1"),
        ("features in -o n.csv --window 100000", "--window is 100,000 × 100,000"),
        ("train i.idx -o t.xml --backgrounds in --hit-rate 99.5", "--hit-rate is 99.5"),
        ("train i.idx -o t.xml --backgrounds in --seed -1", "--seed is -1"),
        ("features p.vec -o n.csv", "as --window WxH, such as 12x10"),
        ("features l.idx -o n.csv", "go with --labels"),
        ("features in -o n.csv --labels l.idx", "one stack"),
        ("features i.idx -o n.csv --labels i.idx", "name a file of labels"),
        ("train i.idx -o t.xml", "there are no negatives"),
        ("train i.idx -o t.xml --labels l.idx", "go together"),
        ("train i.idx -o t.xml --labels l.idx --positive 7", "choose from 0, 1"),
        ("train i.idx -o t.xml --labels l.idx --positive 0 --positive 1", "leaves no negatives"),
        ("train i.idx -o t.yml --backgrounds in", ".xml"),
        ("train i.idx -o c.xml --backgrounds in", "pass --overwrite"),
        ("train i.idx -o t.xml --backgrounds in --window 2", "the window is 2 × 2"),
        ("train i.idx -o t.xml --negatives in", "pass --window WxH"),
        ("train in -o t.xml --backgrounds .", "both the positives and the --backgrounds"),
        ("train info.txt -o t.xml --backgrounds in", "both the positives and the --backgrounds"),
        ("train i.idx -o t.xml --backgrounds info.txt", "line 1, marks an object"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(run, line, message):
    Path("old.csv").write_text("in/é.png\n", "utf-8")
    Path("info.txt").write_text("in/é.png 1 0 0 12 10\n", "utf-8")
    Path("p.vec").write_bytes(vec_bytes(SMALL))
    Path("i.idx").write_bytes(idx_bytes(SMALL))
    Path("l.idx").write_bytes(idx_bytes(np.uint8([0, 1] * 3)))
    before = contents()
    code, errors, printed = run(line)
    assert message in code
    assert (code.startswith("error: "), "\n" in code, errors, printed) == (True, False, "", "")
    assert contents() == before
