from hypothesis import given
from hypothesis import strategies as st

from edge.pipeline.judge.classify import classify
from edge.pipeline.judge.decide import Scene, Site, decide
from edge.pipeline.judge.rules import apply_rules
from edge.pipeline.llm.relabel import relabel
from edge.pipeline.recipe import parse_recipe
from edge.pipeline.segment.measure import Measurement
from llm_bridge.classify import Label, Opinion

SCENE = Scene([Site("part", (0, 0, 100, 100), 10_000)], [], [])
LIMITS = st.sampled_from(["void_ratio_pct = 1.5", "largest_void_pct = 1", "void_count = 1", "void_diameter_px = 10"])
OPINIONS = st.builds(Opinion, label=st.from_type(Label), confidence=st.sampled_from([0.3, 0.9, 1]))
VOIDS = st.lists(st.tuples(st.integers(4, 200), st.sampled_from([0.05, 0.3, 0.7, 0.99]), OPINIONS), max_size=4)


def before_and_after(voids, limit, may_clear):
    recipe = parse_recipe(f"format = 1\nlimits.{limit}\nllm.may_clear = {str(may_clear).lower()}", "test")
    measured = [
        Measurement("part", "void", (5, 5, 15, 15), area_px, 1.0, 50.0, 50.0, 10.0, 5.0, 0.25, False, score)
        for area_px, score, _ in voids
    ]
    findings = apply_rules(measured, classify(measured, recipe.rules, "rule"), recipe)
    opinions = {id: opinion for id, (_, _, opinion) in enumerate(voids)}
    return decide(SCENE, findings, recipe), decide(SCENE, relabel(findings, opinions, recipe), recipe)


@given(VOIDS, LIMITS, st.booleans())
def test_no_labels_move_the_reported_ratio_or_leave_it_outside_its_interval(voids, limit, may_clear):
    before, after = before_and_after(voids, limit, may_clear)
    assert after.ratio_pct.low <= after.ratio_pct.best == before.ratio_pct.best <= after.ratio_pct.high
    assert after.regions[0].largest_void_pct == before.regions[0].largest_void_pct


@given(VOIDS, LIMITS)
def test_without_leave_to_clear_no_labels_soften_a_verdict_on_a_limit(voids, limit):
    before, after = before_and_after(voids, limit, may_clear=False)
    mildest_first = ["PASS", "REVIEW", "FAIL"]
    assert mildest_first.index(after.verdict) >= mildest_first.index(before.verdict)
