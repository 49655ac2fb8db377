"""Turns the files and folders that a user names into the list of image files to inspect."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, TypeAlias

from edge.files.sidecars import is_sidecar

Cause: TypeAlias = Literal["no image", "hidden", "masks or overlays"]
PassedOver: TypeAlias = Callable[[Path, Cause], None]
"""Called with each file or whole folder that a search leaves out."""

_SYSTEM_NAMES = frozenset({"dicomdir", "@eadir", "$recycle.bin", "system volume information", "lost+found"})
_MASK_FOLDERS = frozenset({"voids", "parts", "cracks"})


def find_images(
    paths: Iterable[Path], *, exclude: Iterable[Path] = (), passed_over: PassedOver | None = None
) -> list[Path]:
    """List each file that may be an image once: paths in the order given, and a folder's files by name, to any depth.

    A path that is missing or cannot be listed stays in the list, so that reading it gives the error.
    Sub-folders in `exclude` are not searched.
    """
    excluded = {os.path.realpath(folder) for folder in exclude}
    found: dict[Path, Path] = {}
    left: dict[Path, tuple[Path, Cause]] = {}
    for path in paths:
        for entry, cause in _walk(path, set(excluded)) if _is_folder(path) else [(path, None)]:
            real = Path(os.path.realpath(entry.parent), entry.name)
            if cause:
                left.setdefault(real, (entry, cause))
            else:
                found.setdefault(real, entry)
    searched = {real.parent for real in found}
    for real, (entry, cause) in left.items():
        if passed_over and real not in found and real not in searched:
            passed_over(entry, cause)
    return list(found.values())


def source_name(path: Path) -> str:
    """The path as valid text: bytes that are not UTF-8 are spelled out, as in `caf\\xe9.png`."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def looks_like_image(path: Path) -> bool:
    """Whether a file met in a folder is to be inspected: any that is not hidden, and not known to be something else."""
    return not (is_hidden(path.name) or is_sidecar(path))


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def _walk(folder: Path, visited: set[str]) -> Iterator[tuple[Path, Cause | None]]:
    visited.add(os.path.realpath(folder))
    try:
        entries = sorted(folder.iterdir(), key=_natural_order)
    except OSError:
        yield folder, None
        return
    derived = _derived_folders({entry.name for entry in entries})
    for entry in entries:
        if is_hidden(entry.name):
            yield entry, "hidden"
        elif not _is_folder(entry):
            yield entry, "no image" if is_sidecar(entry) else None
        elif os.path.realpath(entry) in visited:
            continue
        elif entry.name in derived:
            yield entry, "masks or overlays"
        else:
            yield from _walk(entry, visited)


def _derived_folders(names: set[str]) -> frozenset[str]:
    """The sub-folders that hold no X-rays, when `names` are those of an `--out` folder or a labelled set."""
    if {"results.jsonl", "overlays"} <= names:
        return _MASK_FOLDERS | {"overlays"}
    return _MASK_FOLDERS if {"images", "voids"} <= names else frozenset()


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises where access is denied


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    """Puts frame2 before frame10."""
    pieces = re.split(r"([0-9]+)", path.name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], path.name
