"""The material map: how much each place attenuates against the board or air around it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from accel.shapes import Box, Image

Levels: TypeAlias = NDArray[np.float32]


@dataclass(frozen=True, slots=True, eq=False)
class MaterialMap:
    """0 is the ground and 1 the darkest material. It is linear in the grey level, so gain and offset change nothing.

    `ground` holds a quadratic surface's coefficients, by the powers of y and x, which run from -1 to 1.
    `least_depth` keeps a ground that dips towards `darkest` from blowing the map up.
    """

    pixels: Image
    ground: NDArray[np.float64]
    darkest: float
    least_depth: float

    @property
    def grey_levels(self) -> float:
        """What 1 stands for, in the middle of the picture."""
        return max(float(self.ground[0, 0]) - self.darkest, self.least_depth)

    def within(self, box: Box, cell_px: int = 1) -> Levels:
        """The map of a box, as means over square cells. What is left over at the right and the bottom is left out."""
        x0, y0, x1, y1 = box
        columns, rows = max((x1 - x0) // cell_px, 1), max((y1 - y0) // cell_px, 1)
        crop = self.pixels[y0 : y0 + rows * cell_px, x0 : x0 + columns * cell_px]
        if cell_px > 1:
            crop = cv2.resize(crop, (columns, rows), interpolation=cv2.INTER_AREA)
        height, width = self.pixels.shape
        ground = (
            _powers(y0, rows, cell_px, height) @ self.ground.astype(np.float32) @ _powers(x0, columns, cell_px, width).T
        )
        depth = np.maximum(ground - np.float32(self.darkest), np.float32(self.least_depth))
        ground -= crop
        ground /= depth
        return np.asarray(ground)

    def whole(self, cell_px: int) -> Levels:
        return self.within((0, 0, self.pixels.shape[1], self.pixels.shape[0]), cell_px)


def powers(places_px: NDArray[np.float64], side_px: int) -> NDArray[np.float64]:
    """(n, 3): the powers 0, 1 and 2 of places along a side, scaled to run from -1 to 1."""
    return np.vander(2 * places_px / side_px - 1, 3, increasing=True)


@lru_cache(maxsize=512)
def _powers(start_px: int, cells: int, cell_px: int, side_px: int) -> Levels:
    return powers(start_px + cell_px * (np.arange(cells) + 0.5), side_px).astype(np.float32)
