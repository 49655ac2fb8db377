"""What a recipe folder has offered, so that a file that goes or a model that is swapped is noticed at a later start."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edge.station.records.record import RecordsError

if TYPE_CHECKING:
    from edge.station.records.settings import Setting
    from edge.station.records.store import Records


class Served(NamedTuple):
    """A recipe's file as it was last served, and the model that it named then."""

    file: str
    saved_ns: int
    recipe_sha256: str
    model_sha256: str | None

    def has_other_model_than(self, before: "Served") -> bool:
        """Whether the model has changed under a recipe that nobody has saved since."""
        unsaved = (self.file, self.saved_ns, self.recipe_sha256) == (before.file, before.saved_ns, before.recipe_sha256)
        return unsaved and None not in (self.model_sha256, before.model_sha256) and self != before


class RecipeHistory:
    """`served` is by the recipes' names. Without `records`, it lasts as long as the process."""

    def __init__(self, folder: Path | None, records: "Records | None") -> None:
        self._setting: Setting | None = records.setting(f"recipes {folder.absolute()}") if records and folder else None
        stored = self._setting.read() if self._setting else None
        self.served = {name: Served(*values) for name, values in (stored or {}).items()}
        self._stored = dict(self.served)

    def note(self, name: str, now: Served) -> None:
        """A start that uses no model, as under --rules-only, says nothing about the recipe's."""
        before = self.served.get(name)
        if not (before and now == before._replace(model_sha256=None)):
            self.served[name] = now

    def store(self) -> None:
        """Does nothing when all is stored. The recorder reports a fault, and the next call tries again."""
        if self._setting and self.served != self._stored:
            with suppress(RecordsError):
                self._setting.write(self.served)
                self._stored = dict(self.served)
