"""The table of whole scenes that `voidgauge bench` leads with."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from edge.cli.bench_report import Report
from edge.cli.engine import Engine, build_inspector, warm_up
from edge.lab.speed.scenes import SCENES
from edge.lab.speed.timing import time_beside_opencv

_SECONDS_A_ROW = 0.5
_STEPS = ("check", "locate", "detect", "score", "measure")


def time_scenes(engine: Engine, sizes_px: Sequence[int]) -> Iterator[Report]:
    """In this process, on one thread, and without an LLM."""
    inspector = build_inspector(replace(engine, llm_url=None, llm_model=None, llm_timeout=None))
    warm_up(inspector)
    for name, scene in SCENES.items():
        for size_px in sizes_px:
            [timing] = time_beside_opencv([inspector.with_recipe(scene.recipe)], [scene.frame(size_px)], _SECONDS_A_ROW)
            yield {
                "scene": name,
                "size_px": size_px,
                "verdict": timing.results[0].verdict.value,
                "regions": len(timing.results[0].regions),
                "ms": round(timing.ms, 2),
                "opencv_ms": round(timing.opencv_ms, 2),
                "times_opencv": round(timing.speed, 2),
                "steps_median_ms": {step: round(ms, 3) for step, ms in timing.steps_ms.items()},
            }


def shown(rows: Iterator[Report]) -> Iterator[Report]:
    """Print each row as it passes."""
    print("Simulated scenes on one thread, in ms, beside OpenCV's top-hat detector\n")
    headings = "".join(f"{heading:>8}" for heading in ("OpenCV", "ours", "speed", *_STEPS, "rest"))
    print(f"{'':<20}{'MP':>5}{'regions':>8}{headings}", flush=True)
    for row in rows:
        steps = [row["steps_median_ms"].get(step, 0) for step in _STEPS]
        times = "".join(f"{ms:>8.1f}" for ms in (*steps, max(row["ms"] - sum(steps), 0)))
        totals = f"{row['opencv_ms']:>8.1f}{row['ms']:>8.1f}{row['times_opencv']:>6.2f} ×"
        print(f"{row['scene']:<20}{row['size_px'] ** 2 / 1e6:>5.2f}{row['regions']:>8}{totals}{times}", flush=True)
        yield row
    print()
