"""The patterns in which a layer of solder voids. `room` is each pixel's distance to the nearest obstacle."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from edge.lab.simulator import geometry
from edge.lab.simulator.flaws import Void, add_void, carve
from edge.lab.simulator.geometry import Field, cover, log_uniform
from edge.lab.simulator.scene import Scene


def void_layer(rng: Generator, scene: Scene, room: Field, wetted: Field, form: Void, *, plain: bool) -> None:
    """From no void at all to one that leaves only a rim. `wetted` is the distance inside the solder's outline."""
    pattern, side = rng.random(), float(np.sqrt((wetted > 0).sum())) * 1.15
    if pattern < 0.12:
        _lakes(rng, scene, room, form)
    elif pattern < 0.18:
        _at_vias(rng, scene, room, form)
    elif pattern < 0.24:
        _gross(rng, scene, room, wetted, form)
    elif pattern < 0.28:
        _foam(rng, scene, room, wetted, form)
    elif pattern < 0.36:
        _open(rng, scene, room, wetted, replace(form, radius_px=side * log_uniform(rng, 0.05, 0.25)))
    if pattern < 0.94:
        _bubbles(rng, scene, room, form, side, int(log_uniform(rng, 1, 8) if plain else log_uniform(rng, 3, 90)))
    if not plain and rng.random() < 0.45:
        _pinholes(rng, scene, room, min(form.depth, float(scene.material.max())))
    if not plain and rng.random() < 0.08:
        _second_layer(rng, scene, wetted, replace(form, depth=float(scene.material.max()) * rng.uniform(0.3, 0.7)))


def channel(rng: Generator, scene: Scene, room: Field, across: Field, form: Void) -> None:
    """A void from rim to rim, along the line where `across` is 0."""
    wander = geometry.smooth_field(rng, scene.size, scene.size / 4) * scene.size * rng.choice([0, 0.02]).item()
    _flood(scene, room, max(scene.size * rng.uniform(0.012, 0.05), 1) - np.abs(across + wander), form)


def _flood(scene: Scene, room: Field, distance: Field, form: Void) -> None:
    inward = ((distance + 0.3) / (form.meniscus_px or 1)).clip(0, 1)
    carve(scene, geometry.whole(scene.size), distance, form.depth * np.sqrt(inward * (2 - inward)))
    np.minimum(room, -distance, out=room)


def _bubbles(rng: Generator, scene: Scene, room: Field, form: Void, side: float, count: int) -> None:
    """The largest first, with sizes falling by a power law."""
    largest, fall = side * log_uniform(rng, 0.03, 0.24), rng.uniform(0.25, 0.8)
    squeeze = rng.choice([0.0, 0.25, 0.45]).item()
    for index in range(count):
        radius = largest * rng.uniform(0.7, 1.1) / (1 + index) ** fall
        if radius < 1.3:
            break
        # Surface tension keeps small bubbles round.
        slack = min(radius / 12, 1)
        shape = replace(form, radius_px=radius, aspect=1 + slack * rng.exponential(0.3), wobble=form.wobble * slack)
        add_void(rng, scene, room, replace(shape, squeeze=squeeze if radius > 4 else 0))


def _gross(rng: Generator, scene: Scene, room: Field, wetted: Field, form: Void) -> None:
    """One void of the pad's own shape, which may vent through the rim."""
    size = scene.size
    distance = wetted - max(float(wetted.max()) * rng.uniform(0.08, 0.5), 1.5)
    if rng.random() < 0.6:
        rough = geometry.smooth_field(rng, size, size / 3) * size * rng.uniform(0, 0.04)
        distance = np.minimum(geometry.blur(distance + rough, size * rng.uniform(0.01, 0.04)), wetted - 1.5)
    if rng.random() < 0.5:
        heading = rng.uniform(0, 7) if rng.random() < 0.5 else np.pi / 2 * int(rng.integers(4))
        u, v = geometry.axes(geometry.whole(size), (size / 2, size / 2), heading)
        distance = np.maximum(distance, np.minimum(size * rng.uniform(0.015, 0.08) - np.abs(v), u))
    _flood(scene, room, distance, form)


