"""``python -m benchmarks [job]``: check each result, then time it and its peers in the same run."""

import argparse
import re
from functools import partial
from importlib import import_module

import surefoot as sf
from benchmarks import haar, table, voxels

JOBS = (
    "startup",
    "transfers",
    "dic",
    "tracking",
    "stereo",
    "volumes",
    "filters",
    "primitives",
    "jpeg",
    "voxels",
    "haar",
    "tenfold",
    "interrupts",
    "cluster",
)
PARTS = {
    "filters": ("large", "frame", "host", "disk"),
    "jpeg": ("encode", "memory", "decode"),
    "voxels": (*voxels.PARTS,),
    "haar": (*haar.PARTS,),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("job", nargs="?", choices=JOBS, help="all, if left out")
    parser.add_argument("--only", choices=("cpu", "cuda"), help="leave out the other device")
    parser.add_argument("--pyvale", metavar="PYTHON", help="the interpreter of a venv that has pyvale, DIC's CPU peer")
    parser.add_argument("--long", action="store_true", help="tracking: 2,000 frames at full size, on 48 GB of disk")
    some, pattern = parser.add_argument_group(", ".join(PARTS)), partial(re.compile, flags=re.IGNORECASE)
    some.add_argument("--part", nargs="+", choices=sum(PARTS.values(), ()), help="all, if left out")
    some.add_argument(
        "--match", type=pattern, default="", metavar="REGEX", help="only these cases; tenfold and interrupts too"
    )
    parser.add_argument_group("filters").add_argument(
        "--without", type=pattern, default="^$", metavar="REGEX", help="leave out GPU peers, as in 'cupyx|NPP.*Border'"
    )
    options = parser.parse_args()
    if options.job in PARTS and not set(options.part or ()) <= set(PARTS[options.job]):
        parser.error(f"the parts of {options.job} are {', '.join(PARTS[options.job])}")

    found = sf.devices()
    for device in found:
        print(f"{device.name}: {device.model}, {device.problem or f'{device.processors} processors'}")
    options.devices = ["cpu", "cuda"] if any(gpu.problem is None for gpu in found[1:]) else ["cpu"]
    if options.only:
        options.devices = [options.only]
    for job in [options.job] if options.job else JOBS:
        table.show(job, import_module(f"benchmarks.{job}").rows(options))


if __name__ == "__main__":
    main()
