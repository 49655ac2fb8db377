"""Names balls by row and column, and notices the sites that are empty."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from edge.pipeline.picture import Band
from edge.pipeline.recipe.shapes import row_name

# The grid's angle and pitch are read from this many balls' neighbours.
PITCH_SAMPLES = 200


def name_sites(centres: NDArray[np.float64], gutters: tuple[Band, ...]) -> tuple[list[int], list[str], list[str]]:
    """Return the balls' order by row and column, their names in that order, and the names of the empty sites.

    A1 is at the top left. A second ball on one site is named like `B3-2`.
    """
    places = centres[:, 0] + 1j * centres[:, 1]
    turn, pitch = _lattice(places)
    upright = places / turn
    rows = _lines(upright.imag, places.imag, pitch, [band for band in gutters if band.axis == 0])
    columns = _lines(upright.real, places.real, pitch, [band for band in gutters if band.axis == 1])
    order = np.lexsort((columns, rows)).tolist()
    seen: Counter[tuple[int, int]] = Counter()
    names = []
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        seen[row, column] += 1
        names.append(f"{row_name(row)}{column + 1}" + (f"-{seen[row, column]}" if seen[row, column] > 1 else ""))
    sites = ((row, column) for row in range(rows.max() + 1) for column in range(columns.max() + 1))
    return order, names, [f"{row_name(row)}{column + 1}" for row, column in sites if (row, column) not in seen]


def _lattice(places: NDArray[np.complex128]) -> tuple[complex, float]:
    """The grid's turn, as a unit complex number within 45° of upright, and its pitch."""
    if len(places) == 1:
        return 1, 1
    offsets = places[None] - places[:: len(places) // PITCH_SAMPLES + 1, None]
    distances = np.where(offsets == 0, np.inf, abs(offsets))
    pitch = float(np.median(distances.min(axis=1)))
    if not np.isfinite(pitch):
        return 1, 1
    neighbours = offsets[distances < 1.2 * pitch]
    # Raised to the fourth power, the four directions of a square grid coincide.
    return complex(np.exp(1j * np.angle(((neighbours / abs(neighbours)) ** 4).sum()) / 4)), pitch


def _lines(
    upright: NDArray[np.float64], in_picture: NDArray[np.float64], pitch: float, gutters: list[Band]
) -> NDArray[np.int64]:
    """Each ball's line along one axis. A gap of several pitches holds empty lines, unless a gutter runs through it."""
    order = np.argsort(upright, kind="stable")
    firsts = np.flatnonzero(np.diff(upright[order], prepend=-np.inf) > 0.35 * pitch)
    sizes = np.diff(firsts, append=len(order))
    gaps = np.diff(np.add.reduceat(upright[order], firsts) / sizes)
    steps = (
        np.maximum(np.rint(gaps / np.quantile(gaps, 0.4, method="lower")), 1).astype(np.int64)
        if len(gaps)
        else firsts[:0]
    )
    middles = np.add.reduceat(in_picture[order], firsts) / sizes
    for gutter in gutters:
        steps[(middles[:-1] < gutter.start) & (middles[1:] > gutter.start)] = 1
    lines = np.empty(len(order), np.int64)
    lines[order] = np.repeat(np.append(0, steps.cumsum()), sizes)
    return lines
