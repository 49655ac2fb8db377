"""Speed on folders of images: beside OpenCV, on a second thread, and over gRPC."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.table import MODES, row, warm_inspector
from edge import Frame
from edge.cli.bench_frames import own_pictures
from edge.cli.bench_service import bench_service
from edge.cli.engine import Engine
from edge.lab.speed.timing import time_beside_opencv
from edge.rpc.load import Line

# With fewer, the last frame keeps one thread busy for much of the run while the other is idle.
LEAST_FRAMES_ON_THREADS = 20


@dataclass(frozen=True)
class ImageSet:
    recipe: str
    images: list

    @classmethod
    def parse(cls, text):
        """RECIPE=DIR, with any further folders after commas."""
        recipe, folders = text.split("=", 1)
        return cls(recipe, list(own_pictures([Path(folder) for folder in folders.split(",")]).values()))

    def __str__(self):
        return f"{Path(self.recipe).stem} ({len(self.images)})"


def opencv(sets, seconds):
    engines = [warm_inspector(mode) for mode in MODES]
    for own in sets:
        timings = time_beside_opencv([engine.with_recipe(own.recipe) for engine in engines], own.images, seconds)
        for mode, timing, target in zip(MODES, timings, ("≥ 2 ×", "≥ 0.5 ×"), strict=True):
            figure = f"{timing.speed:.2f} × ({timing.ms:.1f} against {timing.opencv_ms:.1f} ms)"
            row(f"Speed beside OpenCV, {own}, {mode}", figure, target)
            steps = ", ".join(f"{step} {ms:.1f}" for step, ms in timing.steps_ms.items() if ms >= 0.05)
            print(f"    regions found in {sum(bool(result.regions) for result in timing.results)}; ms: {steps}")


def _on_threads(inspector, images, count):
    """Frames a second, and what was measured."""
    with ThreadPoolExecutor(count) as pool:
        start = time.perf_counter()
        results = list(pool.map(inspector.inspect, images))
        fps = len(images) / (time.perf_counter() - start)
    return fps, [(result.verdict, result.reasons, result.regions, result.findings) for result in results]


def _by_turns(seconds, *jobs):
    """Each job's outputs. They take turns for `seconds`, so that they share the machine's noise."""
    end, rounds = time.perf_counter() + seconds, []
    while not rounds or time.perf_counter() < end:
        rounds.append([job() for job in jobs])
    return zip(*rounds, strict=True)


def threads(sets, seconds):
    for mode in MODES:
        engine = warm_inspector(mode)
        for own in sets:
            images = own.images * math.ceil(LEAST_FRAMES_ON_THREADS / len(own.images))
            work = partial(_on_threads, engine.with_recipe(own.recipe), images)
            ones, twos = _by_turns(seconds, partial(work, 1), partial(work, 2))
            one, two = (np.median([fps for fps, _ in runs]) for runs in (ones, twos))
            results = "identical" if all(measured == ones[0][1] for _, measured in ones + twos) else "DIFFERENT"
            figure = f"{two / one:.2f} × ({two:.1f} against {one:.1f} frames/s)"
            row(f"Two threads, {own}, {mode}", figure, f"≥ 1.7 ×; results {results}")


def grpc(sets, seconds):
    """One worker, fed flat out and without records, against one thread."""
    for mode, rules_only in MODES.items():
        engine, options = warm_inspector(mode), Engine(rules_only=rules_only, device="cpu")
        for own in sets:
            with bench_service(options, own.recipe, workers=1, records=False, scratch=None) as (address, recipe):
                line = Line(address, [Frame(image, recipe=recipe) for image in own.images], cameras=1)
                in_process = partial(_on_threads, engine.with_recipe(own.recipe), own.images, 1)
                trials, runs = _by_turns(seconds, partial(line.run, None, 0), in_process)
            assert not trials[0].first_error, trials[0].first_error
            served, direct = np.median([trial.throughput_fps for trial in trials]), np.median([fps for fps, _ in runs])
            figure = f"{100 * served / direct:.0f} % ({served:.1f} against {direct:.1f} frames/s)"
            row(f"Over gRPC, {own}, {mode}", figure, "≥ 85 %")
