"""Replays stored frames, here or on a cluster, and says what came out differently.

A frame whose image is kept is inspected again. Any other has its stored measurement judged again, where that can do.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from edge.files.batch import run_in_order
from edge.pipeline.errors import SetupError
from edge.pipeline.recipe import Recipe
from edge.pipeline.result import Result, Verdict, error_result, with_outlines
from edge.station.records.images import ImageStore
from edge.station.records.record import Record, RecordsError
from edge.station.records.reinspect import Reinspector
from edge.station.records.rejudge import Rejudge
from edge.station.records.store import Records

if TYPE_CHECKING:
    from edge.files.cluster import Cluster

Change = Literal["none", "measurements", "verdict", "error"]
_NEEDS_IMAGE = "it would have to be measured again, and its image is not kept"


@dataclass(frozen=True, slots=True)
class Trial:
    """What to replay with. Whatever is left out is the stored one."""

    recipe: Recipe | None = None
    model: Path | None = None
    rules_only: bool = False
    device: str = "cpu"


@dataclass(frozen=True, slots=True)
class Replayed:
    record: Record
    result: Result

    @property
    def basis(self) -> Literal["image", "measurement"]:
        return "image" if self.record.has_image else "measurement"

    @property
    def change(self) -> Change:
        stored = self.record.result
        if self.result.verdict is Verdict.ERROR:
            return "error"
        if self.result.verdict is not stored.verdict:
            return "verdict"
        return "none" if _measurements(self.result, stored) == _measurements(stored, stored) else "measurements"


def replay(records: Records, found: Iterable[Record], trial: Trial, cluster: "Cluster | None") -> Iterator[Replayed]:
    """In the order of `found`. Raises SetupError for a model that cannot be used."""
    rejudge = Rejudge(records, trial.recipe)
    model_sha256 = _sha256(trial.model or (trial.recipe.model_path if trial.recipe else None))

    def without_image(record: Record) -> Replayed:
        stored = record.result.model and record.result.model.sha256
        same_model = stored is None if trial.rules_only else model_sha256 in (None, stored)
        result = rejudge(record) if same_model else None
        return Replayed(record, result or _not_replayed(record, _NEEDS_IMAGE))

    def again(record: Record) -> Callable[[], Replayed]:
        if not record.has_image:
            return partial(without_image, record)
        return partial(_again, reinspector, records.images, trial.recipe, record, records.image_name(record))

    if cluster:
        found, with_images = tee(found)
        inspected = _on_cluster(records, (record for record in with_images if record.has_image), trial, cluster)
        return (next(inspected) if record.has_image else without_image(record) for record in found)
    reinspector = _reinspector(records, trial)
    return run_in_order((0, again(record)) for record in found)


def _sha256(model: Path | None) -> str | None:
    return hashlib.sha256(model.read_bytes()).hexdigest() if model and model.is_file() else None


def _not_replayed(record: Record, message: str) -> Result:
    return error_result("not_replayed", message, id=record.result.id, source=record.result.source, recipe=None)


def _reinspector(sources: "Records | _Shipped", trial: Trial) -> Reinspector:
    return Reinspector(sources, device=trial.device, model=trial.model, rules_only=trial.rules_only)


def _again(
    inspector: Reinspector, store: ImageStore, recipe: Recipe | None, record: Record, name: str | None
) -> Replayed:
    stored = record.result
    try:
        if not (name and record.image_sha256):
            raise RecordsError("the image has just been removed")
        result = inspector.inspect(stored, store.read(name, record.image_sha256), recipe)
    except (RecordsError, SetupError) as error:
        result = _not_replayed(record, str(error))
    return Replayed(record, with_outlines(result, None))


def _measurements(result: Result, stored: Result) -> object:
    """Where the stored verdict waited for an LLM, its labels moved the interval, and a replay has none."""
    if stored.llm.calls:
        return result.void_ratio_pct, [(finding.box, finding.area_px) for finding in result.findings]
    readings = [(r.name, r.box, r.area_px, r.void_ratio_low_pct, r.void_ratio_high_pct) for r in result.regions]
    return readings, result.findings


@dataclass
class _Shipped:
    """The stored recipes and models that a worker has been sent, so that it needs no database."""

    recipes: dict[str, Recipe] = field(default_factory=dict)
    models: dict[str, bytes] = field(default_factory=dict)

    def recipe(self, sha256: str) -> Recipe:
        return self.recipes[sha256]

    def model(self, sha256: str) -> bytes:
        return self.models[sha256]


def _on_cluster(records: Records, found: Iterable[Record], trial: Trial, cluster: "Cluster") -> Iterator[Replayed]:
    recipe = lru_cache(None)(lambda sha256: cluster.share(records.recipe(sha256)))
    model = lru_cache(None)(lambda sha256: cluster.share(records.model(sha256)))
    settings = (
        cluster.run_id,
        records.images.address,
        cluster.share(replace(trial, model=trial.model and trial.model.absolute())),
    )

    def task(batch: list[Record]) -> tuple[Any, ...]:
        results = [record.result for record in batch]
        recipes = {result.recipe.sha256: recipe(result.recipe.sha256) for result in results if result.recipe}
        models = {result.model.sha256: model(result.model.sha256) for result in results if result.model}
        return *settings, recipes, models, batch, [records.image_name(record) for record in batch]

    return cluster.map(_replay_batch, found, task)


def _replay_batch(
    run_id: str,
    images: str,
    trial: Trial,
    recipes: dict[str, Recipe],
    models: dict[str, bytes],
    batch: list[Record],
    names: list[str | None],
) -> list[Replayed]:
    from edge.files.cluster import once_a_run

    shipped = once_a_run(run_id, "sources", _Shipped)
    shipped.recipes.update(recipes)
    shipped.models.update(models)
    inspector = once_a_run(run_id, "inspector", lambda: _reinspector(shipped, trial))
    return list(map(partial(_again, inspector, ImageStore(images), trial.recipe), batch, names))
