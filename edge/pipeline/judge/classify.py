"""Step 6: a label and a confidence for each candidate."""

from typing import NamedTuple

from edge.pipeline.recipe import Rules
from edge.pipeline.result import Label
from edge.pipeline.segment.measure import Measurement


class Call(NamedTuple):
    """A classifier's word on one candidate. `likely` is whether it is more likely real than not."""

    label: Label
    confidence: float
    labelled_by: str
    likely: bool


def classify(measurements: list[Measurement], rules: Rules, scored_by: str) -> list[Call]:
    return [_call(measurement, rules, scored_by) for measurement in measurements]


def _call(measurement: Measurement, rules: Rules, scored_by: str) -> Call:
    if measurement.kind == "cut_out":
        return Call("false_alarm", 1.0, "rule", likely=False)
    if rules.classifier == "band":
        likely = measurement.contrast_8bit >= rules.contrast_floor
        return Call("defect" if likely else "false_alarm", 1.0, "band", likely)
    # An even chance is no confidence at all.
    likely, confidence = measurement.score > 0.5, abs(2 * measurement.score - 1)
    if confidence < rules.min_confidence:
        return Call("uncertain", confidence, scored_by, likely)
    return Call("defect" if likely else "false_alarm", confidence, scored_by, likely)
