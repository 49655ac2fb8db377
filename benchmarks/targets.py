"""The speed targets, each measured side by side in one run.

    python -m benchmarks.targets pad=DIR ball-grid=DIR casting=DIR,DIR [--only SECTION ...]

Without folders, the simulated scenes stand in for them.
"""

import argparse
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import cv2

from benchmarks import growth, real_frames
from benchmarks.real_frames import ImageSet
from benchmarks.table import row
from edge.lab.simulator import simulate
from edge.lab.speed.scenes import SCENES


def start_up(*_):
    command = [sys.executable, "-c", "from edge.cli.main import app; app()"]
    with tempfile.TemporaryDirectory() as folder:
        cv2.imwrite(path := str(Path(folder, "part.png")), simulate("part", 0, 224).image)
        for name, arguments, target in (
            ("--help", ["--help"], "≤ 0.3 s"),
            ("First verdict, rules only", ["inspect", path, "--rules-only"], "≤ 2 s"),
            ("First verdict, with the model", ["inspect", path], "≤ 2 s"),
        ):
            run = partial(subprocess.run, [*command, *arguments], stdout=subprocess.DEVNULL)
            row(name, f"{min(timeit.repeat(run, number=1, repeat=2)):.2f} s", target)


SECTIONS = {
    "opencv": real_frames.opencv,
    "threads": real_frames.threads,
    "grpc": real_frames.grpc,
    "pixels": growth.pixels,
    "largest": growth.largest,
    "start-up": start_up,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", metavar="RECIPE=DIR")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--seconds", type=float, default=3, help="repeat each comparison for this long")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    sets = list(map(ImageSet.parse, options.sets)) or [
        ImageSet(recipe, [scene.frame(1000) for scene in SCENES.values() if scene.recipe == recipe])
        for recipe in dict.fromkeys(scene.recipe for scene in SCENES.values())
    ]
    for name in options.only:
        SECTIONS[name](sets, options.seconds)


if __name__ == "__main__":
    main()
