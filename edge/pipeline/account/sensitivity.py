"""The smallest void that a region would show, from its own noise and texture.

By Rose's criterion a spot shows when its contrast is several times the spread of the means over spots of its size. That
spread is read in the region itself, clear of its voids, at each of several sizes.
"""

import math

from accel.cells import texture_by_size
from edge.pipeline.account.inside import Interior

ROSE_SIGMAS = 4.0
# The spread is read from no fewer cells than this.
MIN_CELLS = 24
# Past this many doublings and this width, what varies is shading, against which a void's edge still shows.
SIZES, SHADING_PX = 2, 8
# Texture that drowns less of the contrast than this hides nothing that the noise does not.
MIN_DROWNING = 0.8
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
    cells, smallest_px = interior.cells, 0.0
    for halvings, spread in enumerate(texture_by_size(cells.levels, interior.free, MIN_CELLS).tolist(), start=1):
        if halvings > SIZES and cells.cell_px << halvings > SHADING_PX:
            break
        if (drowning := ROSE_SIGMAS * _TO_SIGMA * spread / contrast) > MIN_DROWNING:
            smallest_px = max(smallest_px, 2 * (cells.cell_px << halvings) * min(drowning, 1) ** 2)
    return smallest_px
