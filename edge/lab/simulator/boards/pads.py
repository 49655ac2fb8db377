"""Scenes of packages on a board: one that fills or leaves the frame, one among other parts, or a tray of them."""

import math

import numpy as np
from numpy.random import Generator

from edge.lab.simulator.boards import substrate
from edge.lab.simulator.boards.board import Board, Pose
from edge.lab.simulator.boards.packages import Package, domes, power, power_stage, qfn
from edge.lab.simulator.geometry import log_uniform

_PLAIN_SHARE, _TRAY_SHARE = 0.14, 0.1


def pad_scene(rng: Generator, size: int, package: Package, joint_px: float | None) -> Board:
    """`joint_px` is the width of a package's pads together."""
    board = Board.empty(size, plain=package is not domes and rng.random() < _PLAIN_SHARE)
    leaded = package in (qfn, power, power_stage)
    skew = rng.uniform(0, np.pi) if rng.random() < 0.1 else rng.normal(0, 0.03) * (rng.random() < 0.7)
    angle = skew + np.pi / 2 * int(rng.integers(4))
    solder = log_uniform(rng, 0.4, 3) if package is domes else log_uniform(rng, 0.2, 1.3)
    if joint_px is None and rng.random() < _TRAY_SHARE:
        half, poses = _tray(rng, size, angle, rng.uniform(3.8, 5.2) if leaded else rng.uniform(2.4, 4))
    else:
        half = joint_px / 2 if joint_px else size * _half_share(rng, leaded=leaded)
        slack = abs(size / 2 - half) * 0.35 + size * (0.3 if rng.random() < 0.12 else 0.02)
        x, y = (size / 2 + rng.uniform(-slack, slack, 2)).tolist()
        poses = [Pose(x, y, angle)]
    design = int(rng.integers(1 << 62))
    for pose in poses:
        package(np.random.default_rng(design), rng, board, pose, half, solder)
    if rng.random() < (0.12 if board.plain else 0.25 if package is domes else 0.7):
        unit, strength = max(half * log_uniform(rng, 0.05, 0.2), 1.5), solder * (0.15 if package is domes else 1)
        substrate.add_copper(rng, board, angle, unit, strength)
        substrate.scatter_vias(rng, board, unit, strength)
        if rng.random() < 0.5:
            substrate.scatter_chips(rng, board, angle, half * rng.uniform(0.3, 0.8), solder * 1.4, behind=0.25)
    if rng.random() < 0.06:
        substrate.cut_edge(rng, board, angle, solder)
    board.scene.noise = min(min(solder, 1) / log_uniform(rng, 5, 60), 0.12) / (2.5 if package is domes else 1)
    return board


def _half_share(rng: Generator, *, leaded: bool) -> float:
    """Half the pads' width over the frame's. Operators frame a package, or crop a picture to its pad."""
    framing = rng.random()
    if framing < 0.08:
        return rng.uniform(0.5, 0.68)
    if framing < (0.25 if leaded else 0.55):
        return rng.uniform(0.4, 0.5)
    return rng.uniform(0.24, 0.4) if framing < 0.87 else rng.uniform(0.1, 0.24)


def _tray(rng: Generator, size: int, angle: float, spacing: float) -> tuple[float, list[Pose]]:
    """Parts in rows, `spacing` half widths apart."""
    across = rng.uniform(1.7, 4.2)
    pitch, columns = size / across, math.ceil(across - 0.4)
    rows = columns if rng.random() < 0.6 else 1
    middle = Pose(size / 2, size / 2, angle)
    places = [(column - (columns - 1) / 2, row - (rows - 1) / 2) for column in range(columns) for row in range(rows)]
    return max(pitch / spacing, 5), [middle.at(pitch * u, pitch * v) for u, v in places]
