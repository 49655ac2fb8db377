"""Step 7: the recipe's rules, which override any classifier. A dropped candidate stays, with its reason."""

import math

from edge.pipeline.judge.classify import Call
from edge.pipeline.judge.intervals import diameter_of
from edge.pipeline.recipe import Recipe, Rules
from edge.pipeline.result import Finding, Severity
from edge.pipeline.segment.measure import Measurement


def apply_rules(measurements: list[Measurement], calls: list[Call], recipe: Recipe) -> list[Finding]:
    return [_finding(id, *pair, recipe) for id, pair in enumerate(zip(measurements, calls, strict=True))]


def _dropped_by(measurement: Measurement, call: Call, box_area_px: int, rules: Rules) -> str | None:
    if measurement.kind == "cut_out":
        return "cut_out"
    if rules.drop_touching_border and measurement.cut_by_frame:
        return "drop_touching_border"
    if box_area_px < rules.min_box_area_px:
        return "min_box_area_px"
    if measurement.contrast_8bit < rules.contrast_floor:
        return "contrast_floor"
    return "false_alarm" if call.label == "false_alarm" else None


def severity(box_area_px: int, rules: Rules) -> Severity:
    if box_area_px >= rules.critical_box_area_px:
        return "critical"
    return "major" if box_area_px >= rules.major_box_area_px else "minor"


def _finding(id: int, measurement: Measurement, call: Call, recipe: Recipe) -> Finding:
    x0, y0, x1, y1 = measurement.box
    box_area_px, mm = (x1 - x0) * (y1 - y0), recipe.mm_per_px
    dropped_by = _dropped_by(measurement, call, box_area_px, recipe.rules)
    diameter_px = diameter_of(measurement.area_px)
    # Rounding to a number of digits goes through text, and takes five times as long.
    return Finding(
        id=id,
        region=measurement.region,
        kind=measurement.kind,
        box=measurement.box,
        area_px=measurement.area_px,
        area_mm2=mm and measurement.area_px * mm * mm,
        diameter_px=round(100 * diameter_px) / 100,
        diameter_mm=mm and diameter_px * mm,
        elongation=round(100 * measurement.elongation) / 100,
        contrast=round(100 * measurement.contrast) / 100,
        contrast_to_noise=round(100 * measurement.contrast_to_noise) / 100,
        border_distance_px=round(100 * measurement.border_distance_px) / 100,
        outline_uncertainty_px=round(1000 * measurement.outline_uncertainty_px) / 1000,
        cut_by_frame=measurement.cut_by_frame,
        score=round(1000 * measurement.score) / 1000,
        label=call.label,
        confidence=math.floor(1000 * call.confidence) / 1000,
        labelled_by=call.labelled_by,
        severity=None if dropped_by else severity(box_area_px, recipe.rules),
        dropped_by=dropped_by,
        counted=measurement.kind == "void" and call.likely and not dropped_by,
    )
