"""Frames whose cost could grow faster than their size. All are 8-bit and square, for the `part` recipe.

Their features keep their size in pixels, so ten times the pixels hold ten times as much. The boxes of bars and rings
overlap, so any step that passes over each shape's box pays for the frame many times.

    python benchmarks/worst_cases.py
"""

import math
import time
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from edge import Inspector

Frame = NDArray[np.uint8]

AIR, VOID, MATERIAL, NOISE = 220, 120, 60, 2
PORE_PITCH_PX, STRIPE_PITCH_PX, MARGIN_PX = 40, 48, 24


def porous_part(side_px: int) -> Frame:
    """One part with a pore of 3 to 8 px radius about every 40 px."""
    frame, rng = _plate(side_px), np.random.default_rng(0)
    places = range(MARGIN_PX + PORE_PITCH_PX, side_px - MARGIN_PX - PORE_PITCH_PX, PORE_PITCH_PX)
    for y in places:
        for x in places:
            dx, dy, radius = rng.integers((-8, -8, 3), 9).tolist()
            cv2.circle(frame, (x + dx, y + dy), radius, (VOID,), cv2.FILLED)
    return _exposed(frame)


def diagonal_bars(side_px: int) -> Frame:
    """Separate parts."""
    return _exposed(_with_bars(np.full((side_px, side_px), AIR, np.uint8), MATERIAL, 20))


def diagonal_cracks(side_px: int) -> Frame:
    """Inside one part."""
    return _exposed(_with_bars(_plate(side_px), VOID, 6))


def nested_rings(side_px: int) -> Frame:
    """Separate parts."""
    return _exposed(_with_rings(np.full((side_px, side_px), AIR, np.uint8), MATERIAL, 20))


def nested_cracks(side_px: int) -> Frame:
    """Inside one part."""
    return _exposed(_with_rings(_plate(side_px), VOID, 6))


WORST_CASES: dict[str, Callable[[int], Frame]] = {
    "porous part": porous_part,
    "diagonal bars": diagonal_bars,
    "diagonal cracks": diagonal_cracks,
    "nested rings": nested_rings,
    "nested cracks": nested_cracks,
}


def _plate(side_px: int) -> Frame:
    frame = np.full((side_px, side_px), AIR, np.uint8)
    frame[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX] = MATERIAL
    return frame


def _with_bars(frame: Frame, level: int, width_px: int) -> Frame:
    low, high = 3 * MARGIN_PX, len(frame) - 3 * MARGIN_PX
    for offset in range(0, high - low - STRIPE_PITCH_PX, round(STRIPE_PITCH_PX * math.sqrt(2))):
        cv2.line(frame, (low + offset, low), (high, high - offset), (level,), width_px)
        cv2.line(frame, (low, low + offset), (high - offset, high), (level,), width_px)
    return frame


def _with_rings(frame: Frame, level: int, width_px: int) -> Frame:
    middle = len(frame) // 2
    for radius in range(STRIPE_PITCH_PX, middle - 2 * MARGIN_PX, STRIPE_PITCH_PX):
        cv2.circle(frame, (middle, middle), radius, (level,), width_px)
    return frame


def _exposed(frame: Frame) -> Frame:
    """Blurred and noisy. Row by row, so that a large frame needs little more than its own memory."""
    cv2.GaussianBlur(frame, (0, 0), 1, dst=frame)
    rng = np.random.default_rng(0)
    for row in frame:
        row[:] = np.rint(row + NOISE * rng.standard_normal(len(row), np.float32))
    return frame


def main() -> None:
    cv2.setNumThreads(1)
    inspector = Inspector(rules_only=True, device="cpu")
    inspector.warm_up()
    for name, draw in WORST_CASES.items():
        times_ms = []
        for frame in (draw(949), draw(3000)):
            start = time.process_time()
            verdict = inspector.inspect(frame).verdict
            times_ms.append(1000 * (time.process_time() - start))
        small, large = times_ms
        print(f"{name:16} 0.9 MP {small:6.0f} ms   9 MP {large:6.0f} ms   {large / small:4.1f} times   {verdict.value}")


if __name__ == "__main__":
    main()
