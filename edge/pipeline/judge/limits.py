"""What stands between one region and PASS under its recipe's limits."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from edge.pipeline.metrics import METRICS, Joint, Metric
from edge.pipeline.recipe import Limits, Rules
from edge.pipeline.result import Interval, Reason, Verdict

WORST_FIRST = (Verdict.FAIL, Verdict.REVIEW, Verdict.PASS)
# Voids just too small to show that a region is taken to hide. More holds more noisy frames for review.
HIDDEN_VOIDS = 3
# Every code that judging gives. All others come from a measurement's doubts.
JUDGED_CODES = {
    *(f"{metric.code}_{side}_limit" for metric in METRICS for side in ("over", "near")),
    "covered",
    *("implausible_ratio", "bare_area", "low_sensitivity", "cut_by_frame", "too_many_survivors", "uncertain_finding"),
}


class Objection(NamedTuple):
    verdict: Verdict
    reason: Reason


def judge_interval(interval: Interval, limit: float) -> Verdict:
    """Decide only when the whole interval lies on one side of the limit."""
    if interval.high <= limit:
        return Verdict.PASS
    return Verdict.FAIL if interval.low > limit else Verdict.REVIEW


def objections_to(joint: Joint, readings: dict[str, Interval], limits: Limits, rules: Rules) -> list[Objection]:
    """`readings` are by the metrics' keys."""
    name, ratio_pct = joint.site.name, readings["void_ratio_pct"].best
    if limits.implausible_ratio_pct is not None and ratio_pct > limits.implausible_ratio_pct:
        message = f"{name}: {ratio_pct:.2f} % void is implausible, above {limits.implausible_ratio_pct:g} %"
        return [_review("implausible_ratio", message)]
    objections = list(_by_limit(name, readings, limits))
    if joint.bare_px and objections and all(verdict is Verdict.REVIEW for verdict, _ in objections):
        bare_pct = min(100 * sum(joint.bare_px) / joint.site.area_px, 100)
        objections.insert(0, _review("bare_area", f"{name}: {bare_pct:.1f} % of it may be bare or thin"))
    if joint.site.hidden_px and (covered := _by_cover(joint, limits)):
        objections = [covered, *(Objection(Verdict.REVIEW, reason) for _, reason in objections)]
    if not objections:
        objections += _by_sensitivity(joint, limits)
    if rules.review_cut_by_frame and joint.site.cut_by_frame:
        objections.append(_review("cut_by_frame", f"{name}: it runs out of the frame"))
    return objections


def _review(code: str, message: str) -> Objection:
    return Objection(Verdict.REVIEW, Reason(code, message))


def _bound(metric: Metric, limit: float) -> str:
    return f"the {metric.text(limit)} limit" if metric.unit else f"the limit of {limit}"


def _by_limit(name: str, readings: dict[str, Interval], limits: Limits) -> Iterator[Objection]:
    for metric, limit in limits.in_force:
        interval = readings[metric.key]
        if (verdict := judge_interval(interval, limit)) is Verdict.PASS:
            continue
        subject, bound = metric.subject.format(metric.text(interval.best)), _bound(metric, limit)
        if verdict is Verdict.FAIL:
            yield Objection(verdict, Reason(f"{metric.code}_over_limit", f"{name}: {subject} is over {bound}"))
        else:
            span = f"{metric.text(interval.low)} to {metric.text(interval.high)}"
            yield _review(f"{metric.code}_near_limit", f"{name}: {subject} could be {span}, on either side of {bound}")


def _by_cover(joint: Joint, limits: Limits) -> Objection | None:
    """What was drawn over a region may be all void or a crack, or none of the void that was read there."""
    site, either = joint.site, joint.copy()
    either.highs_px, either.lows_px, spare_px = [*joint.highs_px, site.hidden_px], [], float(site.hidden_px)
    for low_px in sorted(joint.lows_px, reverse=True):
        either.lows_px += [low_px - spare_px] * (low_px > spare_px)
        spare_px = max(spare_px - low_px, 0)
    open_bounds = []
    for metric, limit in limits.in_force:
        if (interval := metric.interval(either)) and interval.low > limit:
            return None
        if interval and interval.high + (metric.key == "crack_count") > limit:
            open_bounds.append(_bound(metric, limit))
    hidden = f"{site.name}: {100 * site.hidden_px / site.area_px:.1f} % of it is hidden by {site.hidden_by}"
    return _review("covered", f"{hidden}, enough to decide {open_bounds[0]}") if open_bounds else None


def _by_sensitivity(joint: Joint, limits: Limits) -> Iterator[Objection]:
    """A count, or a limit of zero, is about the voids that show: no picture rules out a smaller one."""
    if not (smallest_px := joint.site.smallest_void_px):
        return
    hiding = joint.copy()
    hiding.highs_px = joint.highs_px + [math.pi * smallest_px**2 / 4] * HIDDEN_VOIDS
    for metric, limit in limits.in_force:
        if metric.unit and limit and (interval := metric.interval(hiding)) and interval.high > limit:
            hidden = f"its noise and texture hide voids up to {smallest_px:.1f} px across"
            yield _review("low_sensitivity", f"{joint.site.name}: {hidden}, enough to break {_bound(metric, limit)}")
            return
