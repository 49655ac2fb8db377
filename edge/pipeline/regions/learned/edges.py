"""Moves an outline that was drawn on a small copy onto the picture's own edge.

Along each point's normal, the rise from dark to bright is sampled, and averaged with that of its neighbours. A point
goes to the peak of the rise. Where there is none, as across an open void or a bare land, it stays where it is.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.pipeline.regions.learned.maps import Floats

Points = NDArray[np.float64]

_STEPS = np.linspace(-1, 1, 13, dtype=np.float32)
_MIDDLES = (_STEPS[1:] + _STEPS[:-1]) / 2
# Of two edges in reach, the nearer is preferred.
_PRIOR = np.exp(-(_MIDDLES**2))
# A peak below this share of the outline's strong ones has little say.
_WEAK_SHARE = 0.2
MAX_POINTS = 1200


def snapped(pixels: Floats, outline: Points, spacing_px: float, reach_px: float) -> Points:
    """`outline` is (n, 2), closed, and runs anticlockwise on the screen. Its edge is looked for within `reach_px`."""
    points = _evenly(outline, spacing_px)
    along = _smoothed(np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0), 0.8)
    outward = along[:, ::-1] * (-1, 1) / (np.hypot(*along.T)[:, None] + 1e-9)
    x, y = ((points[:, axis, None] + outward[:, axis, None] * reach_px * _STEPS).astype(np.float32) for axis in (0, 1))
    rises = np.diff(_smoothed(_sampled(pixels, x, y), 1.1), axis=1)
    # A dome rises all the way, and has no edge there.
    peaks = (rises - np.maximum(np.minimum(rises[:, :1], rises[:, -1:]), 0)).clip(0) * _PRIOR
    heights = peaks.max(axis=1)
    tops = (peaks - 0.5 * heights[:, None]).clip(0)
    offsets = tops @ _MIDDLES / (tops.sum(axis=1) + 1e-9)
    weak = _WEAK_SHARE * np.sort(heights)[len(heights) * 3 // 4] + 1e-9
    trust = heights**2 / (heights**2 + weak**2) * (heights > 0.5 * rises.max(axis=1) * _PRIOR.min())
    sums = _smoothed(np.column_stack([offsets * trust, trust]), 1.1)
    moved: Points = points + outward * (reach_px * sums[:, :1] / (sums[:, 1:] + 0.05))
    # The frame's edge is no edge of the pad.
    beyond = (points < 0) | (points > np.array(pixels.shape[::-1]) - 1)
    return np.where(beyond, points, moved)


def _sampled(pixels: Floats, x: Floats, y: Floats) -> Floats:
    height, width = pixels.shape
    x, y = x.clip(0, width - 1.01), y.clip(0, height - 1.01)
    left, top = x.astype(np.intp), y.astype(np.intp)
    at, flat = top * width + left, pixels.reshape(-1)
    upper, lower = (flat[row] + (flat[row + 1] - flat[row]) * (x - left) for row in (at, at + width))
    return np.asarray(upper + (lower - upper) * (y - top))


def _evenly(outline: Points, spacing_px: float) -> Points:
    closed = np.vstack([outline, outline[:1]])
    way = np.append(0, np.hypot(*np.diff(closed, axis=0).T).cumsum())
    stops = np.linspace(0, way[-1], int(np.clip(way[-1] / spacing_px, 16, MAX_POINTS)), endpoint=False)
    return np.column_stack([np.interp(stops, way, closed[:, axis]) for axis in (0, 1)])


def _smoothed(values: NDArray[np.floating], sigma: float) -> Points:
    """Along the first axis, which is closed."""
    reach = int(3 * sigma)
    wrapped = np.concatenate([values[-reach:], values, values[:reach]])
    return np.asarray(cv2.GaussianBlur(wrapped, (1, 2 * reach + 1), 0, sigmaY=sigma)[reach:-reach], np.float64)
