"""Packages that are soldered by pads. Each is drawn at a pose, with its pads within about `half` pixels of it."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from edge.lab.simulator import geometry
from edge.lab.simulator.boards import fittings, substrate
from edge.lab.simulator.boards.board import Board, Pose
from edge.lab.simulator.boards.solder import Land, add_pad
from edge.lab.simulator.geometry import log_uniform
from edge.pipeline.regions.learned.classes import PixelClass

# It takes a generator for the design, which a tray's parts share, one for the soldering, and the solder's attenuation.
Package: TypeAlias = Callable[[Generator, Generator, Board, Pose, float, float], None]


def _land(design: Generator, half_u: float, half_v: float, metal: float, notched: float = 0.2) -> Land:
    corner = min(half_u, half_v) * design.choice([0, log_uniform(design, 0.02, 0.35), log_uniform(design, 0.02, 0.7)])
    return Land(half_u, half_v, float(corner), metal, int(design.integers(1, 3)) * (design.random() < notched))


def _narrower(design: Generator, half: float, most: float) -> float:
    return half / (design.uniform(1, 1.1) if design.random() < 0.6 else design.uniform(1.1, most))


def layer(design: Generator, rng: Generator, board: Board, pose: Pose, half: float, solder: float) -> None:
    """A die or a slug on one layer of solder, sometimes inside the outline of its package."""
    half_v = _narrower(design, half, 3)
    land = _land(design, half, half_v, solder * design.choice([0, *[log_uniform(design, 0.08, 2)] * 3]).item())
    for _ in range(design.choice([0, 0, 0, 1, 1, 2])):
        more_u, more_v = (half * log_uniform(design, 0.04, 0.6) * design.uniform(0.7, 1.3, 2)).tolist()
        body = pose.at(more_u * design.uniform(-0.6, 0.6), more_v * design.uniform(-0.6, 0.6))
        corner, density = half * design.uniform(0, 0.2), solder * log_uniform(design, 0.08, 0.9)
        board.add_box(body, (half + more_u, half_v + more_v), corner, density, PixelClass.PART)
    add_pad(rng, board, pose, land, solder)
    if design.random() < 0.2:
        fittings.add_thermal_vias(design, board, pose, (half, half_v), solder)
    if not board.plain:
        fittings.add_overlay(design, board, pose, half, solder, design.choice([0, 0.6, 1.5]).item())


def qfn(design: Generator, rng: Generator, board: Board, pose: Pose, half: float, solder: float) -> None:
    """A thermal pad under a die's paddle, with leads on four sides or two."""
    half_v = _narrower(design, half, 1.9)
    land = _land(design, half, half_v, solder * log_uniform(design, 0.05, 0.8))
    gap = _lead_frame(design, board, pose, (half, half_v), solder)
    add_pad(rng, board, pose, land, solder)
    if design.random() < 0.35:
        fittings.add_thermal_vias(design, board, pose, (half, half_v), solder)
    if not board.plain:
        share = design.uniform(0.35, 0.88)
        wires_px = (half * (1 - share) + gap) * (design.random() < 0.6)
        fittings.add_die(design, board, pose, (half * share, half_v * share), solder, wires_px)
        fittings.add_overlay(design, board, pose, half, solder, 0.25)


def _lead_frame(design: Generator, board: Board, pose: Pose, half: tuple[float, float], solder: float) -> float:
    """The mould, the paddle and the leads around pads that reach `half`. Return the gap to the leads."""
    pitch = max(2 * half[0] / log_uniform(design, 3.5, 15), 3)
    gap, length = half[0] * log_uniform(design, 0.1, 0.6), pitch * design.uniform(0.8, 2.6)
    margin = gap * design.choice([0, design.uniform(0.1, 0.45), design.uniform(0.1, 0.45)]).item()
    which = (0, 1, 2, 3) if design.random() < 0.72 else (0, 2)
    rows = [(row, reach + gap * 0.25) for row, reach in fittings.sides(pose, *half, gap, which)]
    fittings.add_leads(design, board, rows, pitch, length, (gap - margin) * design.uniform(0, 0.7), solder)
    if not board.plain:
        metal, body = solder * log_uniform(design, 0.15, 1.2), gap + length * 0.7
        board.add_box(pose, (half[0] + body, half[1] + body), 1, solder * design.uniform(0, 0.2), PixelClass.PART)
        board.add_box(pose, (half[0] + margin, half[1] + margin), margin * design.uniform(0, 1.5), metal)
        if len(which) == 4 and design.random() < 0.7:
            fittings.add_tie_bars(design, board, pose, (half[0] + margin, half[1] + margin), body * 1.2, metal)
    return gap


