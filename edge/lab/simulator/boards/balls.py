"""Solder balls with their lands and pores, drawn all at once as a stack of small tiles."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge.lab.simulator.boards.board import Board
from edge.lab.simulator.geometry import Field, cover, length
from edge.pipeline.regions.learned.classes import PixelClass


@dataclass(frozen=True, slots=True)
class View:
    """The beam's angle to the board's normal, and the direction in the picture along which it foreshortens."""

    tilt: float = 0.0
    heading: float = 0.0


def add_balls(rng: Generator, board: Board, balls: Field, present: Field, view: View, solder: float) -> None:
    """`balls` holds each site's x, y and radius. A site that is not `present` has only its land."""
    reach = math.ceil(balls[:, 2].max() * 1.35) + 1
    corners = np.floor(balls[:, :2]).astype(int) - reach
    steps = np.arange(2 * reach + 2, dtype=np.float32)
    x, y = ((corners - balls[:, :2]).astype(np.float32)[:, axis, None, None] for axis in (0, 1))
    x, y = x + steps, y + steps[:, None]
    u, v = (
        x * math.cos(view.heading) + y * math.sin(view.heading),
        y * math.cos(view.heading) - x * math.sin(view.heading),
    )
    radius = balls[:, 2, None, None].astype(np.float32)
    height = rng.choice([1.0, rng.uniform(0.5, 1)]).item()
    # A collapsed ball is a spheroid, which an oblique beam sees as an ellipse.
    squash = math.hypot(math.cos(view.tilt), max(height, 0.65) * math.sin(view.tilt))
    oval = 1 + _each(rng, balls, -1, 1) * (0 if board.plain else rng.uniform(0, 0.05))
    inside = radius - length(u / (squash * oval), v * oval)
    inward = ((inside + 0.3) / radius).clip(0, 1)
    chord = np.sqrt(inward * (2 - inward))
    flat_top = height + (1 - height) * math.sin(view.tilt)
    thickness = solder * np.where(rng.random(len(balls)) < 0.02, rng.uniform(0.45, 0.8), 1).astype(np.float32)
    material = thickness[:, None, None] * np.minimum(chord / flat_top, 1) * cover(inside)
    voids = _pores(rng, balls, material, u, v, squash, solder / flat_top) & (inside > 0)
    other = _lands(rng, balls, u, v, view, height, solder) * (not board.plain or rng.random() < 0.3)
    scene, last = board.scene, 0
    for index, (left, top) in enumerate(corners.tolist()):
        x0, y0, x1, y1 = (
            max(left, 0),
            max(top, 0),
            min(left + len(steps), board.size),
            min(top + len(steps), board.size),
        )
        here, there = np.s_[y0:y1, x0:x1], np.s_[index, y0 - top : y1 - top, x0 - left : x1 - left]
        scene.other[here] += other[there]
        if present[index]:
            last += 1
            scene.material[here] += material[there]
            scene.voids[here] |= voids[there]
            board.regions[here][inside[there] > 0] = last
    scene.parts = board.regions > 0
    board.classes[scene.parts] = PixelClass.BALL
    board.balls = balls[present] * (1, 1, squash**0.5)


def _each(rng: Generator, balls: Field, low: float, high: float) -> Field:
    return rng.uniform(low, high, (len(balls), 1, 1)).astype(np.float32)


def _pores(rng: Generator, balls: Field, material: Field, u: Field, v: Field, squash: float, solder: float) -> Field:
    """Take spheres, or flat voids at an interface, out of `material`. Return where they are."""
    radius = balls[:, 2, None, None].astype(np.float32)
    voids = np.zeros(material.shape, bool)
    flat, strength = rng.random() < 0.2, rng.uniform(0.6, 1.3)
    chance, large = rng.choice([0.05, 0.3, 0.6, 0.9]), rng.choice([0.02, 0.1, 0.3])
    for turn in range(rng.choice([1, 2, 3, 5])):
        gross = (_each(rng, balls, 0, 1) < large) & (turn == 0)
        share = np.where(gross, _each(rng, balls, 0.4, 0.75), _each(rng, balls, 0.09, 0.4))
        pore = np.maximum(share * radius, 1.3)
        # A large void may break through the ball's side.
        room = (radius * np.where(gross, 1.08, 0.92) - pore).clip(0).astype(np.float32)
        away, bearing = room * _each(rng, balls, 0, 1) ** 0.6, _each(rng, balls, 0, 2 * np.pi)
        some = np.flatnonzero(rng.random(len(balls)) < chance)
        a, b = u[some] - (away * np.cos(bearing) * squash)[some], v[some] - (away * np.sin(bearing))[some]
        oval = _each(rng, balls, 0.93, 1.07)[some]
        inside = pore[some] - length(a * oval, b / oval)
        inward = ((inside + 0.2) / (pore[some] * (0.4 if flat else 1))).clip(0, 1)
        depth = solder * strength * (_each(rng, balls, 0.15, 0.35) if flat else pore / radius)[some]
        material[some] -= np.minimum(depth * np.sqrt(inward * (2 - inward)) * cover(inside), material[some] * 0.97)
        voids[some] |= inside > 0
    return voids


def _lands(rng: Generator, balls: Field, u: Field, v: Field, view: View, height: float, solder: float) -> Field:
    """The copper on both sides of each ball, a clearance in a plane around some, and microvias in some."""
    radius = np.float32(np.median(balls[:, 2]))
    other = np.zeros_like(u)
    for side in (-1, 1):
        shift = side * radius * height * 0.7 * math.sin(view.tilt) + radius * rng.normal(0, 0.05)
        reach = length((u - np.float32(shift)) / math.cos(view.tilt), v)
        copper = solder * rng.choice([0, rng.uniform(0, 0.14)]).item()
        other += cover(radius * rng.uniform(0.55, 1.0) - reach) * copper
    if rng.random() < 0.3:
        cleared = _each(rng, balls, 0, 1) < rng.uniform(0.1, 1)
        other -= cover(radius * rng.uniform(1.15, 1.33) - reach) * cleared * np.float32(solder * rng.uniform(0.03, 0.2))
    if rng.random() < 0.25:
        via = radius * rng.uniform(0.15, 0.55) - reach
        barrel = cover(via, 2) - rng.uniform(0, 0.9) * cover(via - radius * rng.uniform(0.08, 0.18), 2)
        other += barrel * (_each(rng, balls, 0, 1) < rng.uniform(0.1, 1)) * np.float32(solder * rng.uniform(0.08, 0.35))
    return other
