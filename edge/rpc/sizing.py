"""Finds the rate at which a line can be run and still hold a p99."""

import math
from dataclasses import dataclass

from edge.rpc.load import Line, Trial

# Each halves the ratio, on a log scale, between a rate that holds and one that does not.
SEARCH_STEPS = 4
# The p99 of a short run is its one slowest frame, so a longer run must confirm the rate. More is surer, and slower.
CONFIRMING_FRAMES, CONFIRMING_PASSES = 300, 2
STEP_DOWN = 0.7
# Latency climbs steeply near the highest rate that holds. The rest is left for a slower minute or another order.
HEADROOM = 0.8


@dataclass(frozen=True, slots=True)
class Sizing:
    """Rates are for all cameras together. `held_fps` is the confirmed one, and None when no rate holds."""

    p99_ms: float
    flat_out: Trial
    singly: Trial
    runs: list[Trial]
    held_fps: float | None

    @property
    def safe_fps(self) -> float | None:
        return self.held_fps and HEADROOM * self.held_fps


def size_line(line: Line, p99_ms: float, seconds: float, earlier: Trial) -> Sizing:
    """The rate lies below every rate that failed, that of the `earlier` run included. Raises ServiceError."""
    flat_out, singly = line.run(None, seconds), line.run_singly(seconds)
    runs: list[Trial] = []
    if not singly.holds(p99_ms):
        return Sizing(p99_ms, flat_out, singly, runs, None)
    high = flat_out.throughput_fps
    if earlier.offered_fps and not earlier.holds(p99_ms):
        high = min(high, earlier.offered_fps)
    # No queue forms while the slowest trigger is done before the next one comes.
    low = queueless = min(1000 * line.cameras / singly.latency_ms(100), high / 2)
    for _ in range(SEARCH_STEPS):
        rate = math.sqrt(low * high)
        runs.append(line.run(rate, seconds, passes=1))
        low, high = (rate, high) if runs[-1].holds(p99_ms) else (low, rate)
    for rate in (low, STEP_DOWN * low, min(STEP_DOWN**2 * low, queueless)):
        runs.append(line.run(rate, max(seconds, CONFIRMING_FRAMES / rate), passes=CONFIRMING_PASSES))
        if runs[-1].holds(p99_ms):
            return Sizing(p99_ms, flat_out, singly, runs, rate)
    return Sizing(p99_ms, flat_out, singly, runs, None)
