"""OpenCV's cascade files, read and written. OpenCV 4 is the judge of what they mean."""

import gzip
from dataclasses import fields, replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data

import surefoot as sf
from surefoot.haar import opencv_xml
from surefoot.haar.models import Model
from surefoot.haar.opencv_xml import elements, writing

STORED = Path(__file__).parent / "stored" / "two_stages.xml"  # Never write it again: every release must open it.
STOCK = sorted(Path(cv2.data.haarcascades).glob("*.xml"))
LBP = Path(skimage.data.lbp_frontal_face_cascade_filename())
needs_opencv_4 = pytest.mark.skipif(not hasattr(cv2, "CascadeClassifier"), reason="OpenCV 5 has no cascades")

NONE = [0, 0, 0, 0]
SMALL = Model(
    width=12,
    height=10,
    lbp=False,
    rects=[
        [[0, 0, 12, 10], [6, 0, 6, 10], NONE],
        [[2, 2, 8, 6], [2, 2, 4, 3], [6, 5, 4, 3]],
        [[5, 1, 4, 4], [5, 1, 2, 4], NONE],
    ],
    weights=[[-1, 2, 0], [-1, 2, 2], [-1, 2, 0]],
    tilted=[False, False, True],
    stage_thresholds=[0.25, -0.1],
    tree_counts=[1, 2],
    node_counts=[1, 2, 1],
    features=[0, 1, 2, 2],
    children=[[0, -1], [0, 1], [-1, -2], [0, -1]],
    splits=[0.01, -0.003, 1e-4, 0.02],
    leaves=[-1, 1, -0.7, 0.3, 0.9, 0.1, -0.5],
)
OLD = """<opencv_storage><any type_id="opencv-haar-classifier"><size>12 10</size><stages>
<_><trees><_><_>{0}<threshold>0.01</threshold><left_val>-1.</left_val><right_val>1.</right_val></_></_></trees>
<stage_threshold>0.25</stage_threshold><parent>-1</parent><next>-1</next></_>
<_><trees><_><_>{1}<threshold>-3.0e-003</threshold><left_val>-0.7</left_val><right_node>1</right_node></_>
<_>{2}<threshold>1e-4</threshold><left_val>0.3</left_val><right_val>0.9</right_val></_></_>
<_><_>{2}<threshold>0.02</threshold><left_val>0.1</left_val><right_val>-0.5</right_val></_></_></trees>
<stage_threshold>-0.1</stage_threshold><parent>0</parent><next>-1</next></_>
</stages></any></opencv_storage>""".format(
    "<feature><rects><_>0 0 12 10 -1.</_><_>6 0 6 10 2.</_></rects><tilted>0</tilted></feature>",
    "<feature><rects><_>2 2 8 6 -1.</_><_>2 2 4 3 2.</_><_>6 5 4 3 2.</_></rects></feature>",
    "<feature><rects><_>5 1 4 4 -1.</_><_>5 1 2 4 2.</_></rects><tilted>1</tilted></feature>",
)


def assert_same(model, expected):
    for field in fields(Model):
        ours, theirs = (np.asarray(getattr(each, field.name)) for each in (model, expected))
        assert (ours.shape, ours.tobytes()) == (theirs.shape, theirs.tobytes()), field.name


@pytest.fixture
def read(tmp_path):
    def of_content(content):
        (path := tmp_path / "é.xml").write_bytes(content.encode() if isinstance(content, str) else content)
        return opencv_xml.read(path)

    return of_content


def hits(path, image):
    boxes, _, weights = cv2.CascadeClassifier(str(path)).detectMultiScale3(image, 1.3, 0, outputRejectLevels=True)
    return sorted(zip(map(tuple, boxes), weights, strict=True))


def test_the_stored_file_opens_whole():
    assert_same(opencv_xml.read(STORED), SMALL)


def test_the_old_layout_gives_each_node_its_own_feature(read):
    own = {name: getattr(SMALL, name)[SMALL.features] for name in ("rects", "weights", "tilted")}
    assert_same(read(OLD), replace(SMALL, features=np.arange(4), **own))


