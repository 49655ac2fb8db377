"""Where a package's balls are, in pitches from its centre."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Pattern: TypeAlias = Literal["full", "depopulated", "staggered", "scattered"]


def ball_map(rng: Generator, pattern: Pattern, columns: int, rows: int) -> NDArray[np.float64]:
    """(n, 2). No two sites are much less than a pitch apart."""
    if pattern == "staggered":
        step = (0.5, 0.866) if rng.random() < 0.5 else (0.707, 0.707)
        columns, rows = round(columns / step[0]) | 1, round(rows / step[1]) | 1
    across, down = (axis.ravel() for axis in np.meshgrid(np.arange(columns), np.arange(rows)))
    sites = np.column_stack([across - (columns - 1) / 2, down - (rows - 1) / 2])
    inset = np.array([columns - 1, rows - 1]) / 2 - np.abs(sites)
    ring, keep = inset.min(axis=1), np.ones(len(sites), bool)
    if pattern == "scattered":
        pitch = np.where(ring < 2, 1.25, rng.uniform(1.25, 1.6))[:, None]
        sites = (sites * 1.25 + rng.uniform(-1, 1, sites.shape) * (pitch - 1) / 2.2)[
            (rng.random(len(sites)) < np.where(ring < 2, 0.95, rng.uniform(0.3, 0.9))) | (across + down == 0)
        ]
        return np.asarray(sites)
    if pattern == "depopulated" or (pattern == "staggered" and rng.random() < 0.4):
        outer, form = rng.integers(2, 5), rng.random()
        if form < 0.7:
            keep = (ring < outer) | ((ring >= outer + rng.integers(1, 4)) & (form < 0.4))
        elif form < 0.85 and columns > 5:
            keep = inset[:, 0] < min(outer, (columns - 2) // 2)
        if form >= 0.85 or rng.random() < 0.3:
            keep &= (inset.sum(axis=1) >= rng.integers(1, 3)) | (len(sites) < 25)
    if pattern == "staggered":
        return np.asarray(sites[keep & ((across + down) % 2 == 0)] * step)
    return np.asarray(sites[keep])
