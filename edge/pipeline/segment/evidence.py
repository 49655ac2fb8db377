"""What the detector's evidence is worth: the chance that a candidate is real, and how well its outline is known."""

import numpy as np
from numpy.typing import NDArray

from accel.jit import inner_kernel, kernel
from accel.outline.edges import AREA, CROSSINGS, DEPTH, FLANK_PX, HULL, NOISE, REACH_PX, SHIFT, STEP, TAIL, WEAK_STEP
from edge.pipeline.joint_types import Weights

Floats = NDArray[np.float64]

# Less likely blobs are not even listed as dropped.
MIN_SCORE = 0.03
MAX_UNCERTAINTY_PX = 3.0
# Blur hides whether a small void is flat or round. One as deep as the first share of the contrast is an upright gap,
# and one as shallow as the second may well be a round pore.
DEEP_SHARE, SHALLOW_SHARE = 0.23, 0.15
# An outline from a coarser grid is less exact, so it needs this much more edge to replace a finer one.
COARSER = 0.75


@kernel
def weigh(
    evidence: Floats, least_noise: float, most_noise: float, contrast: float, sharp_flank_px: float, weights: Weights
) -> tuple[Floats, Floats, Floats, int, int]:
    """Return each outline's score, uncertainty in px and sort key, and how many are likely and worth listing.

    Where outlines overlap, likely ones go before doubtful ones, and among the likely the one with the most edge.
    """
    scores, uncertainties, places = np.empty(len(evidence)), np.empty(len(evidence)), np.empty(len(evidence))
    likely = worthy = 0
    for i in range(len(evidence)):
        row = evidence[i]
        noise = max(min(row[NOISE], most_noise), least_noise)
        scores[i] = _score(row, noise, weights)
        uncertainties[i] = _uncertainty_px(row, noise, contrast, sharp_flank_px, weights)
        edge = row[HULL] * max(row[STEP] + row[WEAK_STEP], 0) * COARSER ** int(row[SHIFT])
        places[i] = -scores[i] * (1 + edge * (scores[i] > 0.5))
        likely, worthy = likely + (scores[i] > 0.5), worthy + (scores[i] >= MIN_SCORE)
    return scores, uncertainties, places, likely, worthy


@inner_kernel
def _score(row: Floats, noise: float, weights: Weights) -> float:
    """A void has a long, clear edge all round, is compact, and ends there. Texture is ragged and fades on outwards.

    The weights are log-odds, rounded from a logistic fit to candidates on simulated and real images.
    """
    step = max(row[STEP], 1.0)
    odds = (
        weights.prior_log_odds
        + 1.7 * _within(np.log2(step / noise), -1.0, 3.0)
        + 1.25 * _within(np.log2(row[HULL]), 3.0, 6.5)
        + 4.2 * _within(row[WEAK_STEP] / step, 0.0, 1.0)
        - 4.5 * _within(np.log2(row[CROSSINGS] / row[HULL]), 0.0, 0.7)
        - 3.6 * _within(row[TAIL] / step, 0.0, 1.0)
        + 0.9 * np.log2(row[REACH_PX])
    )
    # A wedge between two ribs has a fine edge on two sides and none on the third.
    odds -= 3.0 * _within(1 - 4 * row[WEAK_STEP] / step, 0.0, 1.0)
    odds -= weights.thin_penalty * _within(np.log2(row[HULL] ** 2 / (20 * row[AREA])), 0.0, 2.0)
    return float(1 / (1 + np.exp(-odds)))


@inner_kernel
def _uncertainty_px(row: Floats, noise: float, contrast: float, sharp_flank_px: float, weights: Weights) -> float:
    """A share of the edge's width; more where noise moves the cut, and where the edge is softer than blur explains."""
    from_noise = max(row[FLANK_PX], 0.5) * np.hypot(weights.flank_doubt, 0.4 * noise / row[DEPTH])
    from_softness = weights.softness_doubt * max(row[FLANK_PX] - sharp_flank_px, 0.0)
    shallowness = _within((DEEP_SHARE - row[DEPTH] / contrast) / (DEEP_SHARE - SHALLOW_SHARE), 0.0, 1.0)
    from_shape = max(from_softness, weights.dome_doubt_px * shallowness)
    return float(min(weights.flank_doubt / 2 + from_noise + from_shape, MAX_UNCERTAINTY_PX))


@inner_kernel
def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
