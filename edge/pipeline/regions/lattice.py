"""Fits a lattice to the centres of balls: square or staggered, turned, and in perspective.

The two commonest steps between neighbours near the middle give a first lattice. It grows outwards from one ball, and a
homography is fitted again to the balls on it each time that its reach widens. Places are x + iy.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Places: TypeAlias = NDArray[np.complex128]
Indices: TypeAlias = NDArray[np.int64]
"""(n, 2): columns and rows."""

# A ball this far from its site, in the shortest step between sites, is not on the lattice.
MAX_OFFSET = 0.27
# The steps are read from this many balls, each with this many neighbours. Steps this close, in the shortest, are one.
_SAMPLES, _NEIGHBOURS, _SAME_STEP = 24, 8, 0.2
# A step counts when it is at least this share as common as the commonest.
_COMMON_SHARE = 0.4
# In terms of the two shortest steps, those along which a package's rows and columns may run.
_DIRECTIONS = np.array([(1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (2, -1), (1, 2), (1, -2)])
_AXES = np.array([pair for pair in combinations(_DIRECTIONS, 2) if round(abs(np.linalg.det(pair))) in (1, 2)])
# Other axes than the two shortest steps must enclose the balls in a box that is this much smaller.
_TIGHTER = 0.88


@dataclass(frozen=True, slots=True, eq=False)
class Lattice:
    """`members` are the places on it, and `indices` their sites, counted from 0 rightwards and downwards.

    A staggered lattice counts half steps, and only every other index is a site.
    """

    members: NDArray[np.intp]
    indices: Indices
    homography: NDArray[np.float64]
    staggered: bool
    pitch_px: float
    """The shortest step between two sites."""

    def places_of(self, indices: Indices) -> Places:
        return np.asarray(_mapped(self.homography, indices) @ np.array([1, 1j]))

    def has_site(self, indices: Indices) -> NDArray[np.bool_]:
        return np.asarray(((indices.sum(axis=1) - self.indices[0].sum()) % 2 == 0) | (not self.staggered))

    def steps(self) -> NDArray[np.float64]:
        """(2, 2): the x and y of one column's step and one row's, at the middle."""
        middle = self.indices.mean(axis=0)
        return np.asarray(_mapped(self.homography, middle + np.eye(2)) - _mapped(self.homography, middle[None]))


def fit_lattice(places: Places) -> Lattice:
    """The lattice of the balls near the middle. It has at least one member."""
    seed, first, second = _first_steps(places)
    points, pitch = np.column_stack([places.real, places.imag]), abs(first)
    start = np.array(
        [[first.real, second.real, points[seed, 0]], [first.imag, second.imag, points[seed, 1]], [0, 0, 1]]
    )
    distances = np.abs(places - places[seed])
    homography, reach, rounds = start, 1.7 * abs(second), 0
    # Once the lattice reaches every ball, one more round takes in those that the last fit brought near.
    while rounds < 2:
        indices = np.rint(_mapped(np.linalg.inv(homography), points).clip(-1e6, 1e6)).astype(np.int64)
        offsets = np.hypot(*(_mapped(homography, indices) - points).T)
        members = np.flatnonzero(((offsets < MAX_OFFSET * pitch) & (distances <= reach)) | (distances == 0))
        if len(members) == len(places) and rounds:
            break
        homography = _refitted(start, indices[members], points[members])
        rounds, reach = rounds + (reach >= distances.max()), reach * 1.7
    return _upright(members, indices[members], homography, pitch)


def _mapped(homography: NDArray[np.floating], points: NDArray[np.float64] | Indices) -> NDArray[np.float64]:
    projected = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(projected[:, :2] / np.maximum(projected[:, 2:], 1e-3))


def _first_steps(places: Places) -> tuple[int, complex, complex]:
    """A ball to start from, the shortest common step, and the shortest across it."""
    middle = complex(np.median(places.real), np.median(places.imag))
    samples = np.argsort(np.abs(places - middle), kind="stable")[:_SAMPLES]
    steps = places[None] - places[samples, None]
    lengths = np.where(steps == 0, np.inf, np.abs(steps))
    if not np.isfinite(shortest := np.median(lengths.min(axis=1))):
        return 0, 1 + 0j, 1j
    count = min(_NEIGHBOURS, len(places) - 1)
    steps = np.take_along_axis(steps, np.argpartition(lengths, count - 1, axis=1)[:, :count], axis=1)
    flat = steps[steps != 0]
    same = np.abs(flat[:, None] - flat) < _SAME_STEP * (shortest + np.abs(flat[:, None])) / 2
    votes = same.sum(axis=1)
    means = same @ flat / votes
    common = means[votes >= _COMMON_SHARE * votes.max()]
    first = complex(common[np.abs(common).argmin()])
    across = common[np.abs((common / first).imag) > 0.5]
    second = complex(across[np.abs(across).argmin()]) if len(across) else first * 1j
    second -= first * round((second / first).real)
    expected = np.array([first, -first, second, -second])
    fitting = (np.abs(steps[..., None] - expected) < _SAME_STEP * shortest).sum(axis=(1, 2))
    return int(samples[fitting.argmax()]), first, second


def _refitted(start: NDArray[np.float64], indices: Indices, points: NDArray[np.float64]) -> NDArray[np.float64]:
    """`start` after the least correction that takes the indices to the points. A single row has little to correct."""
    x, y = _mapped(np.linalg.inv(start), points).T
    known = np.column_stack([indices, np.ones(len(indices))])
    terms = np.zeros((2, len(indices), 8))
    terms[0, :, :3], terms[1, :, 3:6] = known, known
    terms[:, :, 6:] = -np.stack([x, y])[..., None] * indices
    design, misses = terms.reshape(-1, 8), np.concatenate([x - indices[:, 0], y - indices[:, 1]])
    # Perspective is held back until enough balls show it.
    stiffness = np.diag([1e-3] * 6 + [5.0] * 2)
    correction = np.linalg.solve(design.T @ design + stiffness, design.T @ misses)
    return np.asarray(start @ (np.eye(3) + np.append(correction, 0).reshape(3, 3)))


def _upright(members: NDArray[np.intp], indices: Indices, homography: NDArray[np.float64], pitch: float) -> Lattice:
    """Count along the package's own sides, which are the axes that enclose its balls most tightly."""
    halves = np.rint(np.abs(np.linalg.det(_AXES)))
    counted = np.rint(indices @ np.linalg.inv(_AXES) * halves[:, None, None])
    boxes = (np.ptp(counted, axis=1) + 1).prod(axis=1) / halves
    sides = _AXES @ homography[:2, :2].T @ np.array([1, 1j])
    sines = np.abs(np.sin(np.angle(sides[:, 0] / sides[:, 1])))
    slants = np.abs(np.sin(2 * np.angle(sides))).mean(axis=1)
    # Among axes that are about as tight, the squarest and most upright are the package's.
    costs = boxes * np.where(np.arange(len(boxes)), 1 / _TIGHTER, 1) * (1.3 - 0.3 * sines) * (1 + 0.25 * slants)
    best = int(costs.argmin())
    axes, side = _AXES[best] / halves[best], sides[best]
    if abs(side[0].real) / abs(side[0]) < abs(side[1].real) / abs(side[1]):
        axes, side = axes[::-1], side[::-1]
    axes = axes * np.where([[side[0].real < 0], [side[1].imag < 0]], -1, 1)
    turned = np.rint(indices @ np.linalg.inv(axes)).astype(np.int64)
    corner = turned.min(axis=0)
    change = np.vstack([np.column_stack([axes.T, corner @ axes]), [0, 0, 1]])
    return Lattice(members, turned - corner, homography @ change, bool(halves[best] == 2), pitch)
