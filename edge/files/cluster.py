"""Spreads work over a Dask cluster, whose workers have voidgauge and see the files at the same paths."""

import re
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from importlib.metadata import version
from itertools import islice
from threading import Lock
from typing import Any, Self, TypeVar
from uuid import uuid4

from edge.pipeline.errors import SetupError

T = TypeVar("T")
Item = TypeVar("Item")

CONNECT_TIMEOUT_S = 10
# Items in one task. More spares the scheduler, and spreads a small job less evenly.
BATCH = 8
# Tasks given out ahead for each thread of the cluster, so that none idles while results are taken in order.
TASKS_PER_THREAD = 4
# What a worker keeps loaded from earlier runs.
MAX_KEPT = 8

_kept: OrderedDict[tuple[str, str], Any] = OrderedDict()
_making = Lock()


class Cluster:
    """Raises SetupError unless the scheduler answers and has workers that all run this version."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise SetupError('--cluster needs the extra "cluster": pip install ".[cluster]" in a clone') from None
        try:
            self._client: Any = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, TypeError) as error:
            raise SetupError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self.run_id = uuid4().hex
        versions, wanted = self._client.run(version, "voidgauge", on_error="return"), version("voidgauge")
        others = [worker for worker, found in versions.items() if found != wanted]
        if others or not versions:
            self.__exit__()
            fault = f"the worker {others[0]} lacks voidgauge {wanted}" if others else "it has no workers"
            raise SetupError(f"cannot use the cluster at {address}: {fault}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def share(self, value: object) -> Any:
        """A stand-in for a task's argument, so that the value travels to each worker once. It survives their loss."""
        return self._client.submit(copy, value, pure=False)

    def map(
        self, work: Callable[..., list[T]], items: Iterable[Item], arguments: Callable[[list[Item]], tuple[Any, ...]]
    ) -> Iterator[T]:
        """Yield in order all that `work(*arguments(batch))` gives, for each batch of items."""
        ahead = TASKS_PER_THREAD * sum(self._client.nthreads().values())
        pending: deque[Any] = deque()
        rest = iter(items)
        while batch := list(islice(rest, BATCH)):
            pending.append(self._client.submit(work, *arguments(batch), pure=False))
            while pending and (len(pending) >= ahead or pending[0].done()):
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()


def check_passwords(address: str, flag: str, url: str | None, *, insecure: bool) -> None:
    """For a URL that the workers are sent. They are on other machines even when the scheduler is on this one."""
    if url and re.search(r"://[^/]*:[^/]*@", url) and not (address.startswith("tls://") or insecure):
        raise SetupError(
            f"{flag} holds a password, which would travel to the cluster unencrypted; "
            "use a scheduler at tls://, or add --insecure if you trust that network"
        )


def once_a_run(run_id: str, name: str, make: Callable[[], T]) -> T:
    """On a worker: what all its tasks of one run share, such as a loaded model."""
    with _making:
        if (run_id, name) not in _kept:
            _kept[run_id, name] = make()
            if len(_kept) > MAX_KEPT:
                _kept.popitem(last=False)
        _kept.move_to_end((run_id, name))
        made: T = _kept[run_id, name]
        return made
