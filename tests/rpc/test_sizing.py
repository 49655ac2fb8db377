"""The search for a rate, on a queue in simulated time."""

import heapq
import math
from collections import Counter
from itertools import islice

import numpy as np
import pytest

from edge.rpc.load import Trial, frame_order
from edge.rpc.sizing import size_line

WORK_MS = {"bunched": [10] * 30 + [90] * 4 + [15] * 6, "spread": [10, 10, 10, 90] * 5, "even": [20]}


class Queue:
    """Stands in for a line whose service has two workers. Each frame's time varies by about a tenth."""

    def __init__(self, work_ms, cameras):
        self.work_ms, self.cameras, self.rng = work_ms, cameras, np.random.default_rng(0)

    def served(self, fps, period_s, work_ms):
        trial, free = Trial(fps), [0.0, 0.0]
        for index, ms in enumerate(work_ms):
            due = index // self.cameras * period_s
            heapq.heapreplace(free, done := max(free[0], due) + ms / 1000 * self.rng.lognormal(0, 0.1))
            trial.due_s.append(due)
            trial.latencies_ms.append(1000 * (done - due))
        trial.verdicts, trial.seconds = Counter(PASS=len(work_ms)), max(free)
        return trial

    def run(self, fps, seconds, *, passes=0):
        passes = max(passes, math.ceil((fps or 1) * seconds / self.cameras / len(self.work_ms)))
        work_ms = [self.work_ms[index] for index in islice(frame_order(len(self.work_ms)), passes * len(self.work_ms))]
        return self.served(fps, self.cameras / fps if fps else 0, np.repeat(work_ms, self.cameras))

    def run_singly(self, _):
        return self.served(None, 10, np.repeat(self.work_ms, self.cameras))


@pytest.mark.parametrize("work_ms", WORK_MS.values(), ids=WORK_MS)
@pytest.mark.parametrize(("cameras", "p99_ms"), [(1, 150), (2, 130), (4, 300), (4, 5000)])
def test_rate_holds_for_a_long_shift_in_another_order_on_a_slower_day(work_ms, cameras, p99_ms):
    line = Queue(work_ms, cameras)
    fps = size_line(line, p99_ms, 1, line.run(1, 1)).safe_fps
    shift_ms = 1.1 * np.random.default_rng(1).choice(work_ms, 20_000)
    assert line.served(fps, cameras / fps, shift_ms).latency_ms(99) <= 1.25 * p99_ms
    assert fps > 0.5 * min(cameras, 2) * 1000 / max(work_ms)


def test_no_rate_is_tried_when_one_trigger_takes_too_long():
    line = Queue([60], cameras=4)
    sizing = size_line(line, 100, 1, line.run(1, 1))
    assert (sizing.safe_fps, sizing.runs) == (None, [])


def test_rate_lies_below_one_that_failed_before():
    failed = Trial(15, [0.0], [900.0], Counter(PASS=1))
    assert 10 < size_line(Queue([20], cameras=2), 100, 1, failed).held_fps < 15
