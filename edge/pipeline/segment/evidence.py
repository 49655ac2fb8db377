"""What the detector's evidence is worth: the chance that a candidate is real, and how well its outline is known."""

import numpy as np
from numpy.typing import NDArray

from accel.edges import AREA, CROSSINGS, DEPTH, FLANK_PX, HULL, NOISE, REACH_PX, SHIFT, STEP, TAIL, WEAK_STEP
from accel.jit import brief_kernel, kernel

Floats = NDArray[np.float64]

# Less likely spots are not even listed as dropped.
MIN_SCORE = 0.03
MAX_UNCERTAINTY_PX = 3.0
# An outline from a coarser grid is less exact, so it needs this much more edge to replace a finer one.
COARSER = 0.75


@brief_kernel
def weigh(
    evidence: Floats, least_noise: float, most_noise: float, sharp_flank_px: float, prior: float, thin_penalty: float
) -> tuple[Floats, Floats, Floats, int, int]:
    """Return each outline's score, uncertainty in px and sort key, and how many are likely and worth listing.

    Where outlines overlap, likely ones go before doubtful ones, and among the likely the one with the most edge.
    """
    scores, uncertainties, places = np.empty(len(evidence)), np.empty(len(evidence)), np.empty(len(evidence))
    likely = worthy = 0
    for i in range(len(evidence)):
        row = evidence[i]
        noise = max(min(row[NOISE], most_noise), least_noise)
        scores[i], uncertainties[i] = (
            _score(row, noise, prior, thin_penalty),
            _uncertainty_px(row, noise, sharp_flank_px),
        )
        edge = row[HULL] * max(row[STEP] + row[WEAK_STEP], 0) * COARSER ** row[SHIFT]
        places[i] = -scores[i] * (1 + edge * (scores[i] > 0.5))
        likely, worthy = likely + (scores[i] > 0.5), worthy + (scores[i] >= MIN_SCORE)
    return scores, uncertainties, places, likely, worthy


@kernel
def _score(row: Floats, noise: float, prior: float, thin_penalty: float) -> float:
    """A void has a long, clear edge all round, is compact, and ends there. Texture is ragged and fades on outwards.

    The weights are log-odds, rounded from a logistic fit to candidates on simulated and real images.
    """
    step = max(row[STEP], 1.0)
    odds = (
        prior
        + 1.7 * _within(np.log2(step / noise), -1.0, 3.0)
        + 1.25 * _within(np.log2(row[HULL]), 3.0, 6.5)
        + 4.2 * _within(row[WEAK_STEP] / step, 0.0, 1.0)
        - 4.5 * _within(np.log2(row[CROSSINGS] / row[HULL]), 0.0, 0.7)
        - 3.6 * _within(row[TAIL] / step, 0.0, 1.0)
        + 0.9 * np.log2(row[REACH_PX])
    )
    # A wedge between two ribs has a fine edge on two sides and none on the third.
    odds -= 3.0 * _within(1 - 4 * row[WEAK_STEP] / step, 0.0, 1.0)
    odds -= thin_penalty * _within(np.log2(row[HULL] ** 2 / (20 * row[AREA])), 0.0, 2.0)
    return float(1 / (1 + np.exp(-odds)))


@kernel
def _uncertainty_px(row: Floats, noise: float, sharp_flank_px: float) -> float:
    """A share of the edge's width; more where noise moves the cut, and where the edge is softer than blur explains."""
    from_noise = max(row[FLANK_PX], 0.5) * np.hypot(0.1, 0.4 * noise / row[DEPTH])
    return float(min(0.05 + from_noise + 0.3 * max(row[FLANK_PX] - sharp_flank_px, 0.0), MAX_UNCERTAINTY_PX))


@kernel
def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
