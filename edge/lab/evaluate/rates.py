"""Counted shares, with their confidence intervals."""

from dataclasses import dataclass

from scipy.stats import binomtest


@dataclass(frozen=True, slots=True)
class Rate:
    """`count` out of `of`, with its 95 % Wilson interval. The percentages are None when `of` is 0."""

    count: int
    of: int
    pct: float | None
    low_pct: float | None
    high_pct: float | None


def rate(count: int, of: int) -> Rate:
    if not of:
        return Rate(0, 0, None, None, None)
    interval = binomtest(count, of).proportion_ci(method="wilson")
    return Rate(count, of, *(round(100 * float(share), 4) for share in (count / of, interval.low, interval.high)))
