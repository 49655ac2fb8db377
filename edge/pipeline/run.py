"""The steps, in order."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from time import perf_counter

from accel.core import Core, CpuCore
from accel.scorer import Scorer, ScoringError
from accel.shapes import Image
from edge.pipeline.engine import Engine, Scoring
from edge.pipeline.image.check import check
from edge.pipeline.judge.classify import classify
from edge.pipeline.judge.decide import Scene, decide
from edge.pipeline.judge.report import report
from edge.pipeline.judge.rules import apply_rules
from edge.pipeline.picture import Picture
from edge.pipeline.recipe import Recipe
from edge.pipeline.regions.locate import Located, locate
from edge.pipeline.result import Outlines, Reason, Result, Step
from edge.pipeline.scene import scene_of
from edge.pipeline.segment.detect import Candidates, detect
from edge.pipeline.segment.measure import measure
from edge.pipeline.segment.score import score


class Trace:
    def __init__(self) -> None:
        self._start = perf_counter()
        self._ends: dict[str, float] = {}

    def done(self, step: str) -> None:
        self._ends[step] = perf_counter()

    def steps(self) -> tuple[Step, ...]:
        spans = zip(self._ends, pairwise([self._start, *self._ends.values()]), strict=True)
        return tuple([Step(step, round(1e6 * (end - start)) / 1000) for step, (start, end) in spans])


def run(
    frame: Image, given: Image | None, recipe: Recipe, engine: Engine, *, id: str, source: str, page: int
) -> tuple[Result, Scene]:
    """The scene lets the verdict be decided again, on other labels. A frame that the GPU fails is done on the CPU."""
    open_core, scoring, name = engine.core_for(frame), engine.scoring_for(recipe), (id, source, page)
    if open_core is CpuCore and scoring.device == "cpu":
        return _steps(frame, given, recipe, engine, CpuCore, scoring, *name)
    try:
        outcome = _steps(frame, given, recipe, engine, open_core, scoring, *name)
    except Exception as error:  # Drivers, compilers and runtimes share no base class.
        failure = Reason("gpu_failed", f"using the CPU: the GPU failed: {' '.join(str(error).split())[:300]}")
        result, scene = _steps(frame, given, recipe, engine, CpuCore, engine.scoring_for(recipe, "cpu"), *name)
        engine.note_run("gpu", failure)
        return replace(result, degraded=(failure, *result.degraded)), scene
    engine.note_run("gpu", None)
    return outcome


def _steps(
    frame: Image,
    given: Image | None,
    recipe: Recipe,
    engine: Engine,
    open_core: Callable[[Image], Core],
    scoring: Scoring,
    id: str,
    source: str,
    page: int,
) -> tuple[Result, Scene]:
    trace = Trace()
    picture = check(frame, recipe, open_core)
    trace.done("check")
    located = locate(picture, recipe.regions, given)
    trace.done("locate")
    candidates = detect(picture, located, recipe)
    trace.done("detect")
    if scoring.scorer:
        candidates, scoring = _scored(picture, located, candidates, recipe, engine, scoring.scorer)
        trace.done("score")
    measurements, shapes = measure(picture, located, candidates, recipe)
    trace.done("measure")
    calls = classify(measurements, recipe.rules, "model" if scoring.scorer else "rule")
    trace.done("classify")
    findings = apply_rules(measurements, calls, recipe)
    trace.done("rules")
    scene = scene_of(picture, located, candidates)
    decision = decide(scene, findings, recipe)
    trace.done("decide")
    note = report(decision, findings)
    trace.done("report")
    low, best, high = decision.ratio_pct or (None, None, None)
    result = Result(
        id=id,
        source=source,
        page=page,
        verdict=decision.verdict,
        reasons=decision.reasons,
        void_ratio_pct=best,
        void_ratio_low_pct=low,
        void_ratio_high_pct=high,
        regions=decision.regions,
        findings=tuple(findings),
        note=note,
        trace=trace.steps(),
        degraded=scoring.degraded,
        recipe=recipe.identity,
        model=scoring.identity,
        device="cuda" if scoring.device == "cuda" else picture.core.device,
        _outlines=Outlines(frame.shape, located.shapes.moved(*picture.origin), shapes.moved(*picture.origin)),
    )
    return result, scene


def _scored(
    picture: Picture, located: Located, candidates: list[Candidates], recipe: Recipe, engine: Engine, scorer: Scorer
) -> tuple[list[Candidates], Scoring]:
    try:
        scored = score(picture, located, candidates, recipe, scorer)
    except ScoringError as error:
        if scorer.device == "cuda":
            raise
        failure = Reason("model_failed", f"using the rules alone: {error}")
        engine.note_run(scorer.sha256, failure)
        return candidates, Scoring(degraded=(failure,))
    if scored:
        engine.note_run(scorer.sha256, None)
    return scored, Scoring(scorer)
