"""Turns one region into a model's input. Training uses the same code, and saved models depend on every number in it."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from accel.planes import input_planes, sampled_levels
from accel.shapes import Box, Image, Mask
from edge.pipeline.joint_types import JointType

# The darkest and brightest shares of a region are left out of its range, so that a few wild pixels cannot set it.
_LOW_SHARE, _HIGH_SHARE = 0.01, 0.995
# The roughest share of a region is taken for edges and left out of its noise.
_SMOOTH_SHARE = 0.7
# The mean size of that smooth share of second differences, for white noise of unit spread.
_ROUGHNESS_PER_SIGMA = 1.16
# Noise is at least this share of the range. Lower brings out fainter voids, and compression artefacts too.
_NOISE_FLOOR = 0.01
# Detail is taken against the mean of a square this wide: wider keeps larger voids, and more of the shading.
DETAIL_WINDOW_PX = 25
# Levels come from about this many pixels: more are steadier and slower.
_SAMPLE_PX = 8192
# A larger crop is resized in its own integer type, which saves memory and rounds a little.
_FLOAT_RESIZE_PX = 1 << 24


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """A region's box at one scale, with the grey levels that normalise it."""

    pixels: NDArray[Any]
    inside: Mask
    solder: bool
    low: float
    span: float
    noise: float

    def planes(self, rows: slice = slice(None), columns: slice = slice(None)) -> NDArray[np.float32]:
        """(4, height, width): level, detail, region and solder, all zero outside the region."""
        pixels, inside = self.pixels[rows, columns].astype(np.float32, "C"), self.inside[rows, columns].copy()
        return input_planes(pixels, inside, self.low, self.span, self.noise, self.solder, DETAIL_WINDOW_PX // 2)

    def planes_in(self, box: Box) -> NDArray[np.float32]:
        """What `planes` holds within a box."""
        (x0, y0, x1, y1), reach = box, DETAIL_WINDOW_PX // 2
        left, top = min(x0, reach), min(y0, reach)
        planes = self.planes(slice(y0 - top, y1 + reach), slice(x0 - left, x1 + reach))
        return planes[:, top : top + y1 - y0, left : left + x1 - x0]


def natural_scale(joint: JointType, area_px: int) -> float:
    """Voids in solder grow with the joint. Those in other parts do not, so parts keep their size."""
    if joint.side_px is None:
        return 1.0
    return float(min(joint.side_px / area_px**0.5, joint.max_enlargement))


def view_of(crop: Image, inside: Mask, scale: float, joint: JointType) -> View:
    """`crop` has dark material and bright voids, and `inside` is 255 on the region."""
    shape = (max(round(crop.shape[0] * scale), 1), max(round(crop.shape[1] * scale), 1))
    if shape != crop.shape:
        crop = resized(crop.astype(np.float32) if crop.size <= _FLOAT_RESIZE_PX else crop, shape)
        inside = (resized(inside, shape) > 127).view(np.uint8)
    return View(crop, inside, joint.solder, *_levels(crop, inside))


def resized(array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Averages when shrinking, and interpolates linearly when enlarging."""
    if array.shape == shape:
        return array
    shrinking = shape[0] * shape[1] < array.size
    return cv2.resize(array, shape[::-1], interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def _levels(pixels: NDArray[Any], inside: Mask) -> tuple[float, float, float]:
    """The region's low level, its range and its noise, from evenly spaced rows."""
    step = max(min(pixels.size // _SAMPLE_PX, len(pixels) // 32), 1)
    shares, rows = (_LOW_SHARE, _HIGH_SHARE, _SMOOTH_SHARE), slice(step // 2, None, step)
    low, high, bend = sampled_levels(pixels[rows].astype(np.float32, "C"), inside[rows].copy(), *shares)
    if math.isnan(low):  # The region lies between those rows.
        values = pixels[inside != 0].astype(np.float32)[None]
        if not values.size:
            return 0.0, 1.0, 1.0
        low, high, _ = sampled_levels(values, np.ones(values.shape, np.uint8), *shares)
    span = high - low
    if span <= 1e-5 * high:  # Flat but for a few pixels, or but for the rounding of a resize.
        span = max(float(pixels[inside != 0].max()) - low, 0.01 * high) or 1.0
    return low, span, max(bend / _ROUGHNESS_PER_SIGMA, _NOISE_FLOOR * span)
