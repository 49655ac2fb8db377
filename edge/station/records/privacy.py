"""Keeps the records from the machine's other users. On Windows, files take their folder's rights instead."""

import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def folder_mode(parent: Path) -> int:
    """For the owner alone, or for the group too where `parent` is set up to be shared with it: setgid."""
    return 0o770 if parent.stat().st_mode & stat.S_ISGID else 0o700


def file_mode(parent: Path) -> int:
    return folder_mode(parent) & 0o660


def make_folder(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.mkdir(folder_mode(path.parent), exist_ok=True)


def shut_out_others(paths: Iterable[Path]) -> None:
    """For what an earlier version left open to everyone. A group's rights stay, and another owner's files too."""
    for path in paths:
        with suppress(FileNotFoundError, PermissionError):
            if (mode := stat.S_IMODE(path.stat().st_mode)) & stat.S_IRWXO:
                path.chmod(mode & ~stat.S_IRWXO)
