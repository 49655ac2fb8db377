"""Which stored verdicts a changed recipe would turn into others."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from accel.shapes import Image
from edge.pipeline.judge.decide import decide
from edge.pipeline.measurement import Doubt, Measurement, Site
from edge.pipeline.recipe import Recipe
from edge.pipeline.result import Reason, Result, Verdict
from edge.station.records.record import Query, Record, RecordsError
from edge.station.records.store import Records

# The latest frames that are looked at, and for how long. More is surer, and keeps the engineer waiting.
MAX_FRAMES, MAX_SECONDS = 500, 15
# Keys that have no say in what is found.
_JUDGING = {"name", "description", "mm_per_px", "limits", "region_limits"}
_MEASURED = (Verdict.PASS, Verdict.FAIL, Verdict.REVIEW)


@dataclass(frozen=True, slots=True)
class Flip:
    record: Record
    verdict: Verdict
    reasons: tuple[Reason, ...]


@dataclass(slots=True)
class Comparison:
    """`without_image` counts the frames that would have to be measured again, and cannot be."""

    compared: int = 0
    without_image: int = 0
    cut_short: bool = False
    flips: list[Flip] = field(default_factory=list)


def compare(records: Records, name: str, recipe: Recipe, inspect: Callable[[Image, Recipe], Result]) -> Comparison:
    """Put the latest frames that were recorded under `name` to `recipe`.

    Where only limits differ, the stored findings are judged again. That needs no image, so it covers PASS frames too.
    """

    @cache
    def measures_alike(sha256: str) -> bool:
        return records.recipe(sha256).model_dump(exclude=_JUDGING) == recipe.model_dump(exclude=_JUDGING)

    found, deadline = Comparison(), time.monotonic() + MAX_SECONDS
    stored = records.find(Query(recipe=name, verdicts=_MEASURED), newest_first=True)
    for index, record in enumerate(islice(stored, MAX_FRAMES + 1)):
        if index == MAX_FRAMES or time.monotonic() > deadline:
            found.cut_short = True
            break
        old = record.result
        if old.recipe and measures_alike(old.recipe.sha256):
            verdict, reasons = _judged_again(old, recipe)
        elif (pixels := _image(records, record)) is not None:
            new = inspect(pixels, recipe)
            verdict, reasons = new.verdict, new.reasons
        else:
            found.without_image += 1
            continue
        found.compared += 1
        if verdict is not old.verdict:
            found.flips.append(Flip(record, verdict, reasons))
    return found


def _judged_again(result: Result, recipe: Recipe) -> tuple[Verdict, tuple[Reason, ...]]:
    """Doubts about the frame itself stay, whatever the limits."""
    doubts = [r for r in result.reasons if not r.code.endswith(("_over_limit", "_near_limit", "implausible_ratio"))]
    sites = [Site(region.name, region.box, region.area_px) for region in result.regions]
    decision = decide(
        Measurement(sites, doubts=[Doubt(r.code, r.message, unsound=True) for r in doubts]), result.findings, recipe
    )
    return decision.verdict, decision.reasons


def _image(records: Records, record: Record) -> Image | None:
    try:
        return records.image(record) if record.has_image else None
    except RecordsError:
        return None
