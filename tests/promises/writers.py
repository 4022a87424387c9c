"""Every public function and command that writes files. A new one adds a row, which writes into the folder "out"."""

import re
import sys
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from io import BytesIO
from itertools import count
from pathlib import Path
from unittest import mock

import numpy as np
import typer

import surefoot as sf
from surefoot import cli, demo
from surefoot.dic import files as fields
from surefoot.dic import plots
from surefoot.dic.calibration import files as calibrations
from surefoot.io import images, outputs
from surefoot.io.meshes import writing as meshes
from surefoot.voxels import files as grids
from tests.demo import sizes
from tests.dic import results
from tests.dic.sequences import runs
from tests.promises import cascade_operations
from tests.promises import writer_inputs as inputs
from tests.promises.writer_inputs import given

RESULT = Path("out/a.h5")

_built_once = cache(typer.main.get_command)


@dataclass(frozen=True)
class Writer:
    name: str
    run: Callable[[], object]
    together: bool = True  # Its files are replaced all or none, and not one by one.
    progress: str = "(?!)"  # the names of what it keeps after a failure, so as to resume
    withdraws: str = "(?!)"  # the name of an older file that it removes as it starts, since it was told to overwrite


def steady(name, data):
    """A file without what differs from one run to the next: the time, and random names."""
    if name.endswith(".3mf"):
        with zipfile.ZipFile(BytesIO(data)) as archive:
            return [len(data), *map(archive.read, archive.namelist())]
    if name.endswith(".checkpoint"):
        return re.sub(rb'"seconds": [^}]*', b"", data)
    patterns = {".vdb": rb"[0-9a-f-]{36}", ".pdf": rb"D:\d{14}", ".svg": rb"date>[^<]*|(?<=[#\"])[a-z]+[0-9a-f]{10}\b"}
    return re.sub(patterns[suffix], b"", data) if (suffix := Path(name).suffix) in patterns else data


def each(name, write, suffixes):
    """A row for each format. Those with two endings get one."""
    kept = [suffix for suffix in suffixes if suffix not in (".tiff", ".jpeg", ".hdf5", ".yaml")]
    return [Writer(name + suffix, partial(write, f"out/a{suffix}")) for suffix in kept]


def type_in(line):
    words = [str(given(word[3:])) if word.startswith("in/") else word for word in line.split()]
    with (
        mock.patch.object(sys, "argv", ["surefoot", *words]),
        mock.patch("typer.main.get_command", _built_once),
        mock.patch("warnings.formatwarning"),  # restored afterwards, since main sets it
        mock.patch("matplotlib.figure.Figure.draw"),  # A blank picture is written like any other, and much sooner.
        mock.patch.object(plots, "_DPI", 20),
    ):
        try:
            cli.main()
        except SystemExit as ended:
            if ended.code:
                raise


def command(name, rest, **traits):
    """What follows a colon in the name only tells rows apart."""
    return Writer(f"surefoot {name}", partial(type_in, f"{name.partition(':')[0]} {rest} --overwrite"), **traits)


def write_own(path):
    with sf.io.atomic_write(path) as file:
        file.writelines(inputs.IMAGE)


def write_boxes(path):
    with outputs.create(path, (3, *inputs.IMAGE.shape), np.uint8, "zyx") as target:
        for left in (60, 0):
            target[1:, :, left : left + 60] = np.stack([inputs.IMAGE[:, :60]] * 2)


def unpack_to_filter(out):
    with sf.using(memory="700KiB"):
        blurred = sf.filters.box(sf.io.open_volume(given("slices")), (7, 3, 3), axes="zyx", out=out)
    assert out or blurred.std() > 1


def save_field(make):
    return lambda path: (made := make())[0].save(path, strain=made[1])


def frames_kept(result=RESULT):
    """Frames are written by several threads, and a run resumes at the first that is missing."""
    return next(index for index in range(99) if not Path(f"{result}.unfinished/{index:06}.surefoot-frame").exists())


def tracking(track):
    """As its user is told to: a run that has left frames is repeated without `overwrite`."""

    def run():
        kept, started = frames_kept(), []
        track(output=RESULT, overwrite=not kept, on_start=started.append)
        assert started == [kept]

    return Writer(track.func.__name__, run, together=False, progress=r".*\.unfinished(/\d+\..*|/.*json|/.*lock)?")


def tracking_command(name, rest):
    def run():
        type_in(f"dic {name} {rest} -o {RESULT} --radius 8" + " --overwrite" * (not frames_kept()))

    return Writer(f"surefoot dic {name}", run, together=False, progress=TRACK.progress, withdraws="out/a.html")


def campaign():
    type_in("dic campaign in/frames -o out" + " --overwrite" * (not frames_kept("out/frames.h5")))


