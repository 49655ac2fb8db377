"""A scene that knows what each pixel is, and the poses of the things on it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.lab.simulator import geometry
from edge.lab.simulator.geometry import Field, Window, cover
from edge.lab.simulator.scene import Scene
from edge.pipeline.regions.learned.classes import PixelClass


class Pose(NamedTuple):
    """An origin in pixels, and the angle of its u axis in radians."""

    x: float
    y: float
    angle: float

    def at(self, u: float, v: float, turn: float = 0.0) -> "Pose":
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return Pose(self.x + u * cos - v * sin, self.y + u * sin + v * cos, self.angle + turn)

    def reach(self, half_u: float, half_v: float) -> tuple[float, float]:
        """Half the width and height of the upright box around a box at this pose."""
        cos, sin = abs(math.cos(self.angle)), abs(math.sin(self.angle))
        return half_u * cos + half_v * sin, half_u * sin + half_v * cos


@dataclass(slots=True)
class Board:
    """`plain` boards look drawn: flat greys, and little but the joints."""

    scene: Scene
    plain: bool
    classes: NDArray[np.uint8]
    regions: NDArray[np.int32]
    """Each pad and ball has its own number, from 1."""
    bare: NDArray[np.bool_]
    """The parts of a pad's land that solder never reached."""
    balls: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 3)))
    """The x, y and radius of each ball."""

    @staticmethod
    def empty(size: int, *, plain: bool) -> "Board":
        shape = (size, size)
        classes = np.full(shape, PixelClass.BOARD, np.uint8)
        return Board(Scene.empty(size), plain, classes, np.zeros(shape, np.int32), np.zeros(shape, bool))

    @property
    def size(self) -> int:
        return self.scene.size

    def axes(self, pose: Pose, half_u: float, half_v: float) -> tuple[Window, Field, Field]:
        """The window that holds a box, and its pixels' coordinates."""
        across, down = pose.reach(half_u + 2, half_v + 2)
        rows = geometry.window_around((pose.x, pose.y), down, self.size)[0]
        window = rows, geometry.window_around((pose.x, pose.y), across, self.size)[1]
        return window, *geometry.axes(window, (pose.x, pose.y), pose.angle)

    def add(self, window: Window, covered: Field, attenuation: Field | float, kind: PixelClass | None = None) -> None:
        """Put something that is not measured into the beam."""
        self.scene.other[window] += covered * attenuation
        if kind is not None:
            np.maximum(self.classes[window], (covered > 0.5) * np.uint8(kind), out=self.classes[window])

    def add_box(
        self, pose: Pose, half: tuple[float, float], corner: float, attenuation: float, kind: PixelClass | None = None
    ) -> None:
        window, u, v = self.axes(pose, *half)
        self.add(window, cover(geometry.rounded_box(u, v, *half, corner)), attenuation, kind)

    def paste(self, tile: Scene, left: int, top: int, bare: NDArray[np.bool_] | None = None) -> None:
        """Add a tile's attenuation. With `bare`, its part is a pad."""
        x0, y0 = max(left, 0), max(top, 0)
        x1, y1 = min(left + tile.size, self.size), min(top + tile.size, self.size)
        if x1 <= x0 or y1 <= y0:
            return
        here, there = np.s_[y0:y1, x0:x1], np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
        self.scene.material[here] += np.maximum(tile.material[there], 0)
        self.scene.other[here] += tile.other[there]
        if bare is not None:
            inside = tile.parts[there]
            self.scene.parts[here] |= inside
            self.scene.voids[here] |= tile.voids[there]
            self.scene.cracks[here] |= tile.cracks[there]
            self.bare[here] |= bare[there] & ~tile.voids[there]
            self.regions[here][inside] = self.regions.max() + 1
            self.classes[here][inside] = PixelClass.PAD
