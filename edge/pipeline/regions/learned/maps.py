"""Runs the locator's network on a copy of the picture, at the scale that suits the joints in it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge.pipeline.regions.learned.classes import PixelClass
from edge.pipeline.regions.learned.contract import CELL_PX, LOG_RADIUS, SIZE_STEP, channels_of, normalise, shrink

Floats: TypeAlias = NDArray[np.float32]
Network: TypeAlias = Callable[[Floats], Floats]
"""The contract's channels to its maps, each with a batch of one."""


@dataclass(frozen=True, slots=True, eq=False)
class Maps:
    """The network's answer to `levels`. `scale` is their size over the picture's, `cell` a cell's width and height."""

    levels: Floats
    values: Floats
    scale: float
    cell: NDArray[np.float64]

    def __getitem__(self, index: int) -> Floats:
        return np.asarray(self.values[index])

    def share(self, kind: PixelClass) -> float:
        """Of the picture's area."""
        return float(self.values[kind].mean())

    def ball_radius(self) -> float:
        """That of the typical ball, in the input's pixels."""
        weights = self.values[PixelClass.BALL] ** 2
        return math.exp(float((weights * self.values[LOG_RADIUS]).sum()) / (float(weights.sum()) + 1e-9))

    def in_picture(self, cells: NDArray[np.float64]) -> NDArray[np.float64]:
        """The x and y in the picture of places that are counted in cells. Both have pixel centres at whole numbers."""
        return (cells + 0.5) * self.cell - 0.5


def infer(network: Network, pixels: Floats, scale: float) -> Maps:
    height, width = pixels.shape
    columns, rows = (max(round(side * scale / SIZE_STEP), 1) * SIZE_STEP for side in (width, height))
    levels = normalise(shrink(pixels, (columns, rows)))
    cell = CELL_PX * np.array([width / columns, height / rows])
    return Maps(levels, network(channels_of(levels)[None])[0], math.sqrt(columns * rows / pixels.size), cell)
