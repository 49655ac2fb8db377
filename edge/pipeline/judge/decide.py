"""The verdict, for each region and for the frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edge.pipeline.judge.limits import WORST_FIRST, Objection, objections_to
from edge.pipeline.measurement import Measurement, Site
from edge.pipeline.metrics import METRICS, NOTHING, Joint
from edge.pipeline.recipe import Recipe, Rules
from edge.pipeline.result import Finding, Interval, Reason, Region, Verdict


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    reasons: tuple[Reason, ...]
    regions: tuple[Region, ...]
    ratio_pct: Interval | None


def decide(measurement: Measurement, findings: Sequence[Finding], recipe: Recipe) -> Decision:
    """A limit that is surely broken in a soundly measured region is FAIL, whatever else is in doubt."""
    by_region: dict[str, list[Finding]] = {site.name: [] for site in measurement.sites}
    for finding in findings:
        by_region[finding.region].append(finding)
    doubted = {name for doubt in measurement.doubts for name in doubt.regions}
    unsound = {name for doubt in measurement.doubts if doubt.unsound for name in doubt.regions or by_region}
    regions, objections = [], []
    for site in measurement.sites:
        limits = recipe.limits_for(site.name)
        joint = Joint(site, by_region[site.name], limits.guard_band_pp, recipe.mm_per_px)
        readings = {metric.key: interval for metric in METRICS if (interval := metric.interval(joint))}
        own = objections_to(joint, readings, limits, recipe.rules)
        if site.name in unsound:
            own = [Objection(Verdict.REVIEW, reason) for _, reason in own]
        at_best = Verdict.REVIEW if site.name in doubted or site.name in unsound else Verdict.PASS
        verdict = min([at_best, *(objection.verdict for objection in own)], key=WORST_FIRST.index)
        regions.append(_region(site, readings, verdict, recipe.mm_per_px))
        objections += own
    broken = [reason for verdict, reason in objections if verdict is Verdict.FAIL]
    unsure = [reason for verdict, reason in objections if verdict is Verdict.REVIEW]
    holds = list(_crowding(findings, recipe.rules))
    reasons = (*holds, *broken, *(Reason(doubt.code, doubt.message) for doubt in measurement.doubts), *unsure)
    verdict = Verdict.FAIL if broken and not holds else Verdict.REVIEW if reasons or not regions else Verdict.PASS
    return Decision(verdict, reasons, tuple(regions), _overall(regions))


def _crowding(findings: Sequence[Finding], rules: Rules) -> Iterator[Reason]:
    survivors = [finding for finding in findings if finding.kind == "void" and not finding.dropped_by]
    if rules.max_survivors is not None and len(survivors) > rules.max_survivors:
        yield Reason("too_many_survivors", f"{len(survivors)} voids survive the rules, more than {rules.max_survivors}")
    if rules.review_uncertain and (uncertain := sum(finding.label == "uncertain" for finding in survivors)):
        yield Reason("uncertain_finding", f"{uncertain} of {len(survivors)} surviving voids may not be real")


def _region(site: Site, readings: dict[str, Interval], verdict: Verdict, mm_per_px: float | None) -> Region:
    metrics = {key: one if (one := readings[key]) is NOTHING else _rounded(one) for key in sorted(readings)}
    ratio = metrics["void_ratio_pct"]
    return Region(
        name=site.name,
        box=site.box,
        area_px=site.area_px,
        area_mm2=mm_per_px and site.area_px * mm_per_px**2,
        void_ratio_pct=ratio.best,
        void_ratio_low_pct=ratio.low,
        void_ratio_high_pct=ratio.high,
        largest_void_pct=metrics["largest_void_pct"].best,
        void_count=int(readings["void_count"].best),
        crack_count=int(readings["crack_count"].best),
        verdict=verdict,
        metrics=metrics,
        smallest_void_px=site.smallest_void_px,
        cut_by_frame=site.cut_by_frame,
    )


def _rounded(interval: Interval) -> Interval:
    """To four places. `round` with a number of digits goes through text, and takes five times as long."""
    return Interval(round(1e4 * interval.low) / 1e4, round(1e4 * interval.best) / 1e4, round(1e4 * interval.high) / 1e4)


def _overall(regions: list[Region]) -> Interval | None:
    area_px = sum(region.area_px for region in regions)
    ends = [
        (r.void_ratio_low_pct * r.area_px, r.void_ratio_pct * r.area_px, r.void_ratio_high_pct * r.area_px)
        for r in regions
    ]
    return Interval(*(round(sum(end) / area_px, 4) for end in zip(*ends, strict=True))) if regions else None
