"""What the LLM may say about a result. A frame's own labels, such as its serial number, are no part of it."""

from collections.abc import Iterator

from edge.pipeline.result import Finding, Result, Verdict
from llm_bridge.report import Facts

# Of reasons and of findings. Three sentences cannot use more, and each adds numbers that prose could misplace.
MAX_LISTED = 5


def facts_of(result: Result) -> Facts:
    """`result` is a FAIL or a REVIEW."""
    return Facts("FAIL" if result.verdict is Verdict.FAIL else "REVIEW", tuple(_statements(result)))


def _statements(result: Result) -> Iterator[str]:
    yield from (f"{reason.message}." for reason in result.reasons[:MAX_LISTED])
    if result.void_ratio_pct is None:
        yield "Nothing was measured."
        return
    interval = f"{result.void_ratio_low_pct:.2f} % to {result.void_ratio_high_pct:.2f} %"
    yield f"The void ratio of all regions together is {result.void_ratio_pct:.2f} %, and could be {interval}."
    flagged = {region.name for region in result.regions if region.verdict is not Verdict.PASS}
    if len(result.regions) > 1:
        yield f"Of {len(result.regions)} regions, {len(flagged)} regions need attention."
    voids, cracks = (sum(getattr(region, key) for region in result.regions) for key in ("void_count", "crack_count"))
    yield f"The void count is {voids} and the crack count is {cracks}."
    kept = [finding for finding in result.findings if not finding.dropped_by and finding.kind != "bare"]
    kept.sort(key=lambda finding: (finding.region not in flagged, -finding.area_px))
    yield from map(_statement, kept[:MAX_LISTED])


def _statement(finding: Finding) -> str:
    what = f"{'a' if finding.label == 'defect' else 'an uncertain,'} {finding.severity} {finding.kind}"
    across = f"{finding.diameter_mm:.3f} mm" if finding.diameter_mm else f"{finding.diameter_px:.1f} px"
    size = f"an area of {finding.area_px} px" + (f" and a diameter of {across}" if finding.kind == "void" else "")
    return f"Finding {finding.id} is {what} in {finding.region}, with {size}."
