"""Sound joints, drawn as thickness, and seeded ways to damage them past the built-in recipes' limits."""

import cv2
import numpy as np

from tests.pipeline.drawing import disc

# In shares of the solder's contrast: the land under it, which a void leaves.
LAND = (0.0, 0.25, 0.42, 0.55)


def exposed(rng, thickness):
    """At any greys, blur, noise, turn by a right angle and bit depth."""
    ground, solder = rng.uniform(170, 235), rng.uniform(25, 85)
    image = cv2.GaussianBlur(ground - (ground - solder) * thickness, (0, 0), rng.uniform(0.6, 1.5))
    image = np.rot90(image + rng.normal(0, rng.uniform(0.5, 3), image.shape), rng.integers(4)).clip(0, 255)
    return np.rint(image).astype(np.uint8) if rng.random() < 0.7 else np.rint(16 * image).astype(np.uint16)


class Pad:
    """`u` and `v` run from 0 to 1 across it. It lies at a small angle, with room beside it for a second one."""

    def __init__(self, rng, turned=True):
        self.rng, (width, height) = rng, rng.integers(90, 200, 2)
        y, x = np.mgrid[: height + 110, : 2 * width + 130] - 50.0
        turn = rng.uniform(-0.06, 0.06) * turned
        self.u, self.v = (x * np.cos(turn) + y * np.sin(turn)) / width, (y * np.cos(turn) - x * np.sin(turn)) / height
        self.land, self.inside = rng.choice(LAND[1:]), self.box(0, 1, 0, 1)
        self.thickness = self.inside.astype(float)

    def box(self, left, right, top, bottom):
        return (self.u >= left) & (self.u < right) & (self.v >= top) & (self.v < bottom)

    def oval(self, u, v, radius):
        return np.hypot(self.u - u, self.v - v) < radius

    def remove(self, where, level=None):
        self.thickness[where & self.inside] = self.land if level is None else level
        return self.thickness


def bare_side(pad):
    return pad.remove(pad.u > pad.rng.uniform(0.15, 0.42))


def bare_corner(pad):
    return pad.remove(pad.u + pad.v > pad.rng.uniform(0.6, 0.88))


def little_solder_left(pad):
    return pad.remove(pad.u > pad.rng.uniform(0.07, 0.12))


def solder_tapers_off(pad):
    return pad.thickness * np.interp(pad.u, (0.2, pad.rng.uniform(0.3, 0.42)), (1, min(pad.land, 0.42)))


def bare_with_open_vias(pad):
    bare_side(pad)
    return pad.remove(pad.oval(0.7, 0.3, 0.04) | pad.oval(0.7, 0.7, 0.04), 0)


def on_a_whole_board(pad):
    board = pad.rng.uniform(0.3, 0.55)
    return np.where(pad.box(-0.15, 2.2, -0.15, 1.15), board + (1 - board) * gross_void(pad), 0)


def solder_only_in_the_middle(pad):
    return pad.remove(~pad.oval(0.5, 0.5, pad.rng.uniform(0.25, 0.36)), pad.rng.uniform(0.35, 0.5))


def vented_void(pad):
    vent, at = pad.rng.uniform(0.04, 0.25), pad.rng.uniform(0.2, 0.55)
    void = pad.box(0.1, 0.9, 0.12, 0.88) if pad.rng.random() < 0.5 else pad.oval(0.5, 0.5, 0.43)
    return pad.remove(void | pad.box(0.5, 1, at, at + vent), pad.rng.choice(LAND))


def open_at_one_side(pad):
    return pad.remove(pad.box(0.2, 1, 0.13, 0.87), pad.rng.choice(LAND))


def wide_channel(pad):
    return pad.remove(pad.box(0.2, 0.8, 0, 1))


def gross_void(pad):
    wall = pad.rng.uniform(0.06, 0.12)
    return pad.remove(pad.box(wall, 1 - wall, wall, 1 - wall), pad.rng.choice(LAND))


def foam(pad):
    cells = pad.rng.integers(3, 7)
    return pad.remove(np.hypot(pad.u * cells % 1 - 0.5, pad.v * cells % 1 - 0.5) < 0.44, pad.rng.choice(LAND))


def voided_second_pad(pad):
    side, depth = pad.rng.uniform(0.3, 1), pad.rng.uniform(0.5, 1)
    pad.thickness[pad.box(1.2, 1.2 + side, 0, side)] = depth
    pad.thickness[pad.box(1.2 + 0.1 * side, 1.2 + 0.9 * side, 0.1 * side, 0.9 * side)] = depth * pad.land
    return pad.thickness


