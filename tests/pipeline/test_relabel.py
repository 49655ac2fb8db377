from hypothesis import given
from hypothesis import strategies as st

from edge.pipeline.measurement import Label, Opinion
from tests.pipeline.judging import judged, void

LIMITS = st.sampled_from(["void_ratio_pct = 1.5", "largest_void_pct = 1", "void_count = 1", "void_diameter_px = 10"])
OPINIONS = st.builds(Opinion, label=st.from_type(Label), confidence=st.sampled_from([0.3, 0.9, 1]))
VOIDS = st.lists(st.tuples(st.integers(4, 200), st.sampled_from([0.05, 0.3, 0.7, 0.99]), OPINIONS), max_size=4)


def before_and_after(voids, limit, may_clear):
    recipe = f"limits.{limit}\nllm.may_clear = {str(may_clear).lower()}"
    heard = [void(area_px, score, uncertainty_px=0.25)._replace(opinion=opinion) for area_px, score, opinion in voids]
    return judged([one._replace(opinion=None) for one in heard], recipe), judged(heard, recipe)


@given(VOIDS, LIMITS, st.booleans())
def test_no_labels_move_the_reported_ratio_or_leave_it_outside_its_interval(voids, limit, may_clear):
    before, after = before_and_after(voids, limit, may_clear)
    assert after.void_ratio_low_pct <= after.void_ratio_pct == before.void_ratio_pct <= after.void_ratio_high_pct
    assert after.regions[0].largest_void_pct == before.regions[0].largest_void_pct


@given(VOIDS, LIMITS)
def test_without_leave_to_clear_no_labels_soften_a_verdict_on_a_limit(voids, limit):
    before, after = before_and_after(voids, limit, may_clear=False)
    mildest_first = ["PASS", "REVIEW", "FAIL"]
    assert mildest_first.index(after.verdict) >= mildest_first.index(before.verdict)
