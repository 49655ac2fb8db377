"""One soldered pad: a layer between two faces or a free dome, on its land. It is drawn on a tile of its own."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge.lab.simulator import geometry
from edge.lab.simulator.boards import voiding
from edge.lab.simulator.boards.board import Board, Pose
from edge.lab.simulator.flaws import Void, add_crack, add_void
from edge.lab.simulator.geometry import Field, cover, log_uniform
from edge.lab.simulator.scene import Scene


@dataclass(frozen=True, slots=True)
class Land:
    """`metal` is the attenuation of the land and of the terminal on it, which is all that a void leaves."""

    half_u: float
    half_v: float
    corner: float
    metal: float
    notches: int = 0


def add_pad(rng: Generator, board: Board, pose: Pose, land: Land, solder: float, *, domed: bool = False) -> None:
    reach = math.ceil(max(pose.reach(land.half_u, land.half_v))) + 3
    left, top = int(pose.x) - reach, int(pose.y) - reach
    if max(left, top) >= board.size or min(left, top) <= -2 * reach:
        return
    tile = Scene.empty(2 * reach + 1)
    u, v = geometry.axes(geometry.whole(tile.size), (pose.x - left, pose.y - top), pose.angle)
    outline = _outline(rng, u, v, land)
    if not board.plain and rng.random() < 0.25:
        outline += geometry.smooth_field(rng, tile.size, tile.size / rng.uniform(3, 12)) * min(tile.size / 150, 1)
    tile.parts = outline > 0
    tile.other += cover(outline) * land.metal
    if domed:
        wetted = _dome(rng, tile, outline, u / land.half_u, v / land.half_v, solder)
    else:
        # Without a land to show it, a bare end or a channel would be the board.
        shows = land.metal > 0.12 * solder
        wetted = _wetted(rng, outline, u, v, land) if shows else outline
        across = (u if rng.random() < 0.5 else v) - rng.uniform(-0.6, 0.6) * min(land.half_u, land.half_v)
        _layer(rng, tile, wetted, across if shows and rng.random() < 0.06 else None, solder, plain=board.plain)
    tile.voids &= wetted > 0
    board.paste(tile, left, top, tile.parts & (wetted <= 0))


def _outline(rng: Generator, u: Field, v: Field, land: Land) -> Field:
    outline = geometry.rounded_box(u, v, land.half_u, land.half_v, land.corner)
    least = min(land.half_u, land.half_v)
    for _ in range(land.notches):
        deep, form = least * rng.uniform(0.08, 0.4), rng.random()
        a, b = u * float(rng.choice([-1, 1])) - land.half_u, v * float(rng.choice([-1, 1])) - land.half_v
        if form < 0.3:
            # The chamfer that marks the first pin.
            outline = np.minimum(outline, -(a + b + deep) * 0.7)
            continue
        a = a + (0 if form < 0.7 else rng.uniform(0.3, 1) * land.half_u)
        notch = geometry.rounded_box(a, b, deep * rng.uniform(1, 2), deep, deep * rng.uniform(0.1, 0.6))
        outline = np.minimum(outline, -notch)
    return outline


def _dome(rng: Generator, scene: Scene, outline: Field, u: Field, v: Field, height: float) -> Field:
    """A mound that thins to nothing, with round pores. `u` and `v` are ±1 at the land's sides."""
    size, power = scene.size, rng.uniform(1.7, 3)
    mound = cover(outline)
    for axis in (u, v):
        spread = min(rng.uniform(0.78, 1.4), rng.uniform(1, 1.15))
        along = np.abs(axis - rng.uniform(-1, 1) * abs(1 - spread)) / spread
        mound = mound * (1 - along**power).clip(0)
    mound = mound ** rng.uniform(0.7, 1.9)
    grain = geometry.smooth_field(rng, size, rng.uniform(1, 2.5)) * rng.uniform(0, 0.035)
    scene.material = height * (mound + grain * np.sqrt(mound))
    room = np.minimum(geometry.distance_inside(mound > 0.25), outline)
    largest, through = size * log_uniform(rng, 0.012, 0.07), rng.uniform(0.25, 1)
    for _ in range(rng.integers(0, 18)):
        radius = log_uniform(rng, 1.1, max(largest, 1.5))
        depth = height * through * (radius / largest) ** 0.6 * rng.uniform(0.7, 1.2)
        meniscus = None if rng.random() < 0.5 else radius * rng.uniform(0.2, 0.7)
        add_void(rng, scene, room, Void(radius, depth, meniscus, rng.uniform(1, 1.25), 0.02, rng.uniform(-1, 3)))
    return np.asarray(mound - 1e-3)


def _layer(rng: Generator, scene: Scene, wetted: Field, channel: Field | None, solder: float, *, plain: bool) -> None:
    """Solder between two faces, so that all but the smallest voids go right through it."""
    size = scene.size
    scene.material = solder * cover(wetted, 1 if plain else log_uniform(rng, 1, 3))
    if not plain:
        tilt = geometry.axes(geometry.whole(size), (size / 2, size / 2), rng.uniform(0, 7))[0] / size
        swell = geometry.smooth_field(rng, size, size * rng.uniform(0.2, 0.7)) * rng.uniform(0, 0.12)
        fillet = np.exp(-np.maximum(wetted, 0) / (size * log_uniform(rng, 0.008, 0.06)))
        relief = 1 + tilt * rng.normal(0, 0.3) + swell + fillet * rng.choice([0, rng.uniform(-0.8, 1.2)]).item()
        scene.material *= relief.clip(0.1)
    room = wetted + rng.choice([0, 0, -3, 4, -rng.uniform(0, 0.1) * size]).item()
    through = rng.uniform(0.5, 1) if rng.random() < 0.3 else 1.6
    meniscus = 0 if plain or rng.random() < 0.2 else log_uniform(rng, 1, 5)
    wobble = 0 if plain and rng.random() < 0.6 else rng.uniform(0.01, 0.1)
    form = Void(1, solder * through, meniscus, 1, wobble, log_uniform(rng, 0.8, 6))
    if channel is not None:
        voiding.channel(rng, scene, room, channel, form)
    elif rng.random() < 0.05:
        add_crack(rng, scene, room, size * rng.uniform(0.2, 0.6), rng.uniform(1, 3), solder * rng.uniform(0.4, 1))
    voiding.void_layer(rng, scene, room, wetted, form, plain=plain)


def _wetted(rng: Generator, outline: Field, u: Field, v: Field, land: Land) -> Field:
    """Where there is solder: the land, less a bare end or the margin around a puddle."""
    size, case = len(outline), rng.random()
    if case > 0.12:
        return outline
    shore = geometry.smooth_field(rng, size, size / 3) * min(land.half_u, land.half_v)
    if case < 0.04:
        puddle = geometry.blur(outline, size / 16) - min(land.half_u, land.half_v) * 0.2 + shore * 0.17
        return np.asarray(np.minimum(outline, puddle))
    along, half = (u, land.half_u) if rng.random() < 0.5 else (v, land.half_v)
    end = half * rng.uniform(-0.4, 0.7) - along * float(rng.choice([-1, 1])) + shore * rng.choice([0, 0.12]).item()
    return np.asarray(np.minimum(outline, end))