def _strips(design: Generator, half: float, shares: list[float], gap: float) -> list[tuple[float, float]]:
    """The middles and half widths of strips side by side, which reach ±`half` together."""
    widths = np.array(shares) / sum(shares) * (2 * half - gap * (len(shares) - 1))
    middles = (widths + gap).cumsum() - gap - widths / 2 - half
    return list(zip((middles * design.choice([-1, 1])).tolist(), (widths / 2).tolist(), strict=True))


def led(design: Generator, rng: Generator, board: Board, pose: Pose, half: float, solder: float) -> None:
    """Two to four pads side by side under one ceramic or chip, with its bumps and filled vias over them."""
    half_v, gap = half * design.uniform(0.5, 1.05), max(half * log_uniform(design, 0.06, 0.4), 2)
    shares = [[1.0, 1], [1, design.uniform(1, 4)], [1, design.uniform(1, 3.2), 1]][design.integers(3)]
    if design.random() < 0.8:
        more, density = half * log_uniform(design, 0.03, 0.4), solder * log_uniform(design, 0.05, 1)
        board.add_box(pose, (half + more, half_v + more), half * design.uniform(0, 0.1), density, PixelClass.PART)
    metal, split = solder * log_uniform(design, 0.05, 1.2), design.random()
    track = solder * design.choice([0, log_uniform(design, 0.05, 0.5)]).item()
    for index, (middle, half_u) in enumerate(_strips(design, half, shares, gap)):
        if track:
            out = half * design.uniform(0, 1.5)
            wide = half_u + gap * design.uniform(-0.3, 0.2)
            board.add_box(pose.at(middle, out * design.choice([-1, 1]).item()), (wide, half_v + out + 2), 2, track)
        rows = _strips(design, half_v, [1, 1], gap) if split < (0.08, 0.2)[index == 0] else [(0.0, half_v)]
        for down, own_v in rows:
            land = _land(design, half_u, own_v, metal, 0.25)
            add_pad(rng, board, pose.at(middle, down), land, solder * rng.uniform(0.75, 1.25))
    if not board.plain:
        if design.random() < 0.5:
            share = design.uniform(0.3, 0.9)
            fittings.add_die(design, board, pose, (half * share, half_v * share), solder, 0)
        fittings.add_overlay(design, board, pose, half, solder, design.choice([0.5, 1.5, 2.5]).item())


def power(design: Generator, rng: Generator, board: Board, pose: Pose, half: float, solder: float) -> None:
    """A transistor's thick tab with a die on it, and a few large pins with heavy wires or a clip."""
    half_v, metal = half * design.uniform(0.65, 1.1), solder * log_uniform(design, 0.3, 2)
    pitch = 2 * half / design.uniform(2, 5.5)
    gap, length = half * design.uniform(0.15, 0.8), half * design.uniform(0.3, 0.8)
    board.add_box(pose.at(0, gap / 3), (half * 1.15, half_v + gap / 2), 2, solder * 0.12, PixelClass.PART)
    if design.random() < 0.6:
        more = half * design.uniform(0, 0.2)
        board.add_box(pose.at(0, -more), (half + more * design.uniform(0, 1), half_v + more), more, metal * 0.5)
    rows = fittings.sides(pose, half, half_v, gap, (0,))
    fittings.add_leads(design, board, rows, pitch, length, gap * design.uniform(0.3, 0.85), solder + metal / 2)
    if design.random() < 0.3:
        fittings.add_leads(design, board, fittings.sides(pose, half, half_v, 0, (2,)), pitch, length / 2, 0, solder)
    add_pad(rng, board, pose, _land(design, half, half_v, metal, 0.4), solder)
    if design.random() < 0.3:
        fittings.add_thermal_vias(design, board, pose, (half, half_v), solder)
    if not board.plain:
        die = pose.at(*(half * design.uniform(-0.15, 0.15, 2)).tolist())
        fittings.add_die(
            design, board, die, (half * design.uniform(0.3, 0.7), half_v * design.uniform(0.3, 0.7)), solder, 0
        )
        wide, reach = half * log_uniform(design, 0.02, 0.5), (half_v + gap) / 2
        board.add_box(die.at(0, reach), (wide, reach), wide / 4, solder * log_uniform(design, 0.1, 0.8))