@needs_opencv_4
def test_opencv_finds_the_same_with_either_layout(tmp_path):
    (tmp_path / "old.xml").write_text(f'<?xml version="1.0"?>\n{OLD}\n')
    opencv_xml.write(tmp_path / "new.xml", SMALL)
    image = np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8)
    assert hits(tmp_path / "old.xml", image) == hits(tmp_path / "new.xml", image) == hits(STORED, image) != []


@needs_opencv_4
@pytest.mark.parametrize("path", STOCK, ids=lambda path: path.stem)
def test_a_stock_cascade_comes_back_with_every_bit_and_runs_alike(path, tmp_path):
    model = opencv_xml.read(path)
    opencv_xml.write(copy := tmp_path / "copy.xml", model)
    assert_same(opencv_xml.read(copy), model)
    image = cv2.cvtColor(skimage.data.astronaut()[30:200, 140:310], cv2.COLOR_RGB2GRAY)
    assert cv2.CascadeClassifier(str(path)).getOriginalWindowSize() == (model.width, model.height)
    assert hits(copy, image) == hits(path, image)


@needs_opencv_4
def test_lbp(tmp_path):
    model = opencv_xml.read(LBP)
    opencv_xml.write(copy := tmp_path / "copy.xml", model)
    assert_same(opencv_xml.read(copy), model)
    # This copy has a misspelt tag, for which OpenCV refuses it.
    (mended := tmp_path / "mended.xml").write_text(LBP.read_text().replace("featuhreParams", "featureParams"))
    image = cv2.cvtColor(skimage.data.astronaut()[30:200, 140:310], cv2.COLOR_RGB2GRAY)
    assert hits(copy, image) == hits(mended, image) != []


def test_any_float_comes_back(tmp_path):
    bits = np.random.default_rng(1).integers(0, 2**32, 3000, np.uint32).view(np.float32)
    splits = np.append(bits[np.isfinite(bits)], np.float32([-0.0, 1e-45, 3.4028235e38]))
    count = len(splits)
    many = {"features": [0] * count, "children": [[0, -1]] * count, "leaves": [-0.0, 1] * count}
    model = replace(SMALL, tree_counts=[1, count - 1], node_counts=[1] * count, splits=splits, **many)
    opencv_xml.write(tmp_path / "a.xml", model)
    assert_same(opencv_xml.read(tmp_path / "a.xml"), model)


