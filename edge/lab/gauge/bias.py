"""How far the readings lie from the parts' reference values, and how that changes with the value."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from edge.lab.gauge.anova import analyse
from edge.lab.gauge.study import Study

# Parts whose biases differ with a larger p than this are taken to share one.
_SHARED_BIAS_P = 0.05
# Of a slope, and of a bias over the tolerance: anything smaller is rounding.
_CRUMB = 1e-9


@dataclass(frozen=True, slots=True)
class PartBias:
    part: str
    reference: float
    bias: float


@dataclass(frozen=True, slots=True)
class Bias:
    """Reading less reference, with its 95 % interval. `slope` is its change per unit of the reference.

    `worst` is the bias to allow for: the mean where the parts share one, and else that of the part with the largest.
    """

    mean: float
    low: float
    high: float
    significant: bool
    pct_tolerance: float
    worst: float
    worst_pct_tolerance: float
    slope: float | None
    slope_low: float | None
    slope_high: float | None
    slope_significant: bool
    by_part: tuple[PartBias, ...]


def bias_of(study: Study, values: NDArray[np.float64], tolerance: float) -> Bias | None:
    """A part's readings share its reference's error, so each part counts once, unless too few have a reference."""
    known = [(index, reference) for index, reference in enumerate(study.references) if reference is not None]
    if not known:
        return None
    references = np.array([reference for _, reference in known])
    errors = np.array([values[index].ravel() - reference for index, reference in known])
    by_part = errors.mean(axis=1)
    cases = by_part if len(known) > 1 else errors[0]
    mean = float(cases.mean())
    half = float(stdtrit(len(cases) - 1, 0.975) * cases.std(ddof=1) / math.sqrt(len(cases)))
    slope, slope_half = _slope(references, errors) if np.ptp(references) else (None, 0.0)
    slope_significant = slope is not None and abs(slope) > slope_half + _CRUMB
    differ = slope_significant or (len(known) > 1 and _parts_differ(errors))
    worst = float(max(by_part, key=abs)) if differ else mean
    return Bias(
        mean=mean,
        low=mean - half,
        high=mean + half,
        significant=abs(mean) > half + _CRUMB * tolerance,
        pct_tolerance=100 * abs(mean) / tolerance,
        worst=worst,
        worst_pct_tolerance=100 * abs(worst) / tolerance,
        slope=slope,
        slope_low=None if slope is None else slope - slope_half,
        slope_high=None if slope is None else slope + slope_half,
        slope_significant=slope_significant,
        by_part=tuple(
            PartBias(study.parts[index], reference, float(bias))
            for (index, reference), bias in zip(known, by_part, strict=True)
        ),
    )


def _slope(references: NDArray[np.float64], errors: NDArray[np.float64]) -> tuple[float, float]:
    """The least-squares slope, and half its 95 % interval. `errors` is (parts, readings)."""
    cases = errors.mean(axis=1, keepdims=True) if len(references) > 2 else errors
    x, y = np.repeat(references - references.mean(), cases.shape[1]), (cases - cases.mean()).ravel()
    slope, df = float(x @ y / (x @ x)), len(x) - 2
    return slope, float(stdtrit(df, 0.975)) * math.sqrt(((y - slope * x) ** 2).sum() / df / (x @ x))


def _parts_differ(errors: NDArray[np.float64]) -> bool:
    p = analyse(errors[:, np.newaxis]).table[0].p
    return p is None or p < _SHARED_BIAS_P
