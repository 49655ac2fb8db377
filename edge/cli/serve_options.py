"""The options of `voidgauge serve` for its records and its watched folder."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from edge.cli.options import option

if TYPE_CHECKING:
    from edge.station.exports import Watch
    from edge.station.records.recorder import Recording


@dataclass(frozen=True, kw_only=True)
class Keeping:
    station: Annotated[str | None, option("--station", "Its name in records [default: the host's].", "NAME")] = None
    keep_all_images: Annotated[
        bool, option("--keep-all-images", "Keep every frame's image, not only those of FAIL and REVIEW.")
    ] = False
    max_image_gb: Annotated[
        float, option("--max-image-gb", "Past this size the oldest images go.", "GB", min=0, max=1e9)
    ] = 50
    max_image_days: Annotated[
        float, option("--max-image-days", "Images older than this go.", "DAYS", min=0, max=100_000)
    ] = 400

    def recording(self, *, publish: bool) -> "Recording":
        import socket

        from edge.station.records.budget import Budget
        from edge.station.records.recorder import Recording

        return Recording(
            station=self.station or socket.gethostname(),
            keep_all_images=self.keep_all_images,
            budget=Budget(round(self.max_image_gb * 1e9), timedelta(days=self.max_image_days)),
            publish=publish,
        )


@dataclass(frozen=True, kw_only=True)
class Watching:
    watch: Annotated[Path | None, option("--watch", "Inspect each image file that appears here.", "DIR")] = None
    watch_recipe: Annotated[str, option("--watch-recipe", "The recipe for those files.", "NAME")] = "part"
    watch_camera: Annotated[
        str | None, option("--watch-camera", "Their camera in the records [default: the folder's name].", "NAME")
    ] = None
    watch_labels: Annotated[
        str | None,
        option(
            "--watch-labels",
            "Finds (?P<serial>...) and (?P<lot>...) in a file's path [default: its name is the serial].",
            "REGEX",
        ),
    ] = None
    watch_patience: Annotated[
        float, option("--watch-patience", "The longest pause in writing a file.", "SECONDS", min=2, max=86_400)
    ] = 30

    def settings(self) -> "Watch | None":
        from edge.station.exports import STEM_AS_SERIAL, Watch

        if self.watch is None:
            return None
        labels = self.watch_labels or STEM_AS_SERIAL
        return Watch(self.watch, self.watch_recipe, self.watch_camera, labels, self.watch_patience)