def test_numbers_are_rounded_to_double_first(read):
    # Just above the middle between two floats; as a double it is the middle, which rounds to the even one.
    text = STORED.read_text().replace("2.50000000e-01", "1.00000005960464477539062500000001")
    assert read(text).stage_thresholds[0] == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: b"\n<!------ Castrill\xf3n -- <html> <!DOCTYPE ------>\n" + data,
        lambda data: data.replace(b"0 -1 0 ", b"0 -1<!-- the feature -->0\t"),
        lambda data: data.replace(b"HAAR", b'\n "HAAR" ').replace(b"<stageNum>2", b"<stageNum>20"),
    ],
)
def test_harmless_oddities(read, change):
    assert_same(read(change(STORED.read_bytes())), SMALL)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("HAAR", "HOG", "'HOG', which is not supported"),
        ("BOOST", "SVM", "'SVM'"),
        ("<maxCatCount>0", "<maxCatCount>256", "maxCatCount of 256"),
        ("<width>12", "<width>12.5", "<width> on line 7 holds '12.5'"),
        ("<width>12", "<width>11", "feature 0 has a rectangle that is not inside"),
        ("<width>12", "<width>2000000000", "the window is"),
        ("<width>12</width>", "", "has no <width>"),
        ("<width>12</width>", "<width>12</width><width>13</width>", "more than once"),
        ("0 -1 0 ", "0 -1 3 ", "node 0 names a feature"),
        ("0 -1 0 ", "0 -1 0.5 ", "whole numbers"),
        ("0 -1 0 ", "0 -2 0 ", "not in its tree"),
        ("0 -1 0 ", "0 -1 ", "holds 3 numbers, and not 4 for each node"),
        ("-1 -2 2 ", "1 -2 2 ", "leads back"),
        ("-1.00000000e+00 1.00000000e+00", "1.", "<leafValues> on line 18 holds 1 numbers, where its tree needs 2"),
        ("2.50000000e-01", "0,25", "other than numbers: '0,25'"),
        ("2.50000000e-01", "2_5", "other than numbers"),
        ("2.50000000e-01", ".Nan", "other than numbers"),
        ("2.50000000e-01", "1<a/>5", "other than numbers"),
        ("2.50000000e-01", "1e39", "finite"),
        ("<_>6 0 6 10 ", "<_>6 0 6 ", "holds 4 numbers, and not 5"),
        ("<_>2 2 4 3 ", "<_>1 1 1 1 1</_><_>2 2 4 3 ", "4 rectangles"),
        ("<_>5 1 4 4 ", "<_>3 1 4 4 ", "feature 2 has a rectangle"),
        ("stages>", "steps>", "name cascade.xml"),
        ("opencv_storage>", "annotation>", "holds no OpenCV cascade"),
        ("<opencv_storage>", '<!DOCTYPE a [<!ENTITY b "c">]><opencv_storage>', "DOCTYPE"),
        ("BOOST", "&b;", "Entity 'b' not defined"),
    ],
)
def test_a_fault_is_named(read, before, after, message):
    assert before in STORED.read_text()
    with pytest.raises(sf.InputError, match=r"cannot read .*é\.xml: ") as caught:
        read(STORED.read_text().replace(before, after))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("%YAML:1.0\n---\ncascade:\n", "YAML or JSON"),
        ('{"cascade": {}}', "YAML or JSON"),
        ("\n\n<!DOCTYPE html>\n<html><body>", "download the raw file"),
        ("404: Not Found", "not XML"),
        ("", "empty"),
        (gzip.compress(b"<opencv_storage/>", mtime=0), "unpack"),
        (OLD.encode("utf-16"), "UTF-16"),
        ("<a>" * 10_000, "damaged"),
        (OLD.replace("<next>-1", "<next>1", 1), "stages branch"),
        (OLD.replace("<parent>0", "<parent>-1"), "stages branch"),
        (OLD.replace("<right_node>1", "<right_node>0"), "no later node"),
        (OLD.replace("<right_node>1</right_node>", "<right_val>1</right_val>"), "4 leaves"),
        (OLD.replace("<right_node>1</right_node>", ""), "neither <right_val> nor <right_node>"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_another_kind_of_file_is_named(read, content, message):
    with pytest.raises(sf.InputError, match=message):
        read(content)


def test_a_file_cut_anywhere_is_refused(read):
    data = STORED.read_bytes().rstrip()
    for length in range(1, len(data), 13):
        with pytest.raises(sf.InputError, match=r"cut short|not XML"):
            read(data[:length])


def test_the_limit_holds_both_ways(tmp_path, monkeypatch):
    for module in (elements, writing):
        monkeypatch.setattr(module, "MOST_BYTES", 1000)
    with pytest.raises(sf.InputError, match="the limit for a cascade"):
        opencv_xml.read(STORED)
    with pytest.raises(sf.InputError, match="could not be loaded"):
        opencv_xml.write(tmp_path / "a.xml", SMALL)
    assert not list(tmp_path.iterdir())


def test_what_opencv_would_misread_is_not_written(tmp_path):
    (path := tmp_path / "a.xml").write_text("mine")
    swapped = replace(SMALL, tree_counts=[2, 2], node_counts=[1] * 4, children=[[-1, 0]] * 4, leaves=[0, 1] * 4)
    with pytest.raises(sf.InputError, match=r"cannot write .* take for \[0, -1\]"):
        opencv_xml.write(path, swapped)
    with pytest.raises(sf.InputError, match=r"end it in one of \.xml"):
        opencv_xml.write(tmp_path / "a.yml", SMALL)
    assert path.read_text() == "mine"
