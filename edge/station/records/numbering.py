"""Gives records ids that a restore from backup cannot repeat.

A database counts on from its highest id, and so a restored one would issue the lost records' ids again. Wherever a
restore may have happened, which is at a start and after a fault, the count therefore jumps ahead to the clock.
"""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, func, select

from edge.station.records.record import RecordsError
from edge.station.records.schema import records

_EPOCH = datetime(2026, 1, 1, tzinfo=UTC)
# More than one database records, so that the count never overtakes the clock. More would only make longer ids.
IDS_PER_S = 10_000


class Numbering:
    """For one thread. Tables that have only just been made count from 1."""

    def __init__(self, *, new_tables: bool) -> None:
        self.may_be_restored = not new_tables
        self._highest = 0

    def number(self, connection: Connection, rows: list[dict[str, Any]]) -> None:
        """Give the rows their ids, unless the database can be left to."""
        if not self.may_be_restored:
            return
        has_sequence = connection.dialect.name == "postgresql"
        if has_sequence:
            connection.exec_driver_sql("LOCK TABLE records IN SHARE ROW EXCLUSIVE MODE")
        by_clock = int((datetime.now(UTC) - _EPOCH).total_seconds() * IDS_PER_S)
        last = max(by_clock, self._highest, connection.scalar(select(func.max(records.c.id))) or 0)
        for id, row in enumerate(rows, last + 1):
            row["id"] = id
        if has_sequence:
            connection.execute(select(func.setval(func.pg_get_serial_sequence("records", "id"), last + len(rows))))

    def check(self, ids: Collection[int]) -> None:
        """Before the commit of new records. Raises RecordsError when a backup was restored under a running station."""
        if ids:
            if min(ids) <= self._highest:
                raise RecordsError("the database has gone back to an earlier state")
            self._highest, self.may_be_restored = max(ids), False
