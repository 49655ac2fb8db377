"""Scenes of ball grids, square on or oblique, over a busy board and under their package."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from edge.lab.simulator import geometry
from edge.lab.simulator.boards import fittings, substrate
from edge.lab.simulator.boards.ball_maps import Pattern, ball_map
from edge.lab.simulator.boards.balls import View, add_balls
from edge.lab.simulator.boards.board import Board, Pose
from edge.lab.simulator.geometry import Field, log_uniform
from edge.pipeline.regions.learned.classes import PixelClass

MAX_TILT = math.radians(60)
_PLAIN_SHARE = 0.12
# More balls along a side add time and nothing new.
_MAX_COLUMNS = 40


def grid_scene(rng: Generator, size: int, pattern: Pattern | None, joint_px: float | None) -> Board:
    """`joint_px` is a ball's diameter. Without a `pattern`, the grid is any regular one, seen obliquely."""
    board = Board.empty(size, plain=rng.random() < _PLAIN_SHARE)
    view = View()
    if pattern is None:
        heading = rng.uniform(0, np.pi) if rng.random() < 0.4 else np.pi / 2 * int(rng.integers(2))
        view = View(rng.uniform(0.25, 1) * MAX_TILT, heading)
    radius = (joint_px or _diameter(rng, size)) / 2
    pitch, solder = radius / rng.uniform(0.22, 0.4 - 0.08 * view.tilt), log_uniform(rng, 0.6, 2.6)
    angle = rng.uniform(0, np.pi) if rng.random() < 0.15 + 0.3 * bool(view.tilt) else rng.normal(0, 0.015)
    fill = rng.uniform(0.5, 0.95) if rng.random() < 0.65 else rng.uniform(1, 1.4)
    columns = int(np.clip(size * fill / pitch / math.cos(view.tilt) ** 0.5, 1, _MAX_COLUMNS))
    rows = columns if rng.random() < 0.65 else max(round(columns * rng.uniform(0.5, 1.2)), 1)
    kind = pattern or ("full", "full", "depopulated", "staggered")[rng.integers(4)]
    sites = ball_map(rng, kind, columns, rows) * pitch
    x, y = (size * (0.5 + rng.uniform(-1, 1, 2) * (0.02 + 0.3 * abs(1 - fill)))).tolist()
    pose = Pose(x, y, angle)
    if rng.random() < (0.45 if board.plain else 0.85):
        _surroundings(rng, board, pose, sites, pitch, radius, solder)
        _foreshorten(board, pose, view)
    balls = _project(rng, sites, pose, view, radius, size)
    balls = balls[(np.abs(balls[:, :2] - size / 2) < size / 2 + balls[:, 2:] - 1).all(axis=1)]
    if len(balls):
        present = rng.random(len(balls)) >= rng.choice([0, 0, 0.03])
        add_balls(rng, board, balls, present, view, solder)
        if rng.random() < 0.12:
            _bridge(rng, board, solder)
    if rng.random() < 0.04:
        substrate.cut_edge(rng, board, angle, solder)
    board.scene.noise = min(solder * 0.25 / log_uniform(rng, 4, 35), 0.1)
    return board


def _diameter(rng: Generator, size: int) -> float:
    """Most frames show a grid, and some only a ball or a few."""
    return log_uniform(rng, max(size / 24, 7), size / 5) if rng.random() < 0.8 else size * rng.uniform(0.2, 0.6)