def second_land_without_solder(pad):
    pad.thickness[pad.box(1.2, 2.2, 0, 1)] = pad.rng.uniform(0.35, 0.55)
    return pad.thickness


def negative(pad):
    return 1 - gross_void(pad)


def bite(pad):
    return pad.remove(pad.oval(1, pad.rng.uniform(0.3, 0.7), pad.rng.uniform(0.14, 0.28)))


def channel(pad):
    at = pad.rng.uniform(0.2, 0.7)
    return pad.remove(pad.box(at, at + pad.rng.uniform(0.06, 0.15), 0, 1))


def bare_tip(pad):
    return pad.remove(pad.u + pad.v < pad.rng.uniform(0.3, 0.45))


class Grid:
    """One ball, `self.at`, is singled out for damage."""

    def __init__(self, rng):
        self.rng, self.radius, (rows, columns) = rng, rng.uniform(9, 22), rng.integers(3, 7, 2)
        self.pitch, self.domed = self.radius * rng.uniform(3, 3.8), rng.random() < 0.6
        self.shape = round((rows + 1) * self.pitch), round((columns + 1) * self.pitch)
        self.y, self.x = np.mgrid[: self.shape[0], : self.shape[1]]
        sites = [
            ((column + 1) * self.pitch, (row + 1) * self.pitch) for row in range(rows) for column in range(columns)
        ]
        self.at = sites.pop(rng.integers(rows) * columns + rng.integers(columns - 1))
        self.others, self.count = sum(self.ball(*site) for site in sites), rows * columns

    def ball(self, x, y, size=1):
        rest = np.clip(1 - ((self.x - x) ** 2 + (self.y - y) ** 2) / (size * self.radius) ** 2, 0, 1)
        return rest**0.3 if self.domed else (rest > 0).astype(float)

    @property
    def thickness(self):
        return self.others + self.ball(*self.at)


def pale_ball(grid):
    return grid.others + grid.rng.uniform(0.25, 0.6) * grid.ball(*grid.at)


def swollen_ball(grid):
    return np.maximum(grid.others, grid.ball(*grid.at, grid.rng.uniform(1.35, 1.8)))


def shrunken_ball(grid):
    return grid.others + grid.ball(*grid.at, grid.rng.uniform(0.4, 0.68))


def half_gone_ball(grid):
    turn = grid.rng.uniform(0, 2 * np.pi)
    gone = (grid.x - grid.at[0]) * np.cos(turn) + (grid.y - grid.at[1]) * np.sin(turn) > 0
    return grid.others + grid.ball(*grid.at) * np.where(gone, grid.rng.uniform(0, 0.5), 1)


def void_at_the_rim(grid):
    void = disc(grid.shape, grid.at[0] + 0.45 * grid.radius, grid.at[1], 0.68 * grid.radius)
    return grid.others + grid.ball(*grid.at) * np.where(void, grid.rng.uniform(0, 0.5), 1)


def bridge(grid):
    along, half_width = grid.x - grid.at[0], grid.radius * grid.rng.uniform(0.22, 0.9)
    solder = (along > 0) & (along < grid.pitch) & (abs(grid.y - grid.at[1]) < half_width)
    return np.maximum(grid.thickness, solder * grid.rng.uniform(0.65, 1))


def stray_ball(grid):
    x, y = np.add(grid.at, grid.pitch / 2)
    return np.maximum(grid.thickness, grid.ball(x, y, grid.rng.uniform(0.5, 0.9)))


def cut_column(grid):
    return grid.thickness[:, round(grid.pitch + grid.radius * grid.rng.uniform(-0.5, 0.55)) :]


DAMAGES = {
    "pad": (
        *(bare_side, bare_corner, solder_only_in_the_middle, vented_void, open_at_one_side, wide_channel, gross_void),
        *(foam, voided_second_pad, second_land_without_solder, negative),
        *(little_solder_left, solder_tapers_off, bare_with_open_vias, on_a_whole_board),
    ),
    "part": (bite, channel, bare_tip, voided_second_pad, negative),
    "ball-grid": (
        *(pale_ball, swollen_ball, shrunken_ball, half_gone_ball, void_at_the_rim, bridge, stray_ball, cut_column),
    ),
}


def drawn(recipe, damage, seed):
    """The frame of a damaged joint, or with `damage` None of a sound one."""
    rng = np.random.default_rng(seed)
    joint = Grid(rng) if recipe == "ball-grid" else Pad(rng)
    return exposed(rng, damage(joint) if damage else joint.thickness)
