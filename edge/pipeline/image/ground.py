"""Fits the level of the board or air, against which the material map is read.

The bright class of a grid of samples is fitted by a quadratic surface. Samples well under the surface are copper or a
package, so they are left out and the rest is fitted again.
"""

from accel.cells import fit_ground
from edge.pipeline.material import MaterialMap
from edge.pipeline.picture import Picture

# Samples along each side. More follow a narrow margin of air, and cost time.
SAMPLES = 32
# A sample this share of the contrast under the surface is not ground. Lower leaves out fainter copper, and shading too.
BELOW_GROUND = 0.06
REFITS = 3
# The darkest share of the picture that is put down to noise and specks.
DARKEST_SHARE = 0.001


def material_map(picture: Picture) -> MaterialMap:
    slack = BELOW_GROUND * picture.contrast + picture.roughness
    ground = fit_ground(picture.pixels, SAMPLES, float(picture.threshold), slack, REFITS, float(picture.air))
    counts = picture.counts[picture.low : picture.threshold + 1].cumsum()
    darkest = min(picture.low + int(counts.searchsorted(DARKEST_SHARE * picture.pixels.size)), picture.material)
    return MaterialMap(picture.pixels, ground, float(darkest), max(picture.contrast / 2, 1.0))