def _foam(rng: Generator, scene: Scene, room: Field, wetted: Field, form: Void) -> None:
    """Cells of one size, packed so that only thin walls are left."""
    size = scene.size
    pitch = max(size / rng.uniform(3, 10), 5)
    u, v = geometry.axes(geometry.whole(size), (rng.uniform(0, size), rng.uniform(0, size)))
    if rng.random() < 0.6:
        u, v = (axis + geometry.smooth_field(rng, size, pitch * 2) * pitch * 0.12 for axis in (u, v))
        u = u + np.floor(v / pitch) * pitch / 2
    distance = pitch * rng.uniform(0.36, 0.49) - geometry.length(u % pitch - pitch / 2, v % pitch - pitch / 2)
    _flood(scene, room, np.minimum(distance, wetted - rng.uniform(0, 3)), form)


def _open(rng: Generator, scene: Scene, room: Field, wetted: Field, form: Void) -> None:
    """Voids that have broken through the rim."""
    for _ in range(rng.integers(1, 4)):
        if centre := geometry.random_point(rng, (wetted > 0) & (wetted < 0.8 * form.radius_px)):
            add_void(rng, scene, room, replace(form, aspect=rng.uniform(1, 1.8)), centre)


def _lakes(rng: Generator, scene: Scene, room: Field, form: Void) -> None:
    """Merged voids with winding shores, which can take most of the pad."""
    size = scene.size
    hills = geometry.smooth_field(rng, size, size * rng.uniform(0.14, 0.35))
    flooded = np.abs(hills) > rng.uniform(0.12, 0.6) if rng.random() < 0.5 else hills > rng.uniform(-0.7, 0.8)
    flooded &= room > 1 + rng.uniform(0, 0.07) * size
    distance = geometry.distance_inside(
        geometry.blur(flooded.astype(np.float32), size * rng.uniform(0.018, 0.036)) > 0.6
    )
    _flood(scene, room, np.minimum(geometry.blur(distance, 1), room - 1), form)


def _at_vias(rng: Generator, scene: Scene, room: Field, form: Void) -> None:
    """Voids on the grid of the thermal vias or of the paste's windows, the large ones squared off."""
    size = scene.size
    pitch = size / rng.uniform(4, 9)
    steps = np.arange(pitch * rng.uniform(0.3, 1), size, pitch).tolist()
    for centre in rng.permutation([(x, y) for x in steps for y in steps]).tolist():
        radius = pitch * (rng.uniform(0.5, 0.9) if rng.random() < 0.1 else rng.uniform(0.08, 0.42))
        if room[int(centre[1]), int(centre[0])] < radius * 0.8 or rng.random() < 0.2:
            continue
        if radius < pitch / 2:
            add_void(rng, scene, room, replace(form, radius_px=radius, wobble=0.02), centre)
            continue
        window = geometry.window_around(centre, radius * 2, size)
        distance = geometry.rounded_box(*geometry.axes(window, centre), radius, radius, radius * rng.uniform(0.3, 0.8))
        carve(scene, window, distance, form.depth * cover(distance))
        np.minimum(room[window], -distance, out=room[window])


def _pinholes(rng: Generator, scene: Scene, room: Field, thickness: float) -> None:
    """Swarms of pores around the limit of resolution. Only those that the detector resolves are labelled."""
    size = scene.size
    swarm = geometry.smooth_field(rng, size, size / 4) > rng.uniform(-1.5, 1)
    seeds = (rng.random((size, size), np.float32) < log_uniform(rng, 0.001, 0.02)) & swarm & (room > 2)
    sigma = rng.uniform(0.6, 1.1)
    specks = geometry.blur(seeds * rng.random((size, size), np.float32), sigma) * (2 * np.pi * sigma**2)
    scene.material -= np.minimum(specks * thickness * rng.uniform(0.15, 0.5), scene.material)
    for _ in range(rng.integers(0, size // 12 + 1)):
        void = Void(rng.uniform(1.3, 2.8), thickness * rng.uniform(0.35, 0.9), gap_px=1)
        add_void(rng, scene, room, void)


def _second_layer(rng: Generator, scene: Scene, wetted: Field, form: Void) -> None:
    """Voids in the die attach, which overlap those of the joint below it."""
    scene.material += form.depth * cover(wetted)
    room = wetted.copy()
    for _ in range(rng.integers(1, 8)):
        add_void(rng, scene, room, replace(form, radius_px=scene.size * log_uniform(rng, 0.015, 0.1)))
