"""Step 8: the verdict, for each region and for the frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from accel.shapes import Box
from edge.pipeline.judge.intervals import Interval, Tally, tally
from edge.pipeline.recipe import Limits, Recipe, Rules
from edge.pipeline.result import Finding, Reason, Region, Verdict

_WORST_FIRST = (Verdict.FAIL, Verdict.REVIEW, Verdict.PASS)


class Site(NamedTuple):
    """A region before it is judged."""

    name: str
    box: Box
    area_px: int


@dataclass(frozen=True, slots=True)
class Scene:
    """What a verdict rests on besides the findings. `faults` and `absences` are as in `Located`."""

    sites: Sequence[Site]
    faults: Sequence[Reason]
    absences: Sequence[Reason]


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    reasons: tuple[Reason, ...]
    regions: tuple[Region, ...]
    ratio_pct: Interval | None


def judge(interval: Interval, limit: float) -> Verdict:
    """Decide only when the whole interval lies on one side of the limit."""
    if interval.high <= limit:
        return Verdict.PASS
    return Verdict.FAIL if interval.low > limit else Verdict.REVIEW


def decide(scene: Scene, findings: Sequence[Finding], recipe: Recipe) -> Decision:
    """The frame takes its worst region's verdict, unless the frame itself is in doubt."""
    by_region: dict[str, list[Finding]] = {site.name: [] for site in scene.sites}
    for finding in findings:
        by_region[finding.region].append(finding)
    regions, objections = [], []
    for site in scene.sites:
        limits = recipe.limits_for(site.name)
        totals = tally(by_region[site.name], site.area_px, limits.guard_band_pp)
        own = list(_objections(site.name, totals, limits, recipe.mm_per_px or 0))
        verdict = min((verdict for verdict, _ in own), key=_WORST_FIRST.index, default=Verdict.PASS)
        regions.append(_region(site, totals, Verdict.REVIEW if scene.faults else verdict, recipe.mm_per_px))
        objections += own
    objections.sort(key=lambda objection: _WORST_FIRST.index(objection[0]))
    doubts = [*scene.faults, *scene.absences, *_crowding(findings, recipe.rules)]
    verdict = Verdict.REVIEW if doubts or not regions else objections[0][0] if objections else Verdict.PASS
    return Decision(verdict, (*doubts, *(reason for _, reason in objections)), tuple(regions), _overall(regions))


def _objections(name: str, totals: Tally, limits: Limits, mm: float) -> Iterator[tuple[Verdict, Reason]]:
    if limits.implausible_ratio_pct is not None and totals.ratio_pct.best > limits.implausible_ratio_pct:
        message = f"{name}: {totals.ratio_pct.best:.2f} % void is implausible, above {limits.implausible_ratio_pct:g} %"
        yield Verdict.REVIEW, Reason("implausible_ratio", message)
        return
    for code, limit, interval, scale, number, subject in (
        ("ratio", limits.void_ratio_pct, totals.ratio_pct, 1, "{:.2f} %", "{} void"),
        ("largest_void", limits.largest_void_pct, totals.largest_pct, 1, "{:.2f} %", "the largest void, {},"),
        ("diameter", limits.void_diameter_px, totals.diameter_px, 1, "{:.1f} px", "a void diameter of {}"),
        ("diameter", limits.void_diameter_mm, totals.diameter_px, mm, "{:.3f} mm", "a void diameter of {}"),
        ("void_count", limits.void_count, totals.voids, 1, "{:.0f}", "a void count of {}"),
        ("crack_count", limits.crack_count, totals.cracks, 1, "{:.0f}", "a crack count of {}"),
    ):
        if limit is None or (verdict := judge(interval, limit / scale)) is Verdict.PASS:
            continue
        low, best, high = (number.format(value * scale) for value in interval)
        bound = f"the limit of {limit}" if number == "{:.0f}" else f"the {number.format(limit)} limit"
        if verdict is Verdict.FAIL:
            yield verdict, Reason(f"{code}_over_limit", f"{name}: {subject.format(best)} is over {bound}")
        else:
            message = f"{name}: {subject.format(best)} could be {low} to {high}, on either side of {bound}"
            yield verdict, Reason(f"{code}_near_limit", message)


def _crowding(findings: Sequence[Finding], rules: Rules) -> Iterator[Reason]:
    survivors = [finding for finding in findings if finding.kind == "void" and not finding.dropped_by]
    if rules.max_survivors is not None and len(survivors) > rules.max_survivors:
        yield Reason("too_many_survivors", f"{len(survivors)} voids survive the rules, more than {rules.max_survivors}")
    if rules.review_uncertain and (uncertain := sum(finding.label == "uncertain" for finding in survivors)):
        yield Reason("uncertain_finding", f"{uncertain} of {len(survivors)} surviving voids may not be real")


def _region(site: Site, totals: Tally, verdict: Verdict, mm_per_px: float | None) -> Region:
    return Region(
        name=site.name,
        box=site.box,
        area_px=site.area_px,
        area_mm2=mm_per_px and site.area_px * mm_per_px**2,
        void_ratio_pct=round(totals.ratio_pct.best, 4),
        void_ratio_low_pct=round(totals.ratio_pct.low, 4),
        void_ratio_high_pct=round(totals.ratio_pct.high, 4),
        largest_void_pct=round(totals.largest_pct.best, 4),
        void_count=int(totals.voids.best),
        crack_count=int(totals.cracks.best),
        verdict=verdict,
    )


def _overall(regions: list[Region]) -> Interval | None:
    area_px = sum(region.area_px for region in regions)
    ends = [
        (r.void_ratio_low_pct * r.area_px, r.void_ratio_pct * r.area_px, r.void_ratio_high_pct * r.area_px)
        for r in regions
    ]
    return Interval(*(round(sum(end) / area_px, 4) for end in zip(*ends, strict=True))) if regions else None
