"""The board itself and what else is on it: planes, tracks, vias and chip parts. None of it is measured.

`unit` is a track's pitch in pixels, and `solder` the attenuation of the scene's joints.
"""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge.lab.simulator import clutter, geometry
from edge.lab.simulator.boards.board import Board, Pose
from edge.lab.simulator.geometry import Field, cover, log_uniform
from edge.pipeline.regions.learned.classes import PixelClass

# OpenCV draws at this many bits below a pixel.
_SHIFT = 4


def add_copper(rng: Generator, board: Board, angle: float, unit: float, solder: float) -> None:
    """Up to four layers, each of tracks or of a plane with the tracks' clearances cut out of it."""
    size, weight = board.size, solder * log_uniform(rng, 0.02, 0.28)
    for _ in range(rng.choice([0, 1, 1, 2, 2, 3, 4])):
        layer = np.zeros((size, size), np.uint8)
        tracks, width = _tracks(rng, size, angle, unit), max(round(unit * rng.uniform(0.2, 0.7)), 1)
        if rng.random() < 0.55:
            for _ in range(rng.integers(1, 4)):
                box = tuple(rng.uniform(0, size, 2)), tuple(size * rng.uniform(0.25, 1.6, 2)), np.degrees(angle)
                cv2.fillConvexPoly(layer, _fixed(cv2.boxPoints(box)), 255, cv2.LINE_AA, _SHIFT)
            cv2.polylines(layer, tracks, False, 0, width * 3, cv2.LINE_AA, _SHIFT)
            clearances = rng.uniform(0, size, (rng.integers(0, 25), 2))
            layer &= ~discs(clearances, unit * rng.uniform(0.6, 1.8), size)
        cv2.polylines(layer, tracks, False, 255, width, cv2.LINE_AA, _SHIFT)
        board.scene.other += layer * np.float32(weight * rng.uniform(0.5, 1.2) / 255)
    if not board.plain:
        board.scene.other += geometry.smooth_field(rng, size, size / 3) * solder * rng.uniform(0, 0.04)
        if rng.random() < 0.15:
            board.scene.other += clutter.weave(rng, size, angle) * solder * rng.uniform(0.004, 0.025)


def _tracks(rng: Generator, size: int, angle: float, unit: float) -> list[NDArray[np.int32]]:
    """Buses of parallel tracks, which turn by 45°."""
    lines = []
    for _ in range(rng.integers(1, 7)):
        headings = angle + np.pi / 4 * (rng.integers(8) + rng.integers(-1, 2, 3).cumsum())
        steps = np.stack([np.cos(headings), np.sin(headings)], 1) * size * rng.uniform(0.1, 0.7, (3, 1))
        line = np.vstack([rng.uniform(0, size, 2), steps]).cumsum(0)
        aside = np.array([-np.sin(headings[1]), np.cos(headings[1])]) * unit * rng.uniform(1.2, 4)
        lines += [_fixed(line + aside * index) for index in range(rng.choice([1, 1, 2, 4, 8]))]
    return lines


def _fixed(points: Field) -> NDArray[np.int32]:
    return np.asarray(np.rint(points * (1 << _SHIFT)), np.int32)


def discs(centres: Field, radius: float, size: int) -> NDArray[np.uint8]:
    """The cover of discs, out of 255."""
    layer = np.zeros((size, size), np.uint8)
    # An antialiased circle comes out about half a pixel larger.
    fixed_radius = max(round((radius - 0.5) * (1 << _SHIFT)), 1)
    for centre in _fixed(centres).tolist():
        cv2.circle(layer, centre, fixed_radius, 255, -1, cv2.LINE_AA, _SHIFT)
    return layer


def add_vias(rng: Generator, board: Board, centres: Field, radius: float, solder: float, *, filled: bool) -> None:
    """A filled via is a dark disc. An open one is a plated barrel around a bore that is brighter than the board."""
    size, whole = board.size, geometry.whole(board.size)
    outer = discs(centres, radius, size) * np.float32(1 / 255)
    board.add(whole, outer, wall := solder * log_uniform(rng, 0.1, 0.4 if filled else 0.8), PixelClass.VIA)
    if rng.random() < 0.5:
        ring = solder * rng.uniform(-0.12, 0.12)
        board.add(whole, discs(centres, radius * rng.uniform(1.4, 2.2), size) * np.float32(1 / 255), ring)
    if not filled:
        bore = discs(centres, radius - max(radius * rng.uniform(0.15, 0.4), 1), size) * np.float32(1 / 255)
        board.add(whole, bore, -wall - solder * rng.uniform(0, 0.3))
        if rng.random() < 0.4:
            # Solder that has not run into the barrel leaves the bore open, and that is no void.
            board.scene.material *= 1 - bore
            board.scene.voids &= bore < 0.5


