"""Measurements written out, to be judged without a frame."""

from edge.pipeline.judge.judge import judge
from edge.pipeline.measurement import Candidate, Measurement, Site
from edge.pipeline.recipe import load_recipe, parse_recipe
from edge.pipeline.result import error_result

PART = Site("part", (0, 0, 100, 100), 10_000)


def void(area_px=100, score=0.99, width=10, contrast=50.0, uncertainty_px=0.0, cut=False, region="part", kind="void"):
    box = (5, 5, 5 + width, 6)
    return Candidate(region, kind, box, area_px, 1.0, contrast, contrast, 10.0, 5.0, uncertainty_px, cut, score)


def judged(candidates, recipe="limits.void_ratio_pct = 1.5", sites=(PART,), doubts=()):
    """`recipe` is a built-in name, or TOML lines with dotted keys."""
    recipe = parse_recipe(f"format = 1\n{recipe}", "test") if "=" in recipe else load_recipe(recipe)
    unjudged = error_result("", "", id="", source="", recipe=None)
    return judge(unjudged, Measurement(sites, candidates, doubts), recipe)


def interval(result):
    return result.void_ratio_low_pct, result.void_ratio_pct, result.void_ratio_high_pct
