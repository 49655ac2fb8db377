"""Castings that fill the frame: walls, steps, ribs, bosses, bores and wheel rims, with pores, shrinkage and cracks.

Most features are a profile of thickness laid along a shape's signed distance. Their bright places are long, wide or
cornered, which is all that tells them from a pore.
"""

import cv2
import numpy as np
from numpy.random import Generator

from edge.lab.simulator import geometry
from edge.lab.simulator.geometry import Field, cover, log_uniform
from edge.lab.simulator.scene import Scene

# A bore or pocket is at least this wide in radius, and a pore hardly ever.
MIN_BORE_PX = 17.0
_LETTERS = list("ABCDEHKMNRSTX0123456789")


def casting(rng: Generator, size: int) -> Scene:
    """A sound casting. Features are sized in pixels, so a larger frame shows more of the same part."""
    scene = Scene.empty(size)
    wall = log_uniform(rng, 0.25, 1.8)
    filled = rng.random() < 0.5
    thickness = np.full((size, size), wall * filled, np.float32)
    for index in range(int(rng.integers(1, 5)) + (not filled)):
        feature = _FEATURES[rng.integers(len(_FEATURES))] if index or filled else _slab
        thickness += feature(rng, size) * wall * (log_uniform(rng, 0.1, 2) if index or filled else 1)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
        thickness *= 1 - _pocket(rng, size)
    thickness *= (1 + geometry.smooth_field(rng, size, rng.uniform(70, 250)) * rng.uniform(0, 0.15)).clip(0.2)
    scene.material = np.maximum(thickness, 0)
    scene.parts = scene.material > 0.03 * wall
    return scene


def surface(rng: Generator, size: int) -> Field:
    """What lies on a wall, in units of the noise: the mould's roughness, raised lettering, and dense inclusions."""
    relief = np.zeros((size, size), np.float32)
    if rng.random() < 0.5:
        patchy = (geometry.smooth_field(rng, size, 90) + rng.uniform(0, 1.5)).clip(0, 1.3)
        grain_px = log_uniform(rng, 2.5, 30)
        rough = geometry.smooth_field(rng, size, grain_px, log_uniform(rng, 1, 3))
        relief += (rough if rng.random() < 0.5 else rough.T) * patchy * log_uniform(rng, 0.12, 0.8)
    if rng.random() < 0.25:
        relief += _lettering(rng, size) * log_uniform(rng, 1.5, 15)
    for _ in range(rng.choice([0, 0, 0, 1, 3, 8])):
        centre, radius = _point(rng, size), log_uniform(rng, 1, 12)
        window = geometry.window_around(centre, 3 * radius + 2, size)
        speck = geometry.blob(rng, *geometry.axes(window, centre, rng.uniform(0, 4)), radius, rng.uniform(1, 3), 0.1)
        relief[window] += cover(speck, rng.uniform(1, radius + 1)) * log_uniform(rng, 2, 25)
    return relief


def _point(rng: Generator, size: int) -> geometry.Point:
    return rng.uniform(0, size), rng.uniform(0, size)


def _axes(rng: Generator, size: int) -> tuple[Field, Field]:
    """Parts are often set square to the detector."""
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else np.pi / 2 * rng.integers(4) + rng.normal(0, 0.05)
    return geometry.axes(geometry.whole(size), _point(rng, size), angle)


def _outline(rng: Generator, size: int, least_px: float = 12.0) -> Field:
    """The signed distance to an arc, a box, a wedge or an oval that crosses the frame."""
    (u, v), form, radius = _axes(rng, size), rng.random(), log_uniform(rng, least_px, 130)
    if form < 0.3:
        bend = log_uniform(rng, 60, 1500)
        distance = (bend - geometry.length(u - bend, v)) * float(rng.choice([-1, 1]))
    elif form < 0.6:
        distance = geometry.rounded_box(u, v, radius * rng.uniform(1, 4), radius, radius * log_uniform(rng, 0.1, 1))
    elif form < 0.75:
        opening, fillet = rng.uniform(0.25, 1.2), log_uniform(rng, 2, 25)
        distance = u * float(np.sin(opening)) - np.sqrt(v * v + fillet**2) * float(np.cos(opening))
    else:
        stretch = rng.choice([1.0, rng.uniform(1, 2)]).item()
        distance = radius - geometry.length(u / stretch, v)
    if rng.random() < 0.3:
        distance = distance + geometry.smooth_field(rng, size, rng.uniform(50, 140)) * rng.uniform(1, 6)
    if rng.random() < 0.2:  # Flash, or a fettled edge.
        distance = distance + geometry.smooth_field(rng, size, rng.uniform(3, 14)) * log_uniform(rng, 0.08, 0.9)
    return np.asarray(distance)


