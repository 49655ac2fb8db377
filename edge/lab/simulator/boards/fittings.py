"""What a package holds beside its pads: leads, dies, bond wires and bumps. `solder` is its joints' attenuation."""

import math

import numpy as np
from numpy.random import Generator

from edge.lab.simulator import clutter, geometry
from edge.lab.simulator.boards import substrate
from edge.lab.simulator.boards.board import Board, Pose
from edge.lab.simulator.geometry import cover, log_uniform, rounded_box
from edge.lab.simulator.scene import Scene
from edge.pipeline.regions.learned.classes import PixelClass

# Where a row of leads begins, with u along it and v pointing away from the pad, and half its length.
Row = tuple[Pose, float]


def sides(pose: Pose, half_u: float, half_v: float, gap: float, which: tuple[int, ...]) -> list[Row]:
    """Rows `gap` away from a box's sides, which are numbered round from +v."""
    turned = [(pose.at(0, 0, math.pi / 2 * side), (half_v, half_u) if side % 2 else (half_u, half_v)) for side in which]
    return [(start.at(0, across + gap), along) for start, (along, across) in turned]


def add_leads(
    rng: Generator, board: Board, rows: list[Row], pitch: float, length: float, finger: float, solder: float
) -> None:
    """Soldered leads, and the lead frame's fingers, which reach `finger` from them towards the pad."""
    half = pitch * rng.uniform(0.18, 0.36)
    corner = half * rng.choice([0.1, 0.5, 1, 1]).item()
    joint, frame = solder * log_uniform(rng, 0.7, 2.6), solder * rng.uniform(0.2, 0.9)
    fan, toe, round_px = rng.uniform(0, 0.2), rng.choice([0, rng.uniform(0, 1.2)]), half * rng.uniform(0.1, 1)
    finger_half, track = min(half * rng.uniform(0.6, 1.5), 0.42 * pitch), rng.choice([0, rng.uniform(0.03, 0.2)])
    for start, reach in rows:
        count = max(int(2 * reach / pitch + 0.3), 1)
        window, u, v = board.axes(start.at(0, length), count * pitch / 2, length + finger)
        v = v + length

        def from_lead(along: geometry.Field, count: int = count) -> geometry.Field:
            steps = along / pitch + (count - 1) / 2
            return np.asarray((steps - np.rint(steps).clip(0, count - 1)) * pitch)

        lead = rounded_box(from_lead(u), v - length / 2, half, length / 2, corner)
        if board.plain:
            board.add(window, cover(lead), joint, PixelClass.LEAD)
            continue
        relief = (0.5 + 0.5 * (lead / round_px).clip(0, 1)) * (1 + float(toe) * (v / length - 0.5).clip(0, 1) * 2)
        relief *= 1 - 0.5 * substrate.speckle(rng, u.shape, half / 2)
        board.add(window, cover(lead), relief * joint, PixelClass.LEAD)
        fanned = from_lead(u * (1 + fan * (-v / max(finger, 1)).clip(0, 1)))
        fingers = rounded_box(fanned, v - (length * 0.7 - finger) / 2, finger_half, (length * 0.7 + finger) / 2, corner)
        board.add(window, cover(fingers), frame, PixelClass.LEAD)
        if track:
            board.add(window, cover(rounded_box(from_lead(u), v - length, half / 2, length)), solder * float(track))


def add_tie_bars(
    rng: Generator, board: Board, pose: Pose, half: tuple[float, float], length: float, metal: float
) -> None:
    """The bars that hold a die's paddle by its corners."""
    width = max(min(half) * rng.uniform(0.03, 0.08), 0.6)
    for across, down in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        corner = pose.at(across * half[0], down * half[1], math.atan2(down, across))
        board.add_box(corner.at(length / 2 - width, 0), (length / 2, width), 0, metal, PixelClass.PART)


def add_die(
    rng: Generator, board: Board, pose: Pose, half: tuple[float, float], solder: float, wires_px: float
) -> None:
    """A die with its fillet of attach, and wires that run `wires_px` out from its edge."""
    window, u, v = board.axes(pose, half[0] * 1.3, half[1] * 1.3)
    inside = rounded_box(u, v, *half)
    body = cover(inside)
    board.add(window, body, solder * log_uniform(rng, 0.03, 0.7))
    if rng.random() < 0.5:
        fillet = np.exp(np.minimum(inside, 0) / (min(half) * rng.uniform(0.02, 0.08))) * (1 - body)
        board.add(window, fillet, solder * rng.uniform(0.1, 0.8))
    if not wires_px:
        return
    count, spread = int(rng.integers(2, 14)), rng.uniform(1.2, 2.2)
    lines = [
        np.array([row.at(place, -0.1 * min(half))[:2], row.at(place * spread, wires_px)[:2]])
        for row, reach in sides(pose, *half, 0, (0, 1, 2, 3))
        for place in (reach * (np.linspace(-0.8, 0.8, count) + rng.normal(0, 0.03, count))).tolist()
    ]
    width, whole = max(min(half) * rng.uniform(0.008, 0.025), 0.3), geometry.whole(board.size)
    bonds = substrate.discs(np.array([line[0] for line in lines]), width * 1.3, board.size) * np.float32(1 / 255)
    wires = geometry.strokes(lines, width, board.size) + bonds * min(width, 1)
    board.add(whole, wires, solder * log_uniform(rng, 0.2, 1.2))


def add_thermal_vias(rng: Generator, board: Board, pose: Pose, half: tuple[float, float], solder: float) -> None:
    pitch = 2 * min(half) / rng.uniform(1.5, 5.5)
    across, down = (pitch * (np.arange(n := int(2 * side / pitch + 0.3)) - (n - 1) / 2) for side in half)
    centres = np.array([pose.at(u, v)[:2] for u in across.tolist() for v in down.tolist()])
    radius = max(pitch * rng.uniform(0.07, 0.2), 1.2)
    substrate.add_vias(rng, board, centres, radius, solder * rng.uniform(1, 2), filled=rng.random() < 0.35)


def add_overlay(rng: Generator, board: Board, pose: Pose, reach: float, solder: float, busy: float) -> None:
    """Whatever else a package may hold over its pads, within `reach` of its centre. `busy` scales the chances."""
    tile = Scene.empty(size := max(int(2 * reach), 16))
    if rng.random() < 0.3 * busy:
        tile.other += clutter.die(rng, size, pose.angle) * solder * log_uniform(rng, 0.1, 1.2)
    if rng.random() < 0.08 * busy:
        tile.other -= clutter.die(rng, size, pose.angle).clip(0, 1) * solder * log_uniform(rng, 0.1, 0.4)
    if rng.random() < 0.3 * busy:
        tile.other += clutter.bumps(rng, size, pose.angle) * solder * log_uniform(rng, 0.25, 2.2)
    if rng.random() < 0.25 * busy:
        tile.other += clutter.studs(rng, size, size * 0.08) * solder * log_uniform(rng, 0.5, 3)
    if rng.random() < 0.3:
        mottle = geometry.smooth_field(rng, size, log_uniform(rng, 2, 25)) * solder * rng.uniform(0.01, 0.06)
        tile.other += mottle * np.outer(fade := np.hanning(size) ** 0.3, fade)
    board.paste(tile, int(pose.x - size / 2), int(pose.y - size / 2))
