"""Fits the level of the board or air, against which the material map is read.

The bright class of a grid of samples is fitted by a quadratic surface. Samples well under the surface are copper or a
package, so they are left out and the rest is fitted again.
"""

import numpy as np

from edge.pipeline.material import MaterialMap, powers
from edge.pipeline.picture import Picture

# Samples along each side. More follow a narrow margin of air, and cost time.
SAMPLES = 32
# A sample this share of the contrast under the surface is not ground. Lower leaves out fainter copper, and shading too.
BELOW_GROUND = 0.06
REFITS = 3
# Holds the surface flat where no sample bends it: in weights of one sample, for the constant, slopes and curvatures.
_RIDGE = np.diag([0.0, 1.0, 2.0, 1.0, 2.0, 2.0])
_POWERS_OF_Y, _POWERS_OF_X = [0, 0, 0, 1, 1, 2], [0, 1, 2, 0, 1, 0]
# The darkest share of the picture that is put down to noise and specks.
DARKEST_SHARE = 0.001


def material_map(picture: Picture) -> MaterialMap:
    height, width = picture.pixels.shape
    rows, columns = ((np.arange(SAMPLES) * 2 + 1) * side // (2 * SAMPLES) for side in (height, width))
    levels = picture.pixels[rows[:, None], columns].astype(np.float64).ravel()
    down, across = powers(rows + 0.5, height)[:, None, _POWERS_OF_Y], powers(columns + 0.5, width)[:, _POWERS_OF_X]
    terms = (down * across).reshape(len(levels), -1)
    fit, bright = np.array([picture.air, 0, 0, 0, 0, 0]), levels > picture.threshold
    slack = BELOW_GROUND * picture.contrast + picture.roughness
    for _ in range(REFITS):
        if not bright.any():
            break
        chosen = terms[bright]
        fit = np.linalg.solve(chosen.T @ chosen + _RIDGE, chosen.T @ levels[bright])
        bright = levels > terms @ fit - slack
    ground = np.zeros((3, 3))
    ground[_POWERS_OF_Y, _POWERS_OF_X] = fit
    counts = picture.counts[picture.low : picture.threshold + 1].cumsum()
    darkest = min(picture.low + int(counts.searchsorted(DARKEST_SHARE * picture.pixels.size)), picture.material)
    return MaterialMap(picture.pixels, ground, darkest, max(picture.contrast / 2, 1))
