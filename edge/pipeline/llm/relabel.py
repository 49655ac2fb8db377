"""How far the LLM's opinion of a finding stands. It never touches `counted`, and so never the reported ratio."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from edge.pipeline.judge.rules import severity
from edge.pipeline.recipe import Recipe
from edge.pipeline.result import Finding, Label
from llm_bridge.classify import Opinion

_MILDEST_FIRST: tuple[Label, ...] = ("false_alarm", "uncertain", "defect")


def relabel(findings: Sequence[Finding], opinions: Mapping[int, Opinion], recipe: Recipe) -> list[Finding]:
    return [_with(finding, opinions[finding.id], recipe) if finding.id in opinions else finding for finding in findings]


def _with(finding: Finding, opinion: Opinion, recipe: Recipe) -> Finding:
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
        severity=None if dropped_by else severity((x1 - x0) * (y1 - y0), recipe.rules),
    )
