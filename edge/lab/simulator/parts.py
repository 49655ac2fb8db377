"""Cast and moulded parts as varied as real ones: any outline, ribs, steps, texture, cut-outs, pores and cracks."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.lab.simulator import clutter, geometry
from edge.lab.simulator.flaws import Void, add_crack, add_void, carve
from edge.lab.simulator.geometry import Field, cover, log_uniform
from edge.lab.simulator.scene import Scene


def part(rng: Generator, size: int) -> Scene:
    return _moulding(rng, size) if rng.random() < 0.3 else _machined(rng, size)


def _machined(rng: Generator, size: int) -> Scene:
    """Mostly even walls with clear edges."""
    scene = Scene.empty(size)
    outline, thickness = _outline(rng, size), rng.uniform(0.7, 2.4)
    if rng.random() < 0.15:  # It fills the frame.
        outline = geometry.rounded_box(*geometry.axes(geometry.whole(size), (size / 2, size / 2)), *[size / 2 + 20] * 2)
    scene.parts = outline > 0
    scene.noise = log_uniform(rng, 0.015, 0.2)
    # A soft edge is half transmitting, which is where a threshold finds it, at a small share of full thickness.
    softness = rng.choice([1.0, rng.uniform(1, 5), rng.uniform(4, 14)]).item()
    edge = cover(outline + 0.2 * (softness - 1), softness)
    scene.material = thickness * edge * (_relief(rng, outline).clip(0.1) if rng.random() < 0.7 else 1)
    room = outline - softness * 0.3
    for _ in range(rng.choice([0, 0, 1, 2, 2, 3])):
        depth = _flaw_depth(rng, scene.noise, thickness, 2.5)
        length_px, width_px = size * rng.uniform(0.13, 0.55), rng.uniform(1, 7.5)
        add_crack(rng, scene, room, length_px, width_px, depth, jagged=rng.random() < 0.75)
    for _ in range(rng.choice([0, 0, 0, 1, 1, 3])):
        _cavity(rng, scene, room, thickness)
    _pores(rng, scene, room, thickness)
    if rng.random() < 0.25:
        scene.other += clutter.studs(rng, size, 7) * scene.parts * rng.uniform(0.1, 1)
    return scene


def _moulding(rng: Generator, size: int) -> Scene:
    """A soft-edged wall whose thickness changes everywhere, with voids that may be as faint as the noise."""
    scene = Scene.empty(size)
    cells, thickness = round(size / rng.uniform(5.5, 10)), rng.uniform(1.2, 3)
    inside = cv2.resize(cover(_outline(rng, size)), (cells, cells), interpolation=cv2.INTER_AREA)
    wall = inside ** rng.uniform(0.7, 2) * _pattern(rng, cells)
    wall = geometry.blur(cv2.resize(wall, (size, size), interpolation=cv2.INTER_CUBIC).clip(0), rng.uniform(0.5, 3))
    scene.material = thickness * wall
    scene.parts = scene.material > rng.uniform(0.35, 0.75)
    scene.noise = log_uniform(rng, 0.06, 0.4)
    room = geometry.distance_inside(scene.parts)
    for _ in range(rng.choice([0, 2, 4, 6, 9])):
        if centre := geometry.random_point(rng, (room > 0) & (room < rng.choice([8, size]))):
            radius = log_uniform(rng, 2.2, 13)
            through = float(scene.material[round(centre[1]) % size, round(centre[0]) % size])
            depth = _flaw_depth(rng, scene.noise, max(through, 0.5), max(4.5 / radius, 0.7))
            add_void(rng, scene, room, Void(radius, depth, 0, log_uniform(rng, 1, 2.8)), centre)
    return scene


def _pattern(rng: Generator, cells: int) -> Field:
    """Relative thickness on a coarse grid: mottling, panels, seams and dimples."""
    pattern = 1 + geometry.white_noise(rng, (cells, cells)) * log_uniform(rng, 0.02, 0.25)
    pattern += geometry.smooth_field(rng, cells, rng.uniform(3, 12)) * rng.uniform(0, 0.2)
    for _ in range(rng.integers(0, 7)):
        u, v = geometry.axes(geometry.whole(cells), tuple(rng.uniform(0, cells, 2)), rng.choice([0, rng.uniform(0, 4)]))
        panel = geometry.rounded_box(u, v, log_uniform(rng, 0.4, cells / 2), log_uniform(rng, 0.4, cells / 2))
        pattern *= 1 + cover(panel) * rng.uniform(-0.75, 0.4)
    return np.asarray(pattern.clip(0.05, 1.4))


def _cavity(rng: Generator, scene: Scene, room: Field, thickness: float) -> None:
    """A void of up to a gross size, which may have corners and may break the rim."""
    if not (centre := geometry.random_point(rng, room > 0.5 * room.max())):
        return
    window, radius = geometry.whole(scene.size), max(float(room.max()), 0) * log_uniform(rng, 0.04, 0.85) + 2
    u, v = geometry.axes(window, centre, rng.choice([0, rng.uniform(0, np.pi)]))
    if rng.random() < 0.6:
        distance = geometry.rounded_box(u, v, radius, radius * rng.uniform(0.3, 1), radius * log_uniform(rng, 0.01, 1))
    else:
        distance = geometry.blob(rng, u, v, radius, rng.uniform(1, 2), rng.uniform(0, 0.15))
    if rng.random() < 0.7:
        distance = np.minimum(distance, room - rng.uniform(2, 10))
    carve(scene, window, distance, cover(distance) * thickness * rng.uniform(0.25, 0.9))
    np.minimum(room, -distance, out=room)


def _outline(rng: Generator, size: int) -> Field:
    outline = _piece(rng, size, size * rng.uniform(0.3, 0.46), 0.04)
    for _ in range(rng.choice([0, 0, 1, 2, 3])):
        limb = _piece(rng, size, size * rng.uniform(0.12, 0.3), 0.28)
        outline = np.maximum(outline, limb if rng.random() < 0.7 else rng.uniform(2, 7) - np.abs(limb))
    if rng.random() < 0.35:
        outline = outline + geometry.smooth_field(rng, size, rng.uniform(7, 25)) * rng.uniform(0.5, 2)
    for _ in range(rng.choice([0, 0, 1, 2, 3])):
        outline = np.minimum(outline, -_piece(rng, size, size * log_uniform(rng, 0.02, 0.13), 0.3))
    return outline


def _piece(rng: Generator, size: int, radius: float, scatter: float) -> Field:
    x, y = (size * (0.5 + rng.uniform(-scatter, scatter, 2))).tolist()
    u, v = geometry.axes(geometry.whole(size), (x, y), rng.choice([0, rng.uniform(0, np.pi)]))
    form = rng.random()
    if form < 0.45:
        return geometry.rounded_box(u, v, radius, radius * rng.uniform(0.4, 1), radius * log_uniform(rng, 0.02, 0.6))
    if form < 0.65:
        return geometry.convex_polygon(rng, u, v, radius)
    return geometry.blob(rng, u, v, radius, rng.uniform(1, 1.6), rng.uniform(0, 0.08))


def _relief(rng: Generator, outline: Field) -> Field:
    """Relative thickness. Nothing in it is a void: its bright places are smooth, straight or long."""
    size = len(outline)
    relief = 1 + geometry.smooth_field(rng, size, size * rng.uniform(0.2, 0.6)) * rng.uniform(0, 0.08)
    if rng.random() < 0.12:
        relief *= 0.5 + 0.5 * np.sqrt((outline / (outline.max() * rng.uniform(0.3, 1) + 1)).clip(0, 1))
    for _ in range(rng.choice([0, 0, 0, 1, 2, 3])):
        u, v = geometry.axes(geometry.whole(size), tuple(size * rng.uniform(0.2, 0.8, 2)), rng.uniform(0, np.pi))
        half = size * log_uniform(rng, 0.015, 0.3)
        rib = geometry.rounded_box(u, v, size * rng.uniform(0.3, 0.9), half, half * rng.choice([0, 1]).item())
        relief += cover(rib, log_uniform(rng, 1, 6)) * rng.uniform(-0.2, 0.45)
    if rng.random() < 0.5:
        relief -= _texture(rng, size)
    return relief


def _texture(rng: Generator, size: int) -> Field:
    """Mottling, folds, dimples and patches of thin wall, all softer than a void's edge."""
    grain = rng.uniform(6, 12)
    texture = geometry.smooth_field(rng, size, grain) * log_uniform(rng, 0.01, 0.09)
    if rng.random() < 0.6:
        folds = geometry.smooth_field(rng, size, grain, rng.uniform(3, 10))
        texture += (folds if rng.random() < 0.5 else folds.T) * log_uniform(rng, 0.02, 0.12)
    for _ in range(rng.integers(0, 3)):
        patches = geometry.smooth_field(rng, size, grain, log_uniform(rng, 1, 4))
        patches = (patches + 0.8 * geometry.smooth_field(rng, size, grain * 5) - rng.uniform(1, 2.4)).clip(0, 2)
        texture += geometry.blur(patches if rng.random() < 0.5 else patches.T, grain / 4) * rng.uniform(0.1, 0.45)
    if rng.random() < 0.35:
        spread = log_uniform(rng, 2.8, 9)
        seeds = rng.random((size, size), np.float32) < log_uniform(rng, 0.002, 0.04) / spread**2
        texture += geometry.blur(seeds.astype(np.float32), spread) * (2 * np.pi * spread**2 * rng.uniform(0.1, 0.6))
    return texture


