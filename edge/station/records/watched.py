"""Remembers which files of a watched folder are done with, so that a restart does not read them all again."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from edge.station.records.database import Database
from edge.station.records.schema import watched_files

# Within every database's limit on the values of one statement.
_CHUNK = 500


class Taken(NamedTuple):
    """`stamp` is that of the version that is done with, if one is.

    `content` stands for the file's first page, and `first_stamp` is the stamp under which that page appeared.
    """

    stamp: str = ""
    content: str | None = None
    first_stamp: str | None = None


class WatchedFiles:
    def __init__(self, database: Database, folder: Path, camera: str) -> None:
        self._database, self._whose = database, [camera, str(folder.resolve())]

    def read(self, names: Iterable[str]) -> dict[str, Taken]:
        by_key = {self._key(name): name for name in names}
        keys, found = list(by_key), dict.fromkeys(by_key.values(), Taken())
        for start in range(0, len(keys), _CHUNK):
            chunk = select(watched_files).where(watched_files.c.key.in_(keys[start : start + _CHUNK]))
            with self._database.reading() as connection:
                for row in connection.execute(chunk):
                    found[by_key[row.key]] = Taken(row.stamp, row.content, row.first_stamp)
        return found

    def write(self, files: Mapping[str, Taken]) -> None:
        if files:
            insert = self._database.insert(watched_files)
            changed = {name: insert.excluded[name] for name in Taken._fields}
            rows = [{"key": self._key(name), **taken._asdict()} for name, taken in files.items()]
            with self._database.writing() as connection:
                connection.execute(insert.on_conflict_do_update(index_elements=["key"], set_=changed), rows)

    def _key(self, name: str) -> bytes:
        return hashlib.sha256(json.dumps([*self._whose, name]).encode()).digest()[:16]
