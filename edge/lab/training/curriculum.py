"""What the network is shown: an endless mix of simulated frames, and a user's own among them."""

from collections import deque
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from accel.shapes import Image, Mask
from edge.lab.simulator import Kind, simulate
from edge.lab.training.examples import Example, Sheet, random_crop, sheets_of
from edge.pipeline.joint_types import Find

# The share of each kind of frame under each kind of recipe, its range of sizes, and the weight of its errors.
# Voids are few on a part, so its errors count more. Some frames come under the wrong recipe, as they do in use.
_MIX: tuple[tuple[float, Kind, Find, tuple[int, int], float], ...] = (
    (0.50, "pad", "pads", (150, 280), 1.0),
    (0.03, "pad", "silhouettes", (130, 240), 1.0),
    (0.30, "part", "silhouettes", (150, 210), 2.0),
    (0.13, "ball-grid", "balls", (96, 160), 1.0),
    (0.04, "ball-grid", "pads", (96, 160), 1.0),
)
# A simulated frame costs as much as learning from three crops. More reuse is faster and less varied.
_CROPS_PER_FRAME = 12
# Frames to draw crops from: more spreads a frame's reuse further apart, at 0.5 MB each.
_POOL_FRAMES, _FIRST_FRAMES = 1500, 24
# In fine-tuning, this share stays simulated so that cracks and other products are not forgotten.
_REHEARSAL_SHARE = 0.15
_CROPS_PER_OWN_FRAME, _REGIONS_PER_FRAME = 2, 8


def simulated_crops(rng: Generator) -> Iterator[Sheet]:
    pool: deque[list[Sheet]] = deque(maxlen=_POOL_FRAMES)
    while True:
        if sheets := _simulated_sheets(rng):
            pool.append(sheets)
        for _ in range(_CROPS_PER_FRAME if len(pool) >= _FIRST_FRAMES else 0):
            yield random_crop(rng, pool[rng.integers(len(pool))])


def own_crops(rng: Generator, examples: Sequence[Example]) -> Iterator[Sheet]:
    """Every example must have a region."""
    rehearsal = simulated_crops(rng)
    while True:
        sheets = sheets_of(rng, examples[int(rng.integers(len(examples)))], _REGIONS_PER_FRAME)
        for _ in range(_CROPS_PER_OWN_FRAME):
            yield next(rehearsal) if rng.random() < _REHEARSAL_SHARE else random_crop(rng, sheets)


def _simulated_sheets(rng: Generator) -> list[Sheet]:
    _, kind, find, sizes, weight = _MIX[rng.choice(len(_MIX), p=[row[0] for row in _MIX])]
    sample = simulate(kind, int(rng.integers(1 << 62)), int(rng.integers(*sizes)), varied=True)
    example = Example(sample.image, _roughly(rng, sample.parts, kind), sample.voids, sample.cracks, find)
    return sheets_of(rng, example, 4, weight)


def _roughly(rng: Generator, parts: Image, kind: Kind) -> Mask:
    """The regions as a threshold or a hurried hand would give them."""
    if kind == "pad" and rng.random() < 0.4:
        turn = cv2.getRotationMatrix2D((len(parts) / 2, len(parts) / 2), rng.normal(0, 1), rng.uniform(0.96, 1.07))
        turn = turn + np.outer(rng.normal(0, 2, 2), [0, 0, 1])
        parts = cv2.warpAffine(parts, turn, parts.shape, flags=cv2.INTER_NEAREST)
    if kind != "ball-grid" and rng.random() < (0.3 if kind == "pad" else 0.06):
        parts = cv2.morphologyEx(parts, cv2.MORPH_CLOSE, np.ones((41, 41), np.uint8), borderValue=0)
    grow = int(rng.choice([-2, -1, -1, 0, 0, 0, 0, 1, 1, 2]))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(grow) + 1,) * 2)
    return np.asarray(cv2.morphologyEx(parts, cv2.MORPH_DILATE if grow > 0 else cv2.MORPH_ERODE, disc), np.uint8)
