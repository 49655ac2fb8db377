"""A label and a confidence for each candidate."""

from collections.abc import Sequence
from typing import NamedTuple

from edge.pipeline.measurement import Candidate
from edge.pipeline.recipe import Rules
from edge.pipeline.result import Label


class Call(NamedTuple):
    """A classifier's word on one candidate. `likely` is whether it is more likely real than not."""

    label: Label
    confidence: float
    labelled_by: str
    likely: bool


def classify(candidates: Sequence[Candidate], rules: Rules, scored_by: str) -> list[Call]:
    return [_call(candidate, rules, scored_by) for candidate in candidates]


def _call(candidate: Candidate, rules: Rules, scored_by: str) -> Call:
    if candidate.kind == "cut_out":
        return Call("false_alarm", 1.0, "rule", likely=False)
    if candidate.kind == "bare":
        return Call("uncertain", 0.0, "rule", likely=False)
    if rules.classifier == "band":
        likely = candidate.contrast_8bit >= rules.contrast_floor
        return Call("defect" if likely else "false_alarm", 1.0, "band", likely)
    # An even chance is no confidence at all.
    likely, confidence = candidate.score > 0.5, abs(2 * candidate.score - 1)
    if confidence < rules.min_confidence:
        return Call("uncertain", confidence, scored_by, likely)
    return Call("defect" if likely else "false_alarm", confidence, scored_by, likely)