def _flaw_depth(rng: Generator, noise: float, thickness: float, faintest: float) -> float:
    """From `faintest` times the noise up to nearly the whole wall."""
    return log_uniform(rng, min(max(faintest * noise, 0.08), 0.5 * thickness), 0.95 * thickness)


def _pores(rng: Generator, scene: Scene, room: Field, thickness: float) -> None:
    domed_share = rng.choice([0.0, 0.0, 0.0, 0.5, 1.0, 1.0])
    for _ in range(rng.choice([0, 2, 3, 5, 7, 10, 20])):
        radius = scene.size * rng.uniform(0.06, 0.18) if rng.random() < 0.07 else log_uniform(rng, 2, 13)
        domed = rng.random() < domed_share
        depth = _flaw_depth(rng, scene.noise, thickness, max(7 / radius, 1) * (1.5 if domed else 1))
        # A round pore is no deeper than it is wide.
        depth = min(depth, max(0.09 * radius, 3 * scene.noise)) if domed else depth
        aspect = rng.uniform(1, 1.6 if domed or radius < 3 else 2.8)
        wobble = rng.choice([0, 0, rng.uniform(0, 0.12)]).item()
        gap_px = rng.uniform(-1, 4) if rng.random() < 0.85 else -radius * rng.uniform(0, 0.8)
        add_void(rng, scene, room, Void(radius, depth, None if domed else 0, aspect, wobble, gap_px))
