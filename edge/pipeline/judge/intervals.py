"""What a region's findings add up to: for each quantity a best estimate, and the least and most that it may be."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from edge.pipeline.result import Finding


class Interval(NamedTuple):
    low: float
    best: float
    high: float


class Tally(NamedTuple):
    ratio_pct: Interval
    largest_pct: Interval
    diameter_px: Interval
    voids: Interval
    cracks: Interval


def tally(findings: Sequence[Finding], region_px: int, guard_band_pp: float) -> Tally:
    """The low end counts confident findings with their outlines drawn in; the high end all kept ones, drawn out."""
    lows, bests, highs = [0.0], [0.0], [0.0]
    voids, cracks, sure, kept = [0, 0, 0], [0, 0, 0], 0, 0
    for finding in findings:
        is_void, area = finding.kind == "void", finding.area_px
        if is_void and finding.counted:
            bests.append(area)
        if finding.dropped_by:
            continue
        is_sure, counts = finding.label == "defect", voids if is_void else cracks
        counts[0] += is_sure
        counts[1] += is_sure or (finding.counted if is_void else finding.score > 0.5)
        counts[2] += 1
        if is_void:
            margin = _margin_px(finding)
            lows.append(max(area - margin, 0) * is_sure)
            highs.append(area + margin)
            sure, kept = sure + area * is_sure, kept + area
    percent, guard_px, best = 100 / region_px, guard_band_pp * region_px / 100, sum(bests)
    # A later opinion may clear a counted void or confirm an uncounted one. The estimate stays inside all the same.
    low, high = min(sum(lows), sure - guard_px, best), max(sum(highs), kept + guard_px, best)
    least, largest, most = min(max(lows), max(bests)), max(bests), max(*highs, *bests)
    return Tally(
        Interval(max(low * percent, 0.0), 100 * best / region_px, min(high * percent, 100.0)),
        Interval(min(least * percent, 100.0), min(largest * percent, 100.0), min(most * percent, 100.0)),
        Interval(diameter_of(least), diameter_of(largest), diameter_of(most)),
        Interval(*voids),
        Interval(*cracks),
    )


def diameter_of(area_px: float) -> float:
    """Of the disc with that area."""
    return 2 * math.sqrt(area_px / math.pi)


def _margin_px(void: Finding) -> float:
    """The area between a void's outline and its uncertainty. The outline is taken as an ellipse."""
    outline_px = math.pi * void.diameter_px * math.sqrt((void.elongation + 1 / void.elongation) / 2)
    return outline_px * void.outline_uncertainty_px
