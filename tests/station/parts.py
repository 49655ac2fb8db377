"""Small frames of a known verdict under the recipe `part`."""

import numpy as np


def part(void_side_px=0, seed=0, void_width_px=None):
    random = np.random.default_rng(seed)
    pixels = np.full((128, 128), 200.0)
    pixels[14:114, 14:114] = 70
    pixels[50 : 50 + void_side_px, 50 : 50 + (void_width_px or void_side_px)] = 120
    return np.rint(pixels + random.normal(0, 2, pixels.shape)).astype(np.uint8)


def exposure(image, number):
    """The same part taken again: the air in one corner differs."""
    again = image.copy()
    again[0, :8] = 197 + np.array([number >> 3 * place & 7 for place in range(8)])
    return again


GOOD, BAD = part(), part(20)
# Its void is 1.5 % of the part, which is the limit, so any interval spans that.
DOUBTFUL = part(10, void_width_px=15)