def _surroundings(
    rng: Generator, board: Board, pose: Pose, sites: Field, pitch: float, radius: float, solder: float
) -> None:
    half_u, half_v = (np.abs(sites).max(axis=0) + pitch * rng.uniform(0.5, 1.5)).tolist()
    unit = max(radius * rng.uniform(0.3, 0.65), 1.2)
    substrate.add_copper(rng, board, pose.angle, unit, solder * 0.8)
    substrate.scatter_vias(rng, board, unit, solder)
    if rng.random() < 0.3:
        # Dog-bone vias lie between the balls.
        between = sites[rng.random(len(sites)) < rng.uniform(0.3, 1)] + pitch / 2
        centres = np.array([pose.at(u, v)[:2] for u, v in between.tolist()]).reshape(-1, 2)
        substrate.add_vias(rng, board, centres, radius * rng.uniform(0.25, 0.55), solder, filled=rng.random() < 0.4)
    if rng.random() < (0.5 if radius < board.size / 12 else 0.15):
        substrate.scatter_chips(rng, board, pose.angle, radius * rng.uniform(3.5, 7), solder * 0.7, behind=1)
    if not board.plain and rng.random() < 0.6:
        board.add_box(pose, (half_u, half_v), 1, solder * log_uniform(rng, 0.02, 0.25))
        share = rng.uniform(0.3, 0.8)
        wires_px = half_u * (1 - share) * 0.7 * (rng.random() < 0.3)
        fittings.add_die(rng, board, pose, (half_u * share, half_v * share), solder * 0.45, wires_px)
    if not board.plain and rng.random() < 0.08:
        # The leads of a package on the other side.
        rows = fittings.sides(pose, half_u * rng.uniform(0.4, 1), half_v * rng.uniform(0.4, 1.3), 0, (0, 2))
        fittings.add_leads(rng, board, rows, pitch * rng.uniform(0.5, 1.3), pitch * 1.8, pitch, solder * 0.3)


def _foreshorten(board: Board, pose: Pose, view: View) -> None:
    if not view.tilt:
        return
    along = np.array([math.cos(view.heading), math.sin(view.heading)])
    squeeze = np.eye(2) - (1 - math.cos(view.tilt)) * np.outer(along, along)
    warp, shape = np.column_stack([squeeze, pose[:2] - squeeze @ pose[:2]]), board.classes.shape
    board.scene.other = cv2.warpAffine(board.scene.other, warp, shape, borderMode=cv2.BORDER_REFLECT)
    classes = cv2.warpAffine(board.classes, warp, shape, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    board.classes = np.asarray(classes, np.uint8)


def _project(rng: Generator, sites: Field, pose: Pose, view: View, radius: float, size: int) -> Field:
    """Each ball's x, y and radius. A cone beam magnifies the side of a tilted board that is nearer the source."""
    places = (sites + rng.normal(0, radius * rng.uniform(0, 0.05), sites.shape)) @ (1, 1j)
    places = places * np.exp(1j * (pose.angle - view.heading))
    distance = max(size, float(np.abs(places).max()) * 2) * log_uniform(rng, 2.5, 15) * rng.choice([-1, 1])
    magnified = 1 / (1 + places.real * math.sin(view.tilt) / distance)
    places = (places.real * math.cos(view.tilt) + 1j * places.imag) * magnified * np.exp(1j * view.heading)
    sizes = 1 + rng.normal(0, rng.uniform(0, 0.04), len(sites))
    sizes *= np.where(rng.random(len(sites)) < 0.015, rng.uniform(0.65, 1.3, len(sites)), 1)
    return np.column_stack([places.real + pose.x, places.imag + pose.y, radius * sizes * magnified])


def _bridge(rng: Generator, board: Board, solder: float) -> None:
    """Solder that joins a ball to its nearest neighbour. It belongs to neither."""
    if len(board.balls) < 2:
        return
    places = board.balls[:, :2] @ (1, 1j)
    one = int(rng.integers(len(places)))
    step = places[np.argsort(np.abs(places - places[one]))[1]] - places[one]
    middle, half = places[one] + step / 2, float(board.balls[one, 2]) * rng.uniform(0.2, 0.75)
    window, u, v = board.axes(Pose(float(middle.real), float(middle.imag), float(np.angle(step))), abs(step) / 2, half)
    neck = geometry.cover(geometry.rounded_box(u, v, float(abs(step)) / 2, half)) * ~board.scene.voids[window]
    board.scene.material[window] = np.maximum(board.scene.material[window], neck * solder * rng.uniform(0.5, 1))
    board.classes[window][(neck > 0.5) & ~board.scene.parts[window]] = PixelClass.BOARD
