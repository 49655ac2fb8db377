from collections import Counter

import numpy as np
import pytest

from edge import Frame
from edge.rpc import load

FRAME = Frame(np.zeros((32, 32), np.uint8))


def numbered(count):
    return [Frame(FRAME.image, id=str(number)) for number in range(count)]


def test_cameras_share_a_trigger(server):
    trial = load.Line(server.address, [FRAME], cameras=3).run(60, 0.2)
    assert sorted(trial.due_s) == pytest.approx(np.repeat(np.arange(4) / 20, 3))
    assert trial.verdicts == {"REVIEW": 12}


@pytest.mark.parametrize(
    ("run", "passes"),
    [
        (lambda line: line.run(200, 0.01, passes=2), 2),
        (lambda line: line.run(200, 0.06, passes=1), 2),
        (lambda line: line.run(None, 0), 1),
        (lambda line: line.run_singly(0), 1),
    ],
)
def test_short_run_still_sends_every_frame_from_every_camera(server, gate, run, passes):
    trial = run(load.Line(server.address, numbered(5), cameras=2))
    # Each camera opens its connection with the first frame.
    assert Counter(gate.entered) == Counter("01234" * 2 * passes + "00")
    assert trial.answered == 10 * passes


def test_stall_counts_against_every_frame_that_was_due(server, gate, monkeypatch):
    record = load._record

    def stall_after_the_first(*arguments):
        gate.open.clear()
        record(*arguments)

    monkeypatch.setattr(load, "_record", stall_after_the_first)
    monkeypatch.setattr(load, "GRACE_S", 0.2)
    trial = load.Line(server.address, [FRAME], cameras=1).run(10, 2)
    assert len(trial.due_s) == 20 > trial.answered
    assert not trial.holds(p99_ms=1e9)
    assert trial.latencies_ms[-1] >= 200


def test_frames_that_are_not_inspected_hold_no_latency(server):
    trial = load.Line(server.address, [Frame(FRAME.image, recipe="nope")], cameras=1).run(20, 0.1)
    assert "unknown recipe" in trial.first_error
    assert not trial.holds(p99_ms=1e9)