def domes(design: Generator, rng: Generator, board: Board, pose: Pose, half: float, solder: float) -> None:
    """Mounds of solder on openings in the mask over wide copper, one or two side by side."""
    count, half_v = int(design.choice([1, 2, 2])), half * design.uniform(0.33, 1.05)
    gap = half * log_uniform(design, 0.08, 0.5)
    copper, film = solder * log_uniform(design, 0.02, 0.12), solder * log_uniform(design, 0.008, 0.1)
    for middle, half_u in _strips(design, half, [1.0] * count, gap):
        outward, way = float(np.sign(middle) or design.choice([-1, 1])), float(design.choice([-1, 1]))
        wider, longer = (half * design.choice([0, 0.05, 1, 2, 2], 2)).tolist()
        plane = pose.at(middle + outward * wider, way * longer)
        window, u, v = board.axes(plane, half_u + wider, half_v + longer)
        inside = geometry.rounded_box(u, v, half_u + wider, half_v + longer, half * 0.05)
        if longer > half / 2 and design.random() < 0.6:
            # The copper narrows where it leaves the land.
            a, b = u * outward + wider + half_u, v * way + longer - half_v - half * 0.2
            inside = np.minimum(inside, -geometry.rounded_box(a, b, half_u * design.uniform(0.3, 1), half * 0.2, 3))
        board.add(window, geometry.cover(inside), copper)
        land = Land(half_u, half_v, half * design.uniform(0.01, 0.1), film, int(design.random() < 0.4))
        add_pad(rng, board, pose.at(middle, 0), land, solder * rng.uniform(0.85, 1.15), domed=True)


def unlike(design: Generator, rng: Generator, board: Board, pose: Pose, half: float, solder: float) -> None:
    """Two pads that differ in size and thickness, and sometimes a few test points."""
    gap, metal = half * design.uniform(0.08, 0.4), design.choice([0, log_uniform(design, 0.1, 1)]).item()
    for index, (middle, own) in enumerate(_strips(design, half, [1, log_uniform(design, 0.25, 1)], gap)):
        thickness = solder * (design.uniform(0.3, 1.1) if index else 1)
        land = _land(design, own, own * design.uniform(0.9, 1.5), thickness * metal, 0)
        add_pad(rng, board, pose.at(middle, half * design.normal(0, 0.08)), land, thickness)
    if design.random() < 0.3:
        points = np.array([pose.at(half * design.uniform(-1, 1), half * side)[:2] for side in (-1.2, 1.2)])
        substrate.add_vias(design, board, points, half * design.uniform(0.03, 0.08), solder * 3, filled=True)


def power_stage(design: Generator, rng: Generator, board: Board, pose: Pose, half: float, solder: float) -> None:
    """Three unequal pads, each under its own die, inside one ring of leads."""
    half_v, gap = half * design.uniform(0.8, 1), max(half * design.uniform(0.1, 0.18), 2)
    _lead_frame(design, board, pose, (half, half_v), solder)
    metal = solder * log_uniform(design, 0.3, 1)
    for index, (middle, half_u) in enumerate(_strips(design, half, [1, design.uniform(1, 1.5)], gap)):
        for down, own_v in [(0.0, half_v)] if index else _strips(design, half_v, [1, design.uniform(1, 1.5)], gap):
            add_pad(rng, board, pose.at(middle, down), _land(design, half_u, own_v, metal), solder)
            fittings.add_die(design, board, pose.at(middle, down), (half_u * 0.7, own_v * 0.7), solder * 0.5, 0)
