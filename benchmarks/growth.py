"""How time and memory grow with the frame. The memory figures need Linux."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.table import MODES, row, warm_inspector
from benchmarks.worst_cases import WORST_CASES, porous_part
from edge.lab.speed.scenes import SCENES

SMALL_PX, LARGE_PX, LARGEST_PX = 949, 3000, 10_000


def _least_ms(inspector, frame, seconds):
    """The quickest of the inspections that fit in `seconds`, and a result."""
    times = []
    while not times or sum(times) < seconds:
        start = time.perf_counter()
        result = inspector.inspect(frame)
        times.append(time.perf_counter() - start)
    return 1000 * min(times), result


def pixels(_, seconds):
    """A scene's larger frame shows the same more finely, and a worst case's shows ten times as much."""
    engines = {mode: warm_inspector(mode) for mode in MODES}
    drawings = {name: (scene.recipe, scene.frame) for name, scene in SCENES.items()}
    for name, (recipe, draw) in (drawings | {name: ("part", draw) for name, draw in WORST_CASES.items()}).items():
        frames = draw(SMALL_PX), draw(LARGE_PX)
        for mode, engine in engines.items():
            (small, few), (large, many) = (_least_ms(engine.with_recipe(recipe), f, seconds / 10) for f in frames)
            found = (
                f"regions {len(few.regions)}, {len(many.regions)}; findings {len(few.findings)}, {len(many.findings)}"
            )
            figure = f"{large / small:.1f} × ({large:.0f} against {small:.0f} ms)"
            row(f"10 × the pixels, {name}, {mode}", figure, f"≤ 12 ×; {found}")


def _largest(mode, side_px):
    ms, result = _least_ms(warm_inspector(mode), porous_part(side_px), 0)
    peak_kb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return f"{ms / 1000:.1f} s, {peak_kb * 1024 / 1e9:.2f} GB; {result.verdict.value}, {len(result.findings)} findings"


def largest(*_):
    """The peak is that of a whole new process, with the frame in it."""
    for mode in MODES:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            row(
                f"A porous part of 100 MP, {mode}",
                process.submit(_largest, mode, LARGEST_PX).result(),
                "≤ 30 s, ≤ 1.5 GB",
            )
