"""A frame as every step after the check sees it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from accel.core import Core
from accel.shapes import Image
from edge.pipeline.result import Reason

# Otsu splits pure noise into classes about 1.5 to 2 times as far apart as neighbouring pixels are.
MIN_STRUCTURE = 2.5


@dataclass(frozen=True, slots=True)
class Band:
    """Lines `start` to `stop` that show nothing: rows for axis 0, columns for axis 1."""

    axis: int
    start: int
    stop: int

    def touches(self, boxes: NDArray[np.int64]) -> NDArray[np.bool_]:
        return (boxes[:, 1 - self.axis] <= self.stop) & (boxes[:, 3 - self.axis] >= self.start)


@dataclass(frozen=True, slots=True)
class Picture:
    """The part of a frame that holds the image, turned so that material is dark, with its levels."""

    core: Core
    origin: tuple[int, int]
    bands: tuple[Band, ...]
    counts: NDArray[np.uint32]
    low: int
    high: int
    white: int
    threshold: int
    material: float
    air: float
    roughness: float
    faults: tuple[Reason, ...]

    @property
    def pixels(self) -> Image:
        return self.core.image

    @property
    def contrast(self) -> float:
        return self.air - self.material
