"""Points against discs, filed by tiles as wide as the largest, so that a look-up does not grow with their number.

Discs are rows of x, y and radius.
"""

import numpy as np
from numpy.typing import NDArray

from accel.jit import kernel

Floats = NDArray[np.float64]
Chain = NDArray[np.int64]

# Tiles are hashed into this many lists along each axis.
_LISTS = 128


@kernel
def in_any_disc(points: Floats, discs: Floats) -> NDArray[np.bool_]:
    heads, links, tile = _no_discs(discs)
    for disc in range(len(discs)):
        _file(heads, links, tile, discs, disc)
    held = np.empty(len(points), np.bool_)
    for point in range(len(points)):
        held[point] = _holds(heads, links, tile, discs, points[point, 0], points[point, 1])
    return held


@kernel
def suppress_within(discs: Floats) -> NDArray[np.bool_]:
    """Non-maximum suppression: True for each disc whose centre lies in no earlier one that was kept."""
    heads, links, tile = _no_discs(discs)
    kept = np.empty(len(discs), np.bool_)
    for disc in range(len(discs)):
        kept[disc] = not _holds(heads, links, tile, discs, discs[disc, 0], discs[disc, 1])
        if kept[disc]:
            _file(heads, links, tile, discs, disc)
    return kept


@kernel
def _no_discs(discs: Floats) -> tuple[Chain, Chain, float]:
    tile = 1.0
    for disc in range(len(discs)):
        tile = max(tile, discs[disc, 2])
    return np.full((_LISTS, _LISTS), -1, np.int64), np.empty(len(discs), np.int64), tile


@kernel
def _file(heads: Chain, links: Chain, tile: float, discs: Floats, disc: int) -> None:
    row, column = int(discs[disc, 1] // tile) % _LISTS, int(discs[disc, 0] // tile) % _LISTS
    links[disc], heads[row, column] = heads[row, column], disc


@kernel
def _holds(heads: Chain, links: Chain, tile: float, discs: Floats, x: float, y: float) -> bool:
    for row in range(int(y // tile) - 1, int(y // tile) + 2):
        for column in range(int(x // tile) - 1, int(x // tile) + 2):
            disc = heads[row % _LISTS, column % _LISTS]
            while disc >= 0:
                if (x - discs[disc, 0]) ** 2 + (y - discs[disc, 1]) ** 2 < discs[disc, 2] ** 2:
                    return True
                disc = links[disc]
    return False
