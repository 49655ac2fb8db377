"""What a study shows. Attribute names are the keys of the JSON report."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.lab.gauge.anova import Source, analyse
from edge.lab.gauge.bias import Bias, bias_of
from edge.lab.gauge.rating import Rating, not_covered, rate, repeats_are_independent
from edge.lab.gauge.readings import Reading
from edge.lab.gauge.study import Study
from edge.pipeline.errors import SetupError
from edge.pipeline.result import Identity, Reason

REPORT_FORMAT = 1
SPREAD_SIGMAS = 6
# The customary bound.
MIN_CATEGORIES = 5
# A part right at the limit then passes in 2.3 % of its readings. More lowers that, and sends more parts to REVIEW.
GUARD_SIGMAS = 2
# With fewer degrees of freedom, the repeatability is known no better than to about a third.
MIN_REPEAT_DF = 20
# Readings that span less of the tolerance than this would fit it as well if they were a thousand times larger.
_MAY_BE_THOUSANDS_SHARE = 0.01


@dataclass(frozen=True, slots=True)
class Component:
    variance: float
    sigma: float
    pct_tolerance: float
    pct_study_variation: float


@dataclass(frozen=True, slots=True)
class Value:
    part: str
    operator: str
    trial: str
    value: float
    image: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """`repeatability`, `reproducibility` and `grr` are σ, in the readings' unit."""

    format: int = REPORT_FORMAT
    rating: Rating
    reasons: tuple[Reason, ...]
    not_covered: tuple[Reason, ...]
    grr_pct_tolerance: float
    repeatability: float
    reproducibility: float | None
    grr: float
    distinct_categories: int | None
    guard_band: float | None
    bias: Bias | None
    warnings: tuple[Reason, ...]
    tolerance: float
    parts: int
    operators: int
    trials: int
    components: dict[str, Component]
    anova: tuple[Source, ...]
    interaction_p: float | None
    interaction_pooled: bool
    recipe: Identity | None = None
    model: Identity | None = None
    readings: tuple[Value, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def build_report(
    study: Study, readings: Sequence[Reading], numbers: Sequence[float], tolerance: float, warnings: Sequence[Reason]
) -> Report:
    """`numbers` are the readings' values, in their order."""
    values = np.array(numbers, float)[study.places]
    if not np.ptp(values):
        causes = [f"every reading is {values.flat[0]:g}, so there is no variation to analyse"]
        raise SetupError("; ".join(causes + [warning.message for warning in warnings if warning.code == "same_image"]))
    assumed = next((warning for warning in warnings if warning.code == "decimal_mark_assumed"), None)
    if assumed and np.ptp(values) < _MAY_BE_THOUSANDS_SHARE * tolerance:
        raise SetupError(
            "beside this tolerance, the readings may be thousands and not decimals; say which with --decimal point "
            "or --decimal comma"
        )
    anova, (parts, operators, trials) = analyse(values), values.shape
    components = _components(asdict(anova.variances), operators, tolerance)
    grr, bias = components["grr"], bias_of(study, values, tolerance)
    categories = max(math.floor(1.41 * components["part"].sigma / grr.sigma), 1) if grr.sigma else None
    warnings = (*warnings, *_warnings(values, categories, bias, {warning.code for warning in warnings}))
    warned = {warning.code for warning in warnings}
    rating, reasons = rate(grr.pct_tolerance, bias, warned)
    guard_band = GUARD_SIGMAS * grr.sigma + abs(bias.worst if bias else 0)
    return Report(
        rating=rating,
        reasons=reasons,
        not_covered=tuple(not_covered(bias, warned)),
        grr_pct_tolerance=grr.pct_tolerance,
        repeatability=components["repeatability"].sigma,
        reproducibility=components["reproducibility"].sigma if operators > 1 else None,
        grr=grr.sigma,
        distinct_categories=categories,
        guard_band=guard_band if rating != "unproven" and repeats_are_independent(warned) else None,
        bias=bias,
        warnings=warnings,
        tolerance=tolerance,
        parts=parts,
        operators=operators,
        trials=trials,
        components=components,
        anova=anova.table,
        interaction_p=anova.interaction_p,
        interaction_pooled=anova.interaction_pooled,
        readings=tuple(
            Value(reading.part, reading.operator, reading.trial, number, reading.image or None)
            for reading, number in zip(readings, numbers, strict=True)
        ),
    )


def _components(own: dict[str, float], operators: int, tolerance: float) -> dict[str, Component]:
    between = {"reproducibility": own["operator"] + own["interaction"]}
    between |= {name: own[name] for name in ("operator", "interaction")}
    grr, total = own["repeatability"] + between["reproducibility"], sum(own.values())
    variances = {"grr": grr, "repeatability": own["repeatability"]} | (between if operators > 1 else {})
    return {
        name: Component(
            variance,
            math.sqrt(variance),
            100 * SPREAD_SIGMAS * math.sqrt(variance) / tolerance,
            100 * math.sqrt(variance / total) if total else 0,
        )
        for name, variance in (variances | {"part": own["part"], "total": total}).items()
    }


def _warnings(
    values: NDArray[np.float64], categories: int | None, bias: Bias | None, given: set[str]
) -> Iterator[Reason]:
    parts, operators, trials = values.shape
    if not np.ptp(values, axis=2).any() and "same_image" not in given:
        yield Reason(
            "identical_repeats",
            "all repeats agree exactly, which proves nothing: they are copies, too coarse, or from one image",
        )
    if operators == 1:
        yield Reason("one_operator", "there is only one operator, so reproducibility is not measured")
    if parts * operators * (trials - 1) < MIN_REPEAT_DF:
        yield Reason("small_study", "so few readings give rough figures; 10 parts, 3 operators and 3 trials is usual")
    if categories is not None and categories < MIN_CATEGORIES:
        yield Reason(
            "few_categories",
            f"there are fewer than {MIN_CATEGORIES} distinct categories: the parts are too alike, or the gauge too "
            "noisy to tell them apart",
        )
    if bias and bias.significant:
        side = "high" if bias.mean > 0 else "low"
        yield Reason("biased", f"the gauge reads {abs(bias.mean):.3g} too {side} on average")
