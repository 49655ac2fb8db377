"""Searches the paths that a command is given, and says on stderr what it passes over."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from edge.cli.messages import tell
from edge.files.discovery import Cause, PassedOver, find_images, source_name
from edge.pipeline.errors import SetupError

# A cabinet can write a sidecar for each image. The limit is for each extension, so that a rare kind is always named.
_MAX_NAMED = 10


def images_in(paths: Sequence[Path], exclude: Iterable[Path] = ()) -> list[Path]:
    """Raises SetupError when there is none."""
    with telling_passed_over() as passed_over:
        images = find_images(paths, exclude=exclude, passed_over=passed_over)
    if not images:
        raise SetupError(f"no image found in {', '.join(map(source_name, paths))}")
    return images


@contextmanager
def telling_passed_over() -> Iterator[PassedOver]:
    by_cause: dict[Cause, list[Path]] = defaultdict(list)
    yield lambda path, cause: by_cause[cause].append(path)
    for cause, paths in by_cause.items():
        tell(f"passed over {len(paths):,} ({cause}): {', '.join(_names(paths))}")


def _names(paths: list[Path]) -> Iterator[str]:
    seen = Counter[str]()
    for path in paths:
        seen[suffix := path.suffix.lower()] += 1
        if seen[suffix] <= _MAX_NAMED:
            yield source_name(path)
    for suffix, count in seen.items():
        if count > _MAX_NAMED:
            yield f"{count - _MAX_NAMED:,} more {source_name(Path(suffix)) if suffix else 'without an extension'}"
