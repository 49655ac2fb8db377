"""Notices when the file that `serve --model` names is not the model that the station had before."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from edge.pipeline.result import Reason
from edge.station.recipe_files import Stamps, stamps_of

if TYPE_CHECKING:
    from edge.station.records.store import Records

log = logging.getLogger(__name__)


class StationModel:
    """`sha256` is that of the loaded model. `notice` names a swap since the start, or else one since the last start."""

    def __init__(self, path: Path, sha256: str, records: "Records | None") -> None:
        self._path, self._sha256 = path, sha256
        self._stamps: Stamps = {}
        self._at_start: str | None = None
        self.notice: Reason | None = None
        if records:
            setting = records.setting(f"model {path.absolute()}")
            if (before := setting.read()) != sha256:
                setting.write(sha256)
                self._at_start = before and f"since the last start: sha256 {sha256} is in use, and {before} was"
        self.check()

    def check(self) -> None:
        if (stamps := stamps_of([self._path])) == self._stamps:
            return
        self._stamps, swap = stamps, "or removed; the loaded one stays in use until the next start"
        with suppress(OSError):
            if hashlib.sha256(self._path.read_bytes()).hexdigest() == self._sha256:
                swap = self._at_start or ""
        notice = Reason("model_replaced", f"the model {self._path} was replaced {swap}") if swap else None
        if notice and notice != self.notice:
            log.warning("%r", notice.message)
        self.notice = notice
