"""Against the real server at VOIDGAUGE_TEST_LLM_URL. They test the protocol, and not how well its model judges."""

import os

import pytest

from edge import Client, Inspector
from edge.pipeline.llm.facts import facts_of
from edge.rpc.server import Server
from edge.station.station import Station
from llm_bridge.report import objection
from tests.pipeline.grading import LARGE, LIKELY, SMALL, SURE, UNLIKELY, causes, frame, recipe

URL, MODEL, VISION = (os.environ.get(f"VOIDGAUGE_TEST_LLM_{name}") for name in ("URL", "MODEL", "VISION"))
TIMEOUT_S = 600
# A small model's prose is often refused, which is the check at work.
PROSE_CAUSES = (["llm_prose_rejected"], ["llm_truncated"], ["llm_empty"])

pytestmark = [
    pytest.mark.live_llm,
    pytest.mark.skipif(not URL, reason="VOIDGAUGE_TEST_LLM_URL is not set"),
    pytest.mark.usefixtures("graded"),
]


def live(keys="", timeout=TIMEOUT_S):
    return Inspector(recipe(keys), llm_url=URL, llm_model=MODEL, llm_timeout=timeout)


def test_server_answers_a_probe():
    assert live().chat.probe()


def test_schema_makes_the_first_answer_cover_every_candidate():
    pixels = frame((SURE, SMALL), (LIKELY, LARGE), (UNLIKELY, SMALL))
    result = live('classify = "all"\nreport = false').inspect(pixels)
    assert (result.degraded, result.llm.calls) == ((), 1)
    assert [finding.llm_label is not None for finding in result.findings] == [True] * 3
    assert result.llm.tokens > 0
    assert result.void_ratio_pct == Inspector().inspect(pixels).void_ratio_pct


def test_prose_holds_or_is_replaced():
    result = live().inspect(frame((SURE, LARGE)))
    assert (result.verdict, result.llm.calls) == ("FAIL", 1)
    if result.note.source == "llm":
        assert (objection(result.note.text, facts_of(result)), result.degraded) == (None, ())
    else:
        assert causes(result) in PROSE_CAUSES


@pytest.mark.skipif(not VISION, reason="VOIDGAUGE_TEST_LLM_VISION is not set")
def test_pictures_are_taken():
    pixels = frame((LIKELY, LARGE))
    plain, shown = (live(f"report = false\ncrops = {crops}").inspect(pixels) for crops in ("false", "true"))
    assert (shown.degraded, shown.findings[0].llm_label is not None) == ((), True)
    assert shown.llm.tokens > plain.llm.tokens + 30


def test_advisory_follows_the_verdict():
    station = Station(live(), {"part": recipe("report = false")}, workers=1)
    with Server(station, "127.0.0.1:0") as server, Client(server.address, timeout_s=TIMEOUT_S) as client:
        server.warm_up()
        advisories = client.advisories()
        result = client.inspect(frame((LIKELY, LARGE)))
        assert (result.verdict, result.llm.calls) == ("REVIEW", 0)
        advisory = next(advisories)
    assert (advisory.id, advisory.degraded, len(advisory.findings)) == (result.id, (), 1)


def test_deadline_cuts_off_a_real_call():
    result = live(timeout=0.001).inspect(frame((SURE, LARGE)))
    assert (result.verdict, causes(result)) == ("FAIL", ["llm_timeout"])