def scatter_vias(rng: Generator, board: Board, unit: float, solder: float) -> None:
    """Through vias here and there, and the swarms of microvias and bumps of a package's own substrate."""
    size = board.size
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        centres = rng.uniform(0, size, (int(log_uniform(rng, 2, 40)), 2))
        add_vias(rng, board, centres, max(unit * rng.uniform(0.4, 1.1), 1.2), solder, filled=rng.random() < 0.4)
    if not board.plain and rng.random() < 0.25:
        pitch = max(unit * rng.uniform(1, 2.5), 3.5, size / 45)
        steps = np.arange(0, size, pitch)
        centres = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
        centres = centres[rng.random(len(centres)) < rng.uniform(0.2, 1)]
        centres += rng.normal(0, pitch * rng.choice([0.02, 0.4]), centres.shape)
        dots = discs(centres, min(pitch * rng.uniform(0.18, 0.32), 0.6 * unit), size) * np.float32(1 / 255)
        board.add(geometry.whole(size), dots, solder * log_uniform(rng, 0.06, 0.35), PixelClass.VIA)


def add_chip(rng: Generator, board: Board, pose: Pose, length: float, solder: float) -> None:
    """A capacitor, whose body is dense, or a resistor, of which little shows but the two soldered ends."""
    half_u, half_v = length / 2, length / rng.uniform(3.4, 5.2)
    window, u, v = board.axes(pose, half_u * 1.4, half_v * 1.4)
    body = cover(geometry.rounded_box(u, v, half_u, half_v, half_v * rng.uniform(0.05, 0.5)))
    density = log_uniform(rng, 0.4, 1.6) if rng.random() < 0.7 else rng.uniform(0.03, 0.2)
    board.add(window, body, solder * density, PixelClass.PART)
    if board.plain and rng.random() < 0.6:
        return
    cap, wide = half_u * rng.uniform(0.15, 0.35), half_v * rng.uniform(0.9, 1.2)
    ends = geometry.rounded_box(np.abs(u) - half_u * rng.uniform(0.8, 1), v, cap, wide, cap * rng.uniform(0.3, 1))
    fillet = (ends / (cap * rng.uniform(0.1, 1))).clip(0, 1) ** 0.5
    fillet *= 1 - 0.5 * speckle(rng, u.shape, cap / 2.5)
    board.add(window, cover(ends), fillet * solder * rng.uniform(0.2, 1.2), PixelClass.PART)


def speckle(rng: Generator, shape: tuple[int, ...], grain_px: float) -> Field:
    """The cover of scattered spots: the voids of joints that are not measured."""
    cells = [int(side / max(grain_px, 1.5)) + 2 for side in shape]
    hills = cv2.resize(geometry.white_noise(rng, tuple(cells)), shape[::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray((3 * (hills - rng.uniform(0.7, 2.2))).clip(0, 1))


def scatter_chips(rng: Generator, board: Board, angle: float, length: float, solder: float, behind: float) -> None:
    """Chip parts, alone and in rows. With the chance `behind`, those on the other side may lie over the joints."""
    size = board.size
    anywhere, taken = rng.random() < behind, np.zeros((size, size), bool)
    for _ in range(rng.integers(1, 4 if anywhere and length > size / 5 else 9)):
        x, y = rng.uniform(0, size, 2).tolist()
        first, own = Pose(x, y, angle + np.pi / 2 * int(rng.integers(2))), length * log_uniform(rng, 0.7, 1.5)
        step = (own * 1.45, 0.0) if rng.random() < 0.4 else (0.0, own * 0.85)
        for index in range(rng.choice([1, 1, 2, 4])):
            pose = first.at(step[0] * index, step[1] * index)
            window = board.axes(pose, own * 0.55, own * 0.25)[0]
            over_joint = board.classes[window].max() >= PixelClass.LEAD
            if not taken[window].any() and (anywhere or not over_joint):
                taken[window] = True
                add_chip(rng, board, pose, own, solder * (0.6 if over_joint else 1))


def cut_edge(rng: Generator, board: Board, angle: float, solder: float) -> None:
    """The board ends short of one side of the frame, where nothing is soldered."""
    whole = geometry.whole(board.size)
    outward = geometry.axes(whole, (0, 0), angle + np.pi / 2 * int(rng.integers(4)))[0]
    used = outward[board.classes >= PixelClass.LEAD]
    if used.size:
        air = cover(outward - float(used.max()) - board.size * rng.uniform(0.02, 0.12))
        board.scene.other = board.scene.other * (1 - air) - air * np.float32(solder * rng.uniform(0.08, 0.5))
        board.classes[air > 0.5] = PixelClass.AIR
