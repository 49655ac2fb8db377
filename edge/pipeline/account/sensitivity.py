"""The smallest void that a region would show, from its own noise and texture.

By Rose's criterion a spot shows when its contrast is several times the spread of the means over spots of its size. That
spread is read in the region itself, clear of its voids, at each of several sizes.
"""

import math

import cv2
import numpy as np

from edge.pipeline.account.inside import Interior

ROSE_SIGMAS = 4.0
# The spread is read from no fewer cells than this.
MIN_CELLS = 24
# Of a cell less the mean of the 5 × 5 around it, for white noise, and from a median absolute value to σ.
_TO_SIGMA = 1.4826 / math.sqrt(24 / 25)


def smallest_in_noise_px(noise: float, contrast: float, rim_px: float) -> float:
    """In white noise of that σ. Blur spreads a void's contrast over the noise of a wider spot."""
    if contrast <= 0:
        return math.inf
    sharp_px = 2 * ROSE_SIGMAS * noise / (math.sqrt(math.pi) * contrast)
    return math.sqrt(sharp_px * (sharp_px + math.hypot(sharp_px, 2 * rim_px)) / 2)


def smallest_in_texture_px(interior: Interior, contrast: float) -> float:
    """Twice the largest cell at which the texture still drowns `contrast`, in the map's units. 0 if there is none."""
    free, cell_px, smallest_px = interior.free.astype(np.float32), interior.cells.cell_px, 0.0
    levels = interior.cells.levels * free
    while min(free.shape) >= 10:
        size = free.shape[1] // 2, free.shape[0] // 2
        levels, free = (
            np.asarray(cv2.resize(one, size, interpolation=cv2.INTER_AREA), np.float32) for one in (levels, free)
        )
        cell_px, whole = 2 * cell_px, free > 0.99
        if np.count_nonzero(whole) < MIN_CELLS:
            break
        around = cv2.blur(levels, (5, 5))[whole] / cv2.blur(free, (5, 5))[whole]
        deviations = abs(levels[whole] - around)
        drowning = ROSE_SIGMAS * _TO_SIGMA * np.partition(deviations, len(around) // 2)[len(around) // 2] / contrast
        smallest_px = max(smallest_px, 2 * cell_px * min(float(drowning), 1) ** 2) if drowning > 0.5 else smallest_px
    return smallest_px
