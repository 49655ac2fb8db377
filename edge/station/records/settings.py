"""What a station must still know at its next start, stored with the records."""

from typing import Any

from sqlalchemy import select

from edge.station.records.database import Database
from edge.station.records.schema import indexed, settings


class Setting:
    """One JSON value. Both methods can raise RecordsError."""

    def __init__(self, database: Database, name: str) -> None:
        self._database, self._name = database, indexed(name)

    def read(self) -> Any:
        """None when it was never written."""
        with self._database.reading() as connection:
            return connection.scalar(select(settings.c.value).filter_by(name=self._name))

    def write(self, value: object) -> None:
        upsert = self._database.insert(settings).on_conflict_do_update(index_elements=["name"], set_={"value": value})
        with self._database.writing() as connection:
            connection.execute(upsert, {"name": self._name, "value": value})
