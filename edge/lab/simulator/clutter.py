"""Structures above and below the solder. None of them is a void. Each function returns attenuation of about 1."""

import numpy as np
from numpy.random import Generator

from edge.lab.simulator import geometry
from edge.lab.simulator.geometry import Field, Point, cover, log_uniform


def _anywhere(rng: Generator, size: int, margin: float = 0.15) -> Point:
    return size * rng.uniform(margin, 1 - margin), size * rng.uniform(margin, 1 - margin)


def die(rng: Generator, size: int, angle: float) -> Field:
    """A chip, clip or copper plane, sometimes with a fillet of attach material around it."""
    u, v = geometry.axes(geometry.whole(size), _anywhere(rng, size, rng.choice([0.1, 0.42])), angle)
    half_u, half_v = size * rng.uniform(0.08, 0.42, 2)
    distance = geometry.rounded_box(u, v, float(half_u), float(half_v), rng.uniform(0, 4))
    body = cover(distance, rng.uniform(1, 2))
    if rng.random() < 0.35:
        fillet = np.exp(np.minimum(distance, 0) / rng.uniform(1.5, 7)) * (1 - body)
        return np.asarray(
            body * rng.uniform(0, 0.6) + fillet * (1 + 0.5 * geometry.smooth_field(rng, size, 40)).clip(0)
        )
    return body


def bumps(rng: Generator, size: int, angle: float) -> Field:
    """A block of flip-chip bumps or filled vias. Sintered ones are grainy."""
    u, v = geometry.axes(geometry.whole(size), _anywhere(rng, size, 0.3), angle)
    pitch_u = size * log_uniform(rng, 0.05, 0.2)
    pitch_v = pitch_u * rng.uniform(0.8, 1.3)
    radius = min(pitch_u, pitch_v) * rng.uniform(0.18, 0.45)
    block = (np.abs(u) < pitch_u * rng.integers(1, 6)) & (np.abs(v) < pitch_v * rng.integers(1, 4))
    reach = geometry.length(u % pitch_u - pitch_u / 2, (v % pitch_v - pitch_v / 2) * rng.uniform(0.85, 1.15))
    discs = cover(radius - reach, rng.uniform(1, 2)) * block
    if rng.random() < 0.3:
        grains = (geometry.smooth_field(rng, size, 1.5) + 0.7 * geometry.smooth_field(rng, size, 30) - 1).clip(0, 1)
        return np.asarray(discs * (1 - 0.7 * grains))
    return np.asarray(discs)


def studs(rng: Generator, size: int, largest_px: float) -> Field:
    """Dense discs: filled vias, solder beads, inclusions."""
    layer = np.zeros((size, size), np.float32)
    for _ in range(rng.integers(1, 5)):
        centre, radius = _anywhere(rng, size), log_uniform(rng, 1.5, max(largest_px, 2))
        window = geometry.window_around(centre, radius + 2, size)
        layer[window] += cover(radius - geometry.length(*geometry.axes(window, centre)))
    return layer


def weave(rng: Generator, size: int, angle: float) -> Field:
    """The glass cloth of a board, or a hatched plane."""
    u, v = geometry.axes(geometry.whole(size), (0, 0), angle)
    period = log_uniform(rng, 5, 30) / (2 * np.pi)
    return np.asarray(np.sin(u / period) + np.sin(v / period) * rng.uniform(0, 1))
