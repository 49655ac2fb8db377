"""Scenes crowded with what is most easily taken for a void: open vias, and the gaps in copper behind a ball."""

import numpy as np
from numpy.random import Generator

from edge.lab.simulator import geometry
from edge.lab.simulator.boards import packages
from edge.lab.simulator.boards.board import Board
from edge.lab.simulator.boards.grids import grid_scene
from edge.lab.simulator.boards.pads import pad_scene
from edge.lab.simulator.boards.substrate import discs
from edge.lab.simulator.geometry import Field, log_uniform

# An open via's plating shows as a ring of at least this many times the noise, or nothing would tell it from a void.
_FAINTEST_WALL = 2.5


def pad_with_open_vias(rng: Generator, size: int) -> Board:
    """The bores go through the solder and the copper under it, so they are brighter than any void."""
    board = pad_scene(rng, size, packages.layer if rng.random() < 0.7 else packages.qfn, size * rng.uniform(0.55, 0.95))
    scene, pitch = board.scene, size / rng.uniform(3, 8)
    if not scene.parts.any():
        return board
    board.plain = rng.random() < 0.4
    solder, radius = float(np.quantile(scene.material[scene.parts], 0.8)), max(pitch * rng.uniform(0.05, 0.16), 2.5)
    centres = _lattice(rng, size, pitch)
    centres = centres[scene.parts[centres[:, 1].astype(int), centres[:, 0].astype(int)]]
    bore = discs(centres, radius, size) * np.float32(1 / 255)
    barrel = discs(centres, radius * rng.uniform(1.15, 1.45) + 0.5, size) * np.float32(1 / 255)
    wall = max(solder * log_uniform(rng, 0.15, 1), 0.06 if board.plain else _FAINTEST_WALL * scene.noise)
    scene.other += (barrel - bore) * wall - bore * solder * rng.uniform(0.15, 0.8)
    scene.material *= 1 - bore
    scene.voids &= bore < 0.5
    return board


def balls_over_copper(rng: Generator, size: int, diameter_px: float) -> Board:
    board = grid_scene(rng, size, "staggered" if rng.random() < 0.5 else "full", diameter_px)
    ball = float(board.scene.material.max())
    board.plain = rng.random() < 0.3
    if rng.random() < 0.5:
        # The edges of planes and wide tracks.
        across = geometry.axes(geometry.whole(size), (0, 0), rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)]))[0]
        period = diameter_px * rng.uniform(1.5, 3.5)
        board.scene.other += (
            geometry.cover(period / 4 - np.abs(across % period - period / 2)) * ball * rng.uniform(0.1, 0.6)
        )
    for _ in range(0 if board.plain else rng.integers(0, 4)):
        pitch = diameter_px * rng.uniform(0.22, 0.6)
        centres = _lattice(rng, size, pitch)
        centres = centres[rng.random(len(centres)) < rng.uniform(0.3, 1)]
        centres = centres + rng.normal(0, pitch * rng.choice([0.02, 0.3]), centres.shape)
        dots = geometry.blur(discs(centres, pitch * rng.uniform(0.2, 0.36), size) * np.float32(1 / 255), 0.5)
        board.scene.other += dots * ball * log_uniform(rng, 0.03, 0.14)
    return board


def _lattice(rng: Generator, size: int, pitch: float) -> Field:
    across, down = (np.arange(rng.uniform(0, pitch), size - 1, pitch) for _ in range(2))
    return np.stack(np.meshgrid(across, down), -1).reshape(-1, 2)