def train():
    path = Path("out/a.checkpoint")
    kept = path.read_text().count('"report"') if path.exists() else 0
    with mock.patch("time.perf_counter", float):  # The digits of a stage's time would change the file's size.
        cascade = sf.haar.train(*inputs.windows(), stages=2, hit_rate=0.9, max_features=50, checkpoint=path)
    assert [stage.resumed for stage in cascade.training.stages] == [True] * kept + [False] * (2 - kept)


def small_demo():
    """The other jobs write as these two do. The clock ticks evenly, so that the page is the same each time."""
    with (
        sizes.small(),
        mock.patch.object(demo, "JOBS", (demo.dic, demo.jpeg)),
        mock.patch.object(demo.trials, "perf_counter", count().__next__),
    ):
        type_in("demo -o out/demo")


TRACK = tracking(partial(sf.dic.track, runs.stack()[:4], **runs.OPTIONS))
_SOLID = "in/ball.npy out/{} --iso 0.5"

WRITERS = [
    *each("atomic_write", write_own, [".bin"]),
    *each("write_image", lambda path: sf.io.write_image(path, inputs.IMAGE), images.SUFFIXES),
    *each("create", write_boxes, [".tif", ".npy"]),
    *each("write_mesh", lambda path: sf.io.write_mesh(path, *inputs.mesh()), meshes.SUFFIXES),
    *each("filter", lambda path: sf.filters.box(inputs.IMAGE, 3, out=path), [".tif", ".png"]),
    *each("unpacking", unpack_to_filter, [".npy"]),
    Writer("unpacking for memory", partial(unpack_to_filter, None)),
    *each("Field.save", save_field(partial(results.make, (20, 30))), fields.SUFFIXES),
    *each("VolumeField.save", save_field(results.make_volume), fields.SUFFIXES),
    *each("StereoField.save", save_field(results.make_stereo), fields.SUFFIXES),
    *each("Field.plot", lambda path: results.make()[0].plot("u", path=path), plots.SUFFIXES),
    *each("Settings.save", sf.dic.Settings(radius=9).save, [".toml"]),
    *each("Calibration.save", inputs.RIG.save, calibrations.SUFFIXES),
    *each("Series.save", lambda path: inputs.series().save(path), [".h5"]),
    *each("report", lambda path: sf.dic.report(inputs.series(), path), [".html"]),
    *each(
        "export",
        lambda path: sf.dic.export(inputs.series(), path),
        [".mp4", ".gif", ".csv", "{frame}.csv", ".vtk.series"],
    ),
    TRACK,
    tracking(partial(sf.dic.stereo, *inputs.stereo_frames(), inputs.RIG, radius=8, step=18)),
    *each("voxels.write", lambda path: sf.voxels.write(path, sf.voxels.from_dense(inputs.ball())), grids.SUFFIXES),
    *each("Cascade.save", cascade_operations.CASCADE.save, [".xml"]),
    Writer("train", train, progress=r".*\.checkpoint"),
    Writer("surefoot demo", small_demo, together=False),
    command("dic pair", "in/first.png in/second.png -o out/a.h5 --radius 8", together=False),
    command("dic volume", "in/before.npy in/after.npy -o out/a.vtk --radius 3 --step 9", together=False),
    tracking_command("track", "in/frames --step 8"),
    Writer("surefoot dic campaign", campaign, together=False, progress=TRACK.progress, withdraws="out/frames.html"),
    tracking_command("stereo", "in/left in/right --calibration in/rig.json --step 18"),
    command("dic calibrate", "in/boards0 in/boards1 -o out/a.json --board checkerboard --squares 6 5 --square-size 32"),
    command("dic report", "in/test.h5 -o out/a.html"),
    command("dic export", "in/test.h5 -o out/a.csv -o out/points/{frame}.csv", together=False),
    command("filter box", "in/image.png -o out/a.tif --size 3"),
    command("filter box: each", "in/images -o out/blurred --each --size 3", together=False),
    command("jpeg", "in/image.png -o out/a.jpg"),
    command("jpeg: tree", "in/tree -o out/photos", together=False),
    command("voxels convert", "in/ball.npy out/a.vdb"),
    command("voxels convert: dense", "in/ball.vdb out/a.tif"),
    command("voxels mesh", _SOLID.format("a.stl")),
    command("voxels render", _SOLID.format("a.png --depth out/a.npy --size 32x24")),
    command("voxels slice", _SOLID.format("layers --height 3")),
    command("haar features", "in/rings -o out/a.csv --all out/all.npy --threshold 50"),
    command("haar features: csv", "in/rings -o out/a.csv --all out/all.csv --threshold 50"),
    command(
        "haar train",
        "in/rings --negatives in/clutter -o out/a.xml --stages 1 --max-features 50",
        progress=r".*\.checkpoint",
    ),
    command("haar detect", "in/cascade.xml in/images -o out/a.json --picture out/marked", together=False),
]
