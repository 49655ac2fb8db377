"""The verdict, for each region and for the frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edge.pipeline.measurement import Measurement, Site
from edge.pipeline.metrics import METRICS, Joint
from edge.pipeline.recipe import Limits, Recipe, Rules
from edge.pipeline.result import Finding, Interval, Reason, Region, Verdict

WORST_FIRST = (Verdict.FAIL, Verdict.REVIEW, Verdict.PASS)


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    reasons: tuple[Reason, ...]
    regions: tuple[Region, ...]
    ratio_pct: Interval | None


def judge_interval(interval: Interval, limit: float) -> Verdict:
    """Decide only when the whole interval lies on one side of the limit."""
    if interval.high <= limit:
        return Verdict.PASS
    return Verdict.FAIL if interval.low > limit else Verdict.REVIEW


def decide(measurement: Measurement, findings: Sequence[Finding], recipe: Recipe) -> Decision:
    """The frame takes its worst region's verdict, unless the frame itself is in doubt."""
    by_region: dict[str, list[Finding]] = {site.name: [] for site in measurement.sites}
    for finding in findings:
        by_region[finding.region].append(finding)
    unsound = any(doubt.unsound for doubt in measurement.doubts)
    regions, objections = [], []
    for site in measurement.sites:
        limits = recipe.limits_for(site.name)
        joint = Joint(site, by_region[site.name], limits.guard_band_pp, recipe.mm_per_px)
        readings = {metric.key: interval for metric in METRICS if (interval := metric.interval(joint))}
        own = list(_objections(site.name, readings, limits))
        verdict = min((verdict for verdict, _ in own), key=WORST_FIRST.index, default=Verdict.PASS)
        regions.append(_region(site, readings, Verdict.REVIEW if unsound else verdict, recipe.mm_per_px))
        objections += own
    objections.sort(key=lambda objection: WORST_FIRST.index(objection[0]))
    doubts = [*(Reason(doubt.code, doubt.message) for doubt in measurement.doubts), *_crowding(findings, recipe.rules)]
    verdict = Verdict.REVIEW if doubts or not regions else objections[0][0] if objections else Verdict.PASS
    return Decision(verdict, (*doubts, *(reason for _, reason in objections)), tuple(regions), _overall(regions))


def _objections(name: str, readings: dict[str, Interval], limits: Limits) -> Iterator[tuple[Verdict, Reason]]:
    ratio_pct = readings["void_ratio_pct"].best
    if limits.implausible_ratio_pct is not None and ratio_pct > limits.implausible_ratio_pct:
        message = f"{name}: {ratio_pct:.2f} % void is implausible, above {limits.implausible_ratio_pct:g} %"
        yield Verdict.REVIEW, Reason("implausible_ratio", message)
        return
    for metric, limit in limits.in_force:
        interval = readings[metric.key]
        if (verdict := judge_interval(interval, limit)) is Verdict.PASS:
            continue
        subject = metric.subject.format(metric.text(interval.best))
        bound = f"the {metric.text(limit)} limit" if metric.unit else f"the limit of {limit}"
        if verdict is Verdict.FAIL:
            yield verdict, Reason(f"{metric.code}_over_limit", f"{name}: {subject} is over {bound}")
        else:
            span = f"{metric.text(interval.low)} to {metric.text(interval.high)}"
            message = f"{name}: {subject} could be {span}, on either side of {bound}"
            yield verdict, Reason(f"{metric.code}_near_limit", message)


def _crowding(findings: Sequence[Finding], rules: Rules) -> Iterator[Reason]:
    survivors = [finding for finding in findings if finding.kind == "void" and not finding.dropped_by]
    if rules.max_survivors is not None and len(survivors) > rules.max_survivors:
        yield Reason("too_many_survivors", f"{len(survivors)} voids survive the rules, more than {rules.max_survivors}")
    if rules.review_uncertain and (uncertain := sum(finding.label == "uncertain" for finding in survivors)):
        yield Reason("uncertain_finding", f"{uncertain} of {len(survivors)} surviving voids may not be real")


def _region(site: Site, readings: dict[str, Interval], verdict: Verdict, mm_per_px: float | None) -> Region:
    ratio = readings["void_ratio_pct"]
    return Region(
        name=site.name,
        box=site.box,
        area_px=site.area_px,
        area_mm2=mm_per_px and site.area_px * mm_per_px**2,
        void_ratio_pct=round(ratio.best, 4),
        void_ratio_low_pct=round(ratio.low, 4),
        void_ratio_high_pct=round(ratio.high, 4),
        largest_void_pct=round(readings["largest_void_pct"].best, 4),
        void_count=int(readings["void_count"].best),
        crack_count=int(readings["crack_count"].best),
        verdict=verdict,
    )


def _overall(regions: list[Region]) -> Interval | None:
    area_px = sum(region.area_px for region in regions)
    ends = [
        (r.void_ratio_low_pct * r.area_px, r.void_ratio_pct * r.area_px, r.void_ratio_high_pct * r.area_px)
        for r in regions
    ]
    return Interval(*(round(sum(end) / area_px, 4) for end in zip(*ends, strict=True))) if regions else None
