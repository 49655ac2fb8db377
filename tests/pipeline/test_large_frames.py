"""Shapes that are searched in pieces, and frames with more findings than are measured."""

import cv2
import numpy as np
import pytest

from edge import Inspector
from edge.pipeline.stages import MAX_CANDIDATES

AIR, VOID, MATERIAL = 220, 140, 60


def exposed(frame):
    noise = np.random.default_rng(0).normal(0, 2, frame.shape)
    return np.rint(cv2.GaussianBlur(frame, (0, 0), 0.8) + noise).astype(np.uint8)


@pytest.mark.parametrize(
    "points",
    [[(60, 70), (840, 830)], cv2.ellipse2Poly((450, 450), (370, 370), 0, 0, 300, 3)],
    ids=["slanting", "curved"],
)
def test_a_long_crack_is_one_finding_of_its_true_area(points):
    frame = np.pad(np.full((860, 860), MATERIAL, np.uint8), 20, constant_values=AIR)
    cv2.polylines(frame, [np.array(points)], False, (VOID,), 6)
    (crack,) = Inspector(rules_only=True).inspect(exposed(frame)).findings
    assert (crack.kind, crack.label) == ("crack", "defect")
    assert crack.area_px == pytest.approx((frame == VOID).sum(), rel=0.05)


def test_each_void_along_a_thin_slanting_part_counts_once():
    frame = np.full((1000, 1000), AIR, np.uint8)
    cv2.line(frame, (50, 50), (950, 950), (MATERIAL,), 36)
    places = range(80, 930, 23)
    for at in places:
        cv2.circle(frame, (at, at), 6, (VOID,), cv2.FILLED)
    findings = Inspector(rules_only=True).inspect(exposed(frame)).findings
    areas = [finding.area_px for finding in findings if finding.label == "defect"]
    assert areas == pytest.approx([(frame == VOID).sum() / len(places)] * len(places), rel=0.12)


def test_regions_past_the_limit_on_findings_go_to_review():
    cell = np.pad(np.full((4, 4), VOID - 20, np.uint8), 4, constant_values=MATERIAL)
    part = np.pad(np.pad(np.tile(cell, (100, 90)), 60, constant_values=MATERIAL), 20, constant_values=AIR)
    result = Inspector(rules_only=True).inspect(exposed(np.tile(part, (1, 6))))
    (doubt,) = [doubt for doubt in result.doubts if doubt.code == "too_many_candidates"]
    assert (result.verdict, doubt.regions) == ("REVIEW", (result.regions[-1].name,))
    assert f"{MAX_CANDIDATES:,}" in doubt.message
    assert len(result.findings) == 5 * 9000
