"""Test patterns as people draw them to check a gauge: flat greys, square and round voids, and little or no noise."""

import numpy as np
from numpy.random import Generator

from edge.lab.simulator import geometry
from edge.lab.simulator.geometry import cover, log_uniform
from edge.lab.simulator.sample import Sample


def pattern(rng: Generator, size: int) -> Sample:
    """A rectangle that may fill the frame, with up to five voids."""
    half_u, half_v = (size * rng.uniform(0.33, 0.56, 2)).tolist()
    u, v = geometry.axes(geometry.whole(size), (size / 2, size / 2))
    parts, voids = geometry.rounded_box(u, v, half_u, half_v) > 0, np.zeros((size, size), bool)
    air, material = rng.uniform(170, 245), rng.uniform(20, 110)
    levels, void = (
        np.where(parts, material, air).astype(np.float32),
        material + (air - material) * rng.uniform(0.12, 0.8),
    )
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3, 5])):
        radius = log_uniform(rng, 2, 0.3 * size if rng.random() < 0.35 else 9)
        x, y = (rng.uniform(-1, 1) * max(min(half, size / 2) - radius - 4, 0) for half in (half_u, half_v))
        corner = radius * rng.integers(2)
        distance = geometry.rounded_box(
            u - x, v - y, radius, radius if corner else radius * rng.uniform(0.5, 1), corner
        )
        share = cover(distance, rng.choice([1e-3, 1]).item()) * parts
        levels, voids = levels + (void - levels) * share, voids | (share > 0.5)
    levels = geometry.blur(levels, rng.choice([0, rng.uniform(0, 1.4)]).item())
    levels += geometry.white_noise(rng, levels.shape) * rng.choice([0, 0, 1, 2, 4]).item()
    masks = (mask.astype(np.uint8) * 255 for mask in (parts, voids, np.zeros_like(voids)))
    return Sample(np.rint(levels).clip(0, 255).astype(np.uint8), *masks)