def _edge(rng: Generator, distance: Field) -> Field:
    """From 0 outside to 1 inside, over a drafted, rounded or filleted edge."""
    inward, form = (distance / log_uniform(rng, 1, 45)).clip(0, 1), rng.random()
    if form < 0.25:
        return np.asarray(inward)
    if form < 0.6:
        return np.asarray(np.sqrt(inward * (2 - inward)))
    return np.asarray(inward * inward * (3 - 2 * inward) if form < 0.9 else 1 - np.sqrt(1 - inward * inward))


def _slab(rng: Generator, size: int) -> Field:
    return _edge(rng, _outline(rng, size))


def _rim(rng: Generator, size: int) -> Field:
    """Bands, beads and grooves that run beside one outline, as on a wheel or a flange."""
    distance = _outline(rng, size, 2 * MIN_BORE_PX)
    places = np.arange(-20, 160, 0.25, dtype=np.float32)
    profile = _edge(rng, places)
    # Nothing near the middle of a closed outline, where a groove would close up into a pit.
    deepest = max(min(float(distance.max()) - MIN_BORE_PX, 110), 3)
    for _ in range(rng.integers(1, 6)):
        at, strength = rng.uniform(2, deepest), log_uniform(rng, 0.03, 0.8) * float(rng.choice([-0.6, 1]))
        band = np.exp(-(((places - at) / log_uniform(rng, 1, 9)) ** 2))
        profile = profile * (1 + strength * (band if rng.random() < 0.55 else _edge(rng, places - at)))
    thickness = profile[((distance + 20) * 4).clip(0, len(places) - 1).astype(np.intp)]
    if rng.random() < 0.4:
        fading = (0.5 + 0.5 * geometry.smooth_field(rng, size, rng.uniform(70, 160))).clip(0, 1)
        thickness = thickness * fading + geometry.blur(thickness, 5) * (1 - fading)
    return np.asarray(thickness)


def _tube(rng: Generator, size: int) -> Field:
    """A shaft or a pipe across the beam, which may end, step down or carry a thread."""
    u, v = _axes(rng, size)
    radius = log_uniform(rng, 6, 80) * (1 + rng.choice([0, rng.uniform(0.1, 0.5)]).item() * cover(u, 3))
    if rng.random() < 0.12:
        radius = radius + np.sin(u * rng.uniform(0.5, 1.5)) * rng.uniform(0.3, 1.2)
    chord = np.sqrt((radius**2 - v * v).clip(0))
    if rng.random() < 0.5:
        chord -= np.sqrt(((radius * rng.uniform(0.4, 0.85)) ** 2 - v * v).clip(0))
    end = _edge(rng, u + rng.uniform(20, 200))
    return np.asarray(chord * end / max(float(chord.max()), 1))


def _ribs(rng: Generator, size: int) -> Field:
    ribs = np.zeros((size, size), np.float32)
    for _ in range(rng.integers(1, 4)):
        half = log_uniform(rng, 1.5, 16)
        distance = geometry.rounded_box(*_axes(rng, size), log_uniform(rng, 12, 250), half, half)
        rib = cover(distance, rng.uniform(1, 2 * half))
        ribs = np.maximum(ribs, rib) if rng.random() < 0.6 else ribs + rib
    return geometry.blur(ribs, rng.uniform(0, 2))


def _boss(rng: Generator, size: int) -> Field:
    """A ring around a bore, seen along it or at a slant."""
    u, v = _axes(rng, size)
    bore, slant = MIN_BORE_PX * log_uniform(rng, 1, 3), rng.choice([1.0, rng.uniform(1, 1.8)]).item()
    reach, shift = geometry.length(u / slant, v), rng.normal(0, 3)
    outer = _edge(rng, bore + log_uniform(rng, 4, 40) - reach)
    return np.asarray(outer * _edge(rng, geometry.length(u / slant, v - shift) - bore))


def _pocket(rng: Generator, size: int) -> Field:
    """The share of the wall that a window or a recess takes."""
    distance = _outline(rng, size, MIN_BORE_PX + 3)
    if rng.random() < 0.3:
        half = rng.uniform(8, 30)
        distance = geometry.rounded_box(*_axes(rng, size), half + rng.uniform(30, 70), half, half * rng.uniform(0.2, 1))
    return _edge(rng, distance + 4) * (1.0 if rng.random() < 0.55 else rng.uniform(0.2, 0.9))


def _lettering(rng: Generator, size: int) -> Field:
    canvas = np.zeros((size, size), np.uint8)
    text, scale = "".join(rng.choice(_LETTERS, rng.integers(2, 8))), log_uniform(rng, 0.4, 1.3)
    origin = int(rng.uniform(0.1, 0.5) * size), int(rng.uniform(0.2, 0.8) * size)
    cv2.putText(canvas, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, 255, int(rng.integers(1, 3)))
    turn = cv2.getRotationMatrix2D((size / 2, size / 2), rng.uniform(0, 360), 1)
    return geometry.blur(cv2.warpAffine(canvas, turn, (size, size)).astype(np.float32) / 255, 0.7)


_FEATURES = (_slab, _slab, _rim, _rim, _rim, _tube, _ribs, _boss)
