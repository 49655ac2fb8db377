"""Whether the rate that `voidgauge bench --images` reports holds its p99 for another client.

    python -m benchmarks.sizing DIR --recipe pad --p99 500 [--cameras 2] [--rules-only]

The check shares no timing code with `bench`. It starts a new service that records, and sends the images at the reported
rate through `edge.Client`, with a serial on each: once dealt to the cameras in turn, and once in a random order.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.table import row
from edge import Client, Frame, Verdict
from edge.cli.bench_frames import own_pictures
from edge.cli.bench_service import bench_service
from edge.cli.engine import Engine

ALLOWED_RATIO = 1.25


def reported_fps(options):
    flags = {name: getattr(options, name) for name in ("images", "recipe", "p99", "cameras", "seconds")}
    arguments = [f"--{name}={value}" for name, value in flags.items()] + ["--rules-only"] * options.rules_only
    command = [sys.executable, "-c", "from edge.cli.main import app; app()", "bench", "--json", "--fps=5", *arguments]
    search = json.loads(subprocess.check_output(command))["search"]
    limits = f"flat out {search['flat_out_fps']}; p99 with no queue {search['least_p99_ms']:.0f} ms"
    row(f"The rate reported for a p99 of {options.p99:g} ms", f"{search['highest_fps']} frames/s", limits)
    return search["highest_fps"]


def latencies_ms(address, recipe, images, cameras, fps):
    """`images` are dealt to the cameras in turn, and the cameras share a trigger."""
    start, period_s = time.perf_counter() + 0.5, cameras / fps

    def frames(camera):
        for trigger, image in enumerate(images[camera::cameras]):
            time.sleep(max(start + trigger * period_s - time.perf_counter(), 0))
            # A serial stays with its picture, or the service would take the detector for frozen.
            yield Frame(image, recipe=recipe, camera=f"camera {camera}", serial=str(id(image)))

    def run(camera):
        times = []
        with Client(address) as client:
            for trigger, result in enumerate(client.stream(frames(camera))):
                times.append(1000 * (time.perf_counter() - start - trigger * period_s))
                assert result.verdict is not Verdict.ERROR, result.reasons
        return times

    with ThreadPoolExecutor(cameras) as pool:
        return np.concatenate(list(pool.map(run, range(cameras))))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", type=Path)
    parser.add_argument("--recipe", required=True)
    parser.add_argument("--p99", type=float, required=True)
    parser.add_argument("--cameras", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=10, help="as in bench")
    parser.add_argument("--frames", type=int, default=500, help="for each order")
    parser.add_argument("--rules-only", action="store_true")
    options = parser.parse_args()
    if not (fps := reported_fps(options)):
        sys.exit("No rate holds that p99, so there is nothing to check.")
    in_turn = list(islice(cycle(own_pictures([options.images]).values()), options.frames))
    orders, worst = {"in turn": in_turn, "shuffled": random.Random(0).sample(in_turn, len(in_turn))}, 0
    service = bench_service(
        Engine(rules_only=options.rules_only), options.recipe, workers=None, records=True, scratch=None
    )
    with service as (address, recipe):
        for name, images in orders.items():
            p99 = np.percentile(latencies_ms(address, recipe, images, options.cameras, fps), 99)
            figure = f"{p99 / options.p99:.2f} × (p99 {p99:.0f} ms over {len(images)} frames)"
            row(f"Another client at that rate, images {name}", figure, f"≤ {ALLOWED_RATIO} ×")
            worst = max(worst, p99 / options.p99)
    sys.exit(int(worst > ALLOWED_RATIO))


if __name__ == "__main__":
    main()
