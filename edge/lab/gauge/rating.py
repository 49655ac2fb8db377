"""Rates a gauge by the worst of its spread, bias and linearity, and says what the study does not cover."""

from collections.abc import Collection, Iterator
from statistics import fmean
from typing import Literal, NamedTuple

from edge.lab.gauge.bias import Bias
from edge.pipeline.result import Reason

# The customary bounds on gauge R&R as a share of the tolerance. Bias and linearity are held to the same.
ACCEPTABLE_PCT, MARGINAL_PCT = 10, 30

Rating = Literal["acceptable", "marginal", "unacceptable", "unproven"]

_BEST_FIRST: tuple[Rating, ...] = ("acceptable", "marginal", "unproven", "unacceptable")
_BOUNDS = {
    "acceptable": f"under {ACCEPTABLE_PCT} %",
    "marginal": f"from {ACCEPTABLE_PCT} % to {MARGINAL_PCT} %",
    "unacceptable": f"over {MARGINAL_PCT} %",
}


class _Check(NamedTuple):
    rating: Rating
    reason: Reason


def rate(grr_pct_tolerance: float, bias: Bias | None, warned: Collection[str]) -> tuple[Rating, tuple[Reason, ...]]:
    """The rating, and the checks that give it. `warned` holds the codes of the study's warnings."""
    spread = _bounded("grr", f"gauge R&R takes {grr_pct_tolerance:.1f} % of the tolerance", grr_pct_tolerance)
    if not repeats_are_independent(warned):
        spread = _Check("unproven", Reason("grr", "the repeats are not independent, so gauge R&R is not known"))
    checks = [spread, *(_bias_checks(bias) if bias else ())]
    rating = max((check.rating for check in checks), key=_BEST_FIRST.index)
    return rating, tuple(check.reason for check in checks if check.rating == rating)


def repeats_are_independent(warned: Collection[str]) -> bool:
    return "same_image" not in warned and "identical_repeats" not in warned


def not_covered(bias: Bias | None, warned: Collection[str]) -> Iterator[Reason]:
    if bias is None:
        yield Reason("bias", "bias, since no part has a reference: the gauge may be steady and wrong")
        yield Reason("linearity", "linearity, which needs references from low to high")
    elif not _linearity_is_known(bias):
        yield Reason("linearity", "linearity, since the references are too few or too alike")
    if "one_operator" in warned:
        yield Reason("reproducibility", "reproducibility, since there is only one operator")
    if "regions_averaged" in warned:
        yield Reason("single_regions", "single regions, which limits judge: each reading averages several")


def _bias_checks(bias: Bias) -> Iterator[_Check]:
    pct = bias.worst_pct_tolerance
    yield _bounded("bias", f"a bias of {bias.worst:+.3g} takes {pct:.1f} % of the tolerance", pct)
    reference = fmean(part.reference for part in bias.by_part)
    if bias.slope is not None and bias.slope_significant:
        text = f"the gauge reads {100 * (1 + bias.slope):.1f} % of a change in the true value"
        yield _bounded("linearity", f"{text}, {100 * abs(bias.slope):.1f} % off", 100 * abs(bias.slope))
    elif not _linearity_is_known(bias) and reference and 100 * abs(bias.mean / reference) >= ACCEPTABLE_PCT:
        # A wrong gain, checked on small values only, looks like a small bias.
        text = f"the gauge reads {reference + bias.mean:.3g} for a true {reference:.3g}"
        yield _Check(
            "unproven", Reason("linearity", f"{text}, and the references do not show whether that error grows")
        )


def _linearity_is_known(bias: Bias) -> bool:
    """A slope has been found, or one that would lower the rating has been ruled out."""
    if bias.slope_low is None or bias.slope_high is None:
        return False
    return bias.slope_significant or 100 * max(-bias.slope_low, bias.slope_high) < ACCEPTABLE_PCT


def _bounded(code: str, text: str, pct: float) -> _Check:
    rating: Rating = "acceptable" if pct < ACCEPTABLE_PCT else "marginal" if pct <= MARGINAL_PCT else "unacceptable"
    return _Check(rating, Reason(code, f"{text} ({_BOUNDS[rating]})"))
