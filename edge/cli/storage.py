"""The options that say where records are, shared by `serve`, `export` and `replay`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from edge.cli.options import option, with_options

if TYPE_CHECKING:
    from edge.station.records.store import Place


@dataclass(frozen=True, kw_only=True)
class Storage:
    data: Annotated[
        Path | None, option("--data", "The folder of the records [default: the user's data folder].", "DIR")
    ] = None
    database: Annotated[
        str | None, option("--database", "The records are in this PostgreSQL, not in SQLite.", "URL")
    ] = field(default=None, repr=False)
    images: Annotated[
        str | None, option("--images", "The images are here: a shared folder or an fsspec URL.", "DIR|URL")
    ] = field(default=None, repr=False)

    @property
    def is_default(self) -> bool:
        return not (self.data or self.database)

    def place(self) -> "Place":
        from platformdirs import user_data_path

        from edge.station.records.store import Place

        data = user_data_path("voidgauge", appauthor=False) if self.is_default else self.data
        return Place(data, self.database, self.images)


with_storage = with_options("storage", Storage)
