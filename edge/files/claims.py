"""A command claims each file and folder that it will write before it does any work, so that it destroys nothing.

A claim is refused when the place holds something already, unless `overwrite`, and always while another run has it.
"""

import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from edge.files.discovery import is_hidden, source_name
from edge.pipeline.errors import SetupError

_WAY_OUT = "choose another name, or add --overwrite"


@contextmanager
def claim_file(path: Path, *, overwrite: bool) -> Iterator[None]:
    """For a file that is written bit by bit. An empty file, a pipe and a device have nothing to lose."""
    if path.is_dir():
        raise SetupError(f"{source_name(path)} is a folder; name a file")
    if path.exists() and not path.is_file():
        yield
        return
    real = Path(os.path.realpath(path))
    with _alone(path, real.parent, real.name):
        if has_content(path) and not overwrite:
            raise SetupError(f"{source_name(path)} exists; {_WAY_OUT}")
        yield


@contextmanager
def claim_whole_file(path: Path, *, overwrite: bool) -> Iterator[Callable[[bytes], None]]:
    """Give the function that saves the file in one step, so that a run that fails leaves the earlier one."""

    def save(content: bytes) -> None:
        real = Path(os.path.realpath(path))
        draft = real.with_name(f"voidgauge-{uuid4().hex[:8]}.partial")
        try:
            draft.write_bytes(content)
        except OSError:
            draft.unlink(missing_ok=True)
            raise
        if has_content(path) and not overwrite:
            raise SetupError(f"something else has written {source_name(path)}; this run's is {source_name(draft)}")
        draft.replace(real)

    if path.exists() and not path.is_file():
        raise SetupError(f"{source_name(path)} is not a regular file")
    with claim_file(path, overwrite=overwrite):
        yield save


@contextmanager
def claim_folder(folder: Path, *, overwrite: bool, names: tuple[str, ...] = ()) -> Iterator[None]:
    """With `names`, only those files and sub-folders are written, and whatever else is there does not matter."""
    if folder.exists() and not folder.is_dir():
        raise SetupError(f"{source_name(folder)} is not a folder")
    with _alone(folder, folder, ""):
        places = [folder / name for name in names] or [folder]
        if not overwrite and (taken := next(filter(has_content, places), None)):
            raise SetupError(f"{source_name(taken)} {'is not empty' if taken.is_dir() else 'exists'}; {_WAY_OUT}")
        yield


def has_content(path: Path) -> bool:
    if path.is_dir():
        return any(not is_hidden(entry.name) for entry in path.iterdir())
    return path.is_file() and path.stat().st_size > 0


def remove_earlier(folder: Path, own_names: dict[str, str]) -> None:
    """Remove from each sub-folder the files whose names fit its pattern, so that two runs' files do not mix."""
    for name, pattern in own_names.items():
        for path in (folder / name).glob("*"):
            if re.fullmatch(pattern, path.name):
                path.unlink()


@contextmanager
def _alone(place: Path, folder: Path, name: str) -> Iterator[None]:
    """The system drops the lock of a process that dies, so a crash never blocks the next run."""
    from filelock import FileLock, Timeout

    lock = folder / f".voidgauge-{zlib.crc32(os.fsencode(name.casefold())):08x}.lock"
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(lock, blocking=False))
        except Timeout:
            raise SetupError(f"another run is writing {source_name(place)}; choose another name") from None
        except OSError as error:
            raise SetupError(
                f"{source_name(folder)} is not a folder that can be written to: {error.strerror}"
            ) from None
        try:
            yield
        finally:
            # Windows refuses while it is open.
            with suppress(OSError):
                lock.unlink()
