"""The recipe's rules, which override any classifier. A dropped candidate stays, with its reason."""

import math
from collections.abc import Sequence
from dataclasses import replace

from edge.pipeline.judge.classify import Call
from edge.pipeline.measurement import Candidate, Label, Opinion
from edge.pipeline.metrics import diameter_of
from edge.pipeline.recipe import Recipe, Rules
from edge.pipeline.result import Finding, Severity

_MILDEST_FIRST: tuple[Label, ...] = ("false_alarm", "uncertain", "defect")


def apply_rules(candidates: Sequence[Candidate], calls: list[Call], recipe: Recipe) -> list[Finding]:
    return [_finding(id, *pair, recipe) for id, pair in enumerate(zip(candidates, calls, strict=True))]


def _dropped_by(candidate: Candidate, call: Call, box_area_px: int, rules: Rules) -> str | None:
    if candidate.kind == "cut_out":
        return "cut_out"
    if candidate.kind == "bare":
        return None
    if rules.drop_touching_border and candidate.cut_by_frame:
        return "drop_touching_border"
    if box_area_px < rules.min_box_area_px:
        return "min_box_area_px"
    if candidate.contrast_8bit < rules.contrast_floor:
        return "contrast_floor"
    return "false_alarm" if call.label == "false_alarm" else None


def _severity(box_area_px: int, rules: Rules) -> Severity:
    if box_area_px >= rules.critical_box_area_px:
        return "critical"
    return "major" if box_area_px >= rules.major_box_area_px else "minor"


def _finding(id: int, candidate: Candidate, call: Call, recipe: Recipe) -> Finding:
    x0, y0, x1, y1 = candidate.box
    box_area_px, mm = (x1 - x0) * (y1 - y0), recipe.mm_per_px
    dropped_by = _dropped_by(candidate, call, box_area_px, recipe.rules)
    diameter_px = diameter_of(candidate.area_px)
    # Rounding to a number of digits goes through text, and takes five times as long.
    finding = Finding(
        id=id,
        region=candidate.region,
        kind=candidate.kind,
        box=candidate.box,
        area_px=candidate.area_px,
        area_mm2=mm and candidate.area_px * mm * mm,
        diameter_px=round(100 * diameter_px) / 100,
        diameter_mm=mm and diameter_px * mm,
        elongation=round(100 * candidate.elongation) / 100,
        contrast=round(100 * candidate.contrast) / 100,
        contrast_to_noise=round(100 * candidate.contrast_to_noise) / 100,
        border_distance_px=round(100 * candidate.border_distance_px) / 100,
        outline_uncertainty_px=round(1000 * candidate.outline_uncertainty_px) / 1000,
        cut_by_frame=candidate.cut_by_frame,
        score=round(1000 * candidate.score) / 1000,
        label=call.label,
        confidence=math.floor(1000 * call.confidence) / 1000,
        labelled_by=call.labelled_by,
        severity=None if dropped_by else _severity(box_area_px, recipe.rules),
        dropped_by=dropped_by,
        counted=candidate.kind == "void" and call.likely and not dropped_by,
    )
    return _relabelled(finding, candidate.opinion, recipe) if candidate.opinion else finding


def _relabelled(finding: Finding, opinion: Opinion, recipe: Recipe) -> Finding:
    """As far as the LLM's opinion stands. It never touches `counted`, and so never the reported ratio."""
    label = opinion.label if opinion.confidence >= recipe.rules.min_confidence else "uncertain"
    if _MILDEST_FIRST.index(label) < _MILDEST_FIRST.index(finding.label) and not recipe.llm.may_clear:
        return replace(finding, llm_label=label)
    by_rule = None if finding.dropped_by == "false_alarm" else finding.dropped_by
    dropped_by = by_rule or ("false_alarm" if label == "false_alarm" else None)
    x0, y0, x1, y1 = finding.box
    return replace(
        finding,
        label=label,
        llm_label=label,
        confidence=round(opinion.confidence, 3),
        labelled_by="llm",
        dropped_by=dropped_by,
        severity=None if dropped_by else _severity((x1 - x0) * (y1 - y0), recipe.rules),
    )
