"""Slow, obvious versions of the kernels, and the inputs that they are compared on."""

import numpy as np
from hypothesis import strategies as st
from scipy import ndimage

from edge.pipeline.image.pixels import as_frame


@st.composite
def generators(draw):
    return np.random.default_rng(draw(st.integers(0, 2**32 - 1)))


@st.composite
def masks(draw, smallest=1, largest=40):
    """From speckle to smooth blobs, at any density."""
    rng, shape = draw(generators()), draw(st.tuples(*[st.integers(smallest, largest)] * 2))
    field = ndimage.gaussian_filter(rng.random(shape), draw(st.sampled_from([0, 0, 1, 3])))
    return field >= np.quantile(field, draw(st.floats(0, 0.95)))


@st.composite
def images(draw, smallest=1, largest=40):
    rng, shape = draw(generators()), draw(st.tuples(*[st.integers(smallest, largest)] * 2))
    dtype, top = draw(st.sampled_from([(np.uint8, 4), (np.uint8, 256), (np.uint16, 4096), (np.uint16, 65536)]))
    return as_frame(rng.integers(0, top, shape).astype(dtype))


def worst_cases():
    y, x = np.mgrid[:33, :41]
    rings = np.minimum(np.minimum(y, 32 - y), np.minimum(x, 40 - x)) % 2 == 0
    snake = (x % 2 == 0) | ((x % 4 == 1) & (y == 0)) | ((x % 4 == 3) & (y == 32))
    return {
        "empty": x < 0,
        "full": x >= 0,
        "checkerboard": (x + y) % 2 == 0,
        "comb": (x % 2 == 0) | (y == 32),
        "diagonals": (x - y) % 3 == 0,
        "rings": rings,
        "snake": snake,
    }


def label_image(shapes, shape):
    labels = np.zeros(shape, int)
    for index in range(len(shapes)):
        for y, x0, x1 in shapes[index]:
            labels[y, x0:x1] = index + 1
    return labels


def otsu_spread(image, threshold):
    dark, bright = image[image <= threshold], image[image > threshold]
    return dark.size * bright.size * (bright.mean() - dark.mean()) ** 2 if dark.size and bright.size else 0


def opening(grid, inside, window):
    padded = np.pad(np.where(inside, grid, 65535), window - 1, constant_values=65535)
    windows = np.lib.stride_tricks.sliding_window_view
    return windows(windows(padded, (window, window)).min(axis=(2, 3)), (window, window)).max(axis=(2, 3))


def ring_contrast(image, own, every, region, ring_px):
    ring = (ndimage.distance_transform_edt(~own) <= ring_px) & region & ~every
    return image[own].mean() - image[ring].mean() if ring.any() else 0
