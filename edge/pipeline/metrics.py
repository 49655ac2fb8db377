"""The quantities that a recipe can limit. Recipe keys, reasons, CSV columns and the console's form follow."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edge.pipeline.measurement import Site
from edge.pipeline.result import Finding, Interval


class Joint:
    """One region of a measurement, with its findings sorted by how sure they are."""

    def __init__(self, site: Site, findings: Sequence[Finding], guard_band_pp: float, mm_per_px: float | None) -> None:
        self.site, self.guard_band_pp, self.mm_per_px = site, guard_band_pp, mm_per_px
        kept = [finding for finding in findings if not finding.dropped_by]
        self.voids = [finding for finding in kept if finding.kind == "void"]
        self.cracks = [finding for finding in kept if finding.kind == "crack"]
        self.bare_px = [finding.area_px for finding in kept if finding.kind == "bare"]
        # The low end has the confident voids with their outlines drawn in. The high end has all of them, drawn out, and
        # whatever is bare, which may be a void as well as a land that was never wetted.
        self.lows_px = [max(void.area_px - _margin_px(void), 0) for void in self.voids if void.label == "defect"]
        self.counted_px = [finding.area_px for finding in findings if finding.counted]
        self.highs_px = [void.area_px + _margin_px(void) for void in self.voids] + self.bare_px

    def copy(self) -> "Joint":
        """Five times as quick as `copy.copy`, and called for every ball."""
        other = object.__new__(Joint)
        other.__dict__.update(self.__dict__)
        return other

    def share_pct(self, low_px: float, best_px: float, high_px: float) -> Interval:
        """Areas as shares of the region, whose own area is in doubt too."""
        area_px, doubt_px = self.site.area_px, self.site.area_uncertainty_px
        high_pct = 100 * high_px / max(area_px - doubt_px, 1)
        return Interval(max(100 * low_px / (area_px + doubt_px), 0.0), 100 * best_px / area_px, min(high_pct, 100.0))


@dataclass(frozen=True, slots=True)
class Metric:
    """`key` names it in a recipe and in a result. `code` starts its reason codes, and `subject` words its value.

    `unit` is empty for a count. `interval` gives None where the recipe lacks what it needs.
    """

    key: str
    title: str
    unit: str
    code: str
    subject: str
    interval: Callable[[Joint], Interval | None]

    def text(self, value: float) -> str:
        return f"{value:.{_DIGITS[self.unit]}f} {self.unit}".rstrip()


# What most balls read on every metric.
NOTHING = Interval(0.0, 0.0, 0.0)
_DIGITS = {"%": 2, "px": 1, "mm": 3, "": 0}


def diameter_of(area_px: float) -> float:
    """Of the disc with that area."""
    return 2 * math.sqrt(area_px / math.pi)


def _margin_px(void: Finding) -> float:
    """The area between a void's outline and its uncertainty. The outline is taken as an ellipse."""
    outline_px = math.pi * void.diameter_px * math.sqrt((void.elongation + 1 / void.elongation) / 2)
    return outline_px * void.outline_uncertainty_px


def _ratio_pct(joint: Joint) -> Interval:
    if not (joint.highs_px or joint.counted_px or joint.guard_band_pp):
        return NOTHING
    area_px, best = joint.site.area_px, sum(joint.counted_px)
    guard_px = joint.guard_band_pp * area_px / 100
    sure = sum(void.area_px for void in joint.voids if void.label == "defect")
    kept = sum(void.area_px for void in joint.voids) + sum(joint.bare_px)
    # A later opinion may clear a counted void or confirm an uncounted one. The estimate stays inside all the same.
    low, high = min(sum(joint.lows_px), sure - guard_px, best), max(sum(joint.highs_px), kept + guard_px, best)
    return joint.share_pct(low, best, high)


def _largest_px(joint: Joint) -> tuple[float, float, float]:
    best = max(joint.counted_px, default=0)
    return min(max(joint.lows_px, default=0), best), best, max([best, *joint.highs_px])


def _largest_pct(joint: Joint) -> Interval:
    return joint.share_pct(*_largest_px(joint)) if joint.highs_px or joint.counted_px else NOTHING


def _diameter_px(joint: Joint) -> Interval:
    return Interval(*map(diameter_of, _largest_px(joint))) if joint.highs_px or joint.counted_px else NOTHING


def _diameter_mm(joint: Joint) -> Interval | None:
    mm = joint.mm_per_px
    return Interval(*[mm * diameter_of(area_px) for area_px in _largest_px(joint)]) if mm else None


def _void_count(joint: Joint) -> Interval:
    if not joint.highs_px:
        return NOTHING
    likely = sum(void.label == "defect" or void.counted for void in joint.voids)
    return Interval(len(joint.lows_px), likely, len(joint.highs_px))


def _crack_count(joint: Joint) -> Interval:
    if not joint.cracks:
        return NOTHING
    sure = sum(crack.label == "defect" for crack in joint.cracks)
    likely = sum(crack.label == "defect" or crack.score > 0.5 for crack in joint.cracks)
    return Interval(sure, likely, len(joint.cracks))


# A recipe's hash depends on the order of its keys, so a new metric goes last.
METRICS = (
    Metric("void_ratio_pct", "Void ratio", "%", "ratio", "{} void", _ratio_pct),
    Metric("largest_void_pct", "Largest void", "%", "largest_void", "the largest void, {},", _largest_pct),
    Metric("void_count", "Void count", "", "void_count", "a void count of {}", _void_count),
    Metric("void_diameter_px", "Void diameter", "px", "diameter", "a void diameter of {}", _diameter_px),
    Metric("void_diameter_mm", "Void diameter", "mm", "diameter", "a void diameter of {}", _diameter_mm),
    Metric("crack_count", "Crack count", "", "crack_count", "a crack count of {}", _crack_count),
)
