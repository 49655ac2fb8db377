"""Frames whose candidates have known scores, so that tests of the LLM's steps outlive any tuning of the scores."""

from dataclasses import replace

from edge import Inspector
from edge.pipeline.judge.judge import judge
from edge.pipeline.recipe import built_in_text, parse_recipe
from edge.pipeline.result import measurement_of
from tests.llm_bridge.scripted import PATIENCE_S
from tests.pipeline.drawing import MATERIAL, part, shot

# A defect; uncertain and counted; uncertain and not counted; a false alarm.
SURE, LIKELY, UNLIKELY, FALSE = 150, 130, 110, 90
_SCORES = {SURE: 0.99, LIKELY: 0.7, UNLIKELY: 0.3, FALSE: 0.05}
# 2.5 % and 0.39 % of the part, against a limit of 1.5 %.
LARGE, SMALL = (32, 20), (10, 10)


def grade_by_level(monkeypatch):
    measure, rules = Inspector.measure, Inspector(rules_only=True)

    def graded(inspector, *frame):
        result = measure(rules.with_recipe(inspector.recipe), *frame)
        measurement = measurement_of(result)
        candidates = [one._replace(score=_score_at(MATERIAL + one.contrast)) for one in measurement.candidates]
        return judge(result, replace(measurement, candidates=candidates), inspector.recipe)

    monkeypatch.setattr(Inspector, "measure", graded)


def _score_at(level):
    return _SCORES[min(_SCORES, key=lambda known: abs(known - level))]


def frame(*voids):
    """A part with up to six voids, each a grey level and a size."""
    image = part()
    for index, (level, (width, height)) in enumerate(voids):
        x, y = 56 + 72 * (index % 2), 52 + 48 * (index // 2)
        image[y : y + height, x : x + width] = level
    return shot(image)


def recipe(llm="", base="part"):
    """A built-in recipe with more lines in its `[llm]` table, which is its last."""
    return parse_recipe(f"{built_in_text(base)}\n{llm}", base)


def asking(url, llm="", base="part", timeout=PATIENCE_S):
    return Inspector(recipe(llm, base), llm_url=url, llm_model="scripted", llm_timeout=timeout)


def causes(result):
    return [reason.code for reason in result.degraded]
