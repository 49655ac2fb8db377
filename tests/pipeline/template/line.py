"""A simulated line: each product at any pose, with new voids and new noise in every frame."""

import cmath
import math

import numpy as np

from edge import Inspector
from edge.lab.simulator import geometry, ordinary
from edge.lab.simulator.flaws import Void, add_void
from edge.lab.simulator.geometry import cover, length, rounded_box
from edge.lab.simulator.scene import Scene
from edge.pipeline.recipe import load_recipe
from edge.pipeline.teach import teach

SIZE = 256


def bracket(u, v):
    """Has no symmetry: one corner is cut, and the hole is off centre."""
    plate = np.minimum(rounded_box(u, v, 76, 56, 6), (105 - u - v) / 2**0.5)
    return np.minimum(plate, length(u + 35, v - 15) - 12), 0


def keyed_disc(u, v):
    """Only a small notch shows how it is turned."""
    return np.minimum(80 - length(u, v), -rounded_box(u - 80, v, 7, 6)), 0


def disc(u, v):
    return 80 - length(u, v), 0


def qfn(u, v):
    """Square but for the cut corner of its pad."""
    pad = np.minimum(rounded_box(u, v, 52, 52, 2), (88 + u + v) / 2**0.5)
    return pad, 0.5 * cover(pad) + 1.1 * ordinary.leads(u, v, 52, 13, 9)


def grid(count=5, pitch=30, without=()):
    def balls(u, v):
        column, row = (np.rint(axis / pitch + (count - 1) / 2).clip(0, count - 1) for axis in (u, v))
        inside = 0.32 * pitch - length(u - (column - (count - 1) / 2) * pitch, v - (row - (count - 1) / 2) * pitch)
        for site in without:
            inside[(row == site[0]) & (column == site[1])] = -9
        return inside, 0

    return balls


def frame(product, seed=0, shift=0j, turn_deg=0.0, scale=1.0, size=SIZE):
    """`shift` is a share of the frame. Products are drawn in pixels of a 256 px frame, about its middle."""
    rng, scene, zoom = np.random.default_rng(seed), Scene.empty(size), scale * size / SIZE
    centre = size * (0.5 + 0.5j + shift) - (0.5 + 0.5j)
    u, v = geometry.axes(geometry.whole(size), (centre.real, centre.imag), math.radians(turn_deg))
    inside, other = product(u / zoom, v / zoom)
    scene.material, scene.parts = 1.2 * cover(inside * zoom), inside > 0
    scene.other += 0.15 + other
    room = inside * zoom - 2
    for _ in range(8 if room.max() > 8 else 0):
        add_void(rng, scene, room, Void(rng.uniform(0.2, 0.35) * min(room.max(), 30 * zoom), 0.7, 0.6, gap_px=1))
    return ordinary.expose(rng, scene), scene


def placed(point, shift=0j, turn_deg=0.0, size=SIZE):
    """Where a point of the unmoved frame lies in a moved one."""
    middle = size * (0.5 + 0.5j)
    return middle + size * shift + (point - middle) * cmath.rect(1, math.radians(turn_deg))


def circle(name, x, y, radius):
    return {"shape": "circle", "name": name, "centre": [x, y], "radius": radius}


def rectangle(name, *box):
    return {"shape": "rectangle", "name": name, "box": list(box)}


def ball_grid(count=5, pitch=30, **keys):
    first = SIZE / 2 - pitch * (count - 1) / 2
    sites = {"first": [first, first], "pitch": [pitch, pitch], "rows": count, "columns": count}
    return {"shape": "ball-grid", "radius": 0.32 * pitch} | sites | keys


def taught(base, pixels, shapes, leave_out=(), **keys):
    return Inspector(teach(load_recipe(base), pixels, shapes, leave_out, **keys), rules_only=True)
