"""The report in words and rows of text, for the terminal and the page alike."""

from typing import NamedTuple

from edge.lab.gauge.report import GUARD_SIGMAS, SPREAD_SIGMAS, Report

TITLES = {
    "grr": "Gauge R&R",
    "repeatability": "Repeatability",
    "reproducibility": "Reproducibility",
    "operator": "Operator",
    "interaction": "Part × operator",
    "part": "Part",
    "total": "Total",
}
_DEPTHS = {"repeatability": 1, "reproducibility": 1, "operator": 2, "interaction": 2}


class Rows(NamedTuple):
    headings: list[str]
    cells: list[list[str]]


def headline(report: Report) -> str:
    return f"{report.rating.upper()}: {'; '.join(reason.message for reason in report.reasons)}"


def scope(report: Report) -> str:
    """Goes with the headline."""
    if not report.not_covered:
        return ""
    return f"This rating does not cover {'; nor '.join(gap.message for gap in report.not_covered)}."


def facts(report: Report) -> list[tuple[str, str]]:
    operators = f"{report.operators} operator{'s' * (report.operators > 1)}"
    lines = [
        ("Study", f"{report.parts} parts, {operators}, {report.trials} trials"),
        ("Tolerance", f"{report.tolerance:g}"),
    ]
    if report.recipe:
        engine = f"model {report.model.name}" if report.model else "rules only"
        lines.append(
            ("Measured", f"void ratio in %, by recipe {report.recipe.name} ({report.recipe.sha256[:12]}), {engine}")
        )
    lines.append(("Gauge R&R", f"{report.grr_pct_tolerance:.1f} % of the tolerance"))
    lines.append(("Distinct categories", str(report.distinct_categories or "-")))
    if bias := report.bias:
        worst = "" if bias.worst == bias.mean else f", at worst {bias.worst:+.3g}"
        lines.append(("Bias", f"{bias.mean:+.3g} (95 % interval {bias.low:+.3g} to {bias.high:+.3g}){worst}"))
        if bias.slope is not None:
            interval = f"95 % interval {bias.slope_low:+.3g} to {bias.slope_high:+.3g}"
            lines.append(("Linearity", f"the bias changes by {bias.slope:+.3g} per unit of the reference ({interval})"))
    if report.guard_band is not None:
        basis = f"{GUARD_SIGMAS} σ{' and the bias' if bias else ''}"
        lines.append(
            ("Suggested guard band", f"{report.guard_band:.3g} ({basis}); for void ratios, set limits.guard_band_pp")
        )
    return lines


def components(report: Report) -> Rows:
    cells = [
        [
            "  " * _DEPTHS.get(name, 0) + TITLES[name],
            *(f"{value:.4g}" for value in (own.variance, own.sigma, SPREAD_SIGMAS * own.sigma)),
            *(f"{pct:.1f}" for pct in (own.pct_tolerance, own.pct_study_variation)),
        ]
        for name, own in report.components.items()
    ]
    return Rows(["Variation", "Variance", "σ", f"{SPREAD_SIGMAS} σ", "% tolerance", "% study"], cells)


def anova(report: Report) -> Rows:
    cells = [
        [
            TITLES[row.source],
            str(row.df),
            *(f"{value:.5g}" for value in (row.sum_of_squares, row.mean_square)),
            "" if row.f is None else f"{row.f:.2f}",
            "" if row.p is None else f"{row.p:.3f}" if row.p >= 0.001 else "< 0.001",
        ]
        for row in report.anova
    ]
    return Rows(["ANOVA", "df", "Sum of squares", "Mean square", "F", "p"], cells)


def pooling(report: Report) -> str:
    if not report.interaction_pooled:
        return ""
    return f"Part × operator is pooled with repeatability (p = {report.interaction_p:.2f})."
