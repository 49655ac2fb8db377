"""Puts a service under the load of cameras that share a trigger and keep to its schedule.

Latency counts from when a frame was due, not from when it could be written. A stall therefore shows in every
frame that it held up, where a client that waits for its replies would see one slow frame.
"""

import asyncio
import math
import random
import time
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import grpc
import numpy as np

from edge.rpc.errors import ServiceError, service_error
from edge.rpc.frames import write_frame
from edge.rpc.route import Route
from edge.rpc.stream import STREAM_METHOD, WINDOW
from edge.rpc.v1 import inspection_pb2 as pb
from edge.station.frame import DRY_RUN, Frame

# After the end of a run, replies are awaited this long. Frames still unanswered then count as that late.
GRACE_S = 5.0
# Cameras without a schedule give up when no reply comes for this long.
PATIENCE_S = 120.0


@dataclass(slots=True)
class Trial:
    """One run. `offered_fps` is for all cameras together, and None when the replies set their pace."""

    offered_fps: float | None
    due_s: list[float] = field(default_factory=list)
    latencies_ms: list[float] = field(default_factory=list)
    verdicts: Counter[str] = field(default_factory=Counter)
    steps_ms: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    first_error: str | None = None
    seconds: float = 0.0

    @property
    def answered(self) -> int:
        return self.verdicts.total()

    @property
    def throughput_fps(self) -> float:
        return self.answered / self.seconds

    def latency_ms(self, percentile: float) -> float:
        return float(np.percentile(self.latencies_ms, percentile))

    def holds(self, p99_ms: float) -> bool:
        return self.answered == len(self.due_s) and not self.first_error and self.latency_ms(99) <= p99_ms


def frame_order(count: int) -> Iterator[int]:
    """One pass as given, then shuffled ones for ever. In one fixed order, slow frames might never meet."""
    order, rng = list(range(count)), random.Random(0)
    while True:
        yield from order
        rng.shuffle(order)


class Line:
    """Cameras that send `frames` over and over, each on a connection of its own. Every run raises ServiceError.

    On a trigger all cameras send the same frame. Slow frames therefore arrive together, as a bad part's views do.
    """

    def __init__(self, service: str | Route, frames: Iterable[Frame], cameras: int) -> None:
        self._route, self.cameras = Route(service) if isinstance(service, str) else service, cameras
        # Encoded once, so that the cameras take little of a processor that they may share with the service.
        self._requests = []
        for frame in frames:
            write_frame(frame, (request := pb.InspectStreamRequest()).frame)
            self._requests.append(request.SerializeToString())

    def run(self, offered_fps: float | None, seconds: float, *, passes: int = 0) -> Trial:
        """Without a rate, flat out. That, or `passes`, lengthens the run to whole passes through the frames."""
        trial = Trial(offered_fps)
        if offered_fps is None:
            return self._drive(trial, lambda call, start: self._flat_out(call, trial, start, seconds))
        period_s, count = self.cameras / offered_fps, len(self._requests)
        triggers = max(math.ceil(round(seconds / period_s, 6)), 1)
        if passes:
            triggers = count * max(passes, math.ceil(triggers / count))
        trial.seconds, due_s = triggers * period_s, [trigger * period_s for trigger in range(triggers)]
        return self._drive(trial, lambda call, start: self._on_schedule(call, trial, start, due_s))

    def run_singly(self, seconds: float) -> Trial:
        """Whole passes in which each trigger waits for the replies to the last. No rate can have lower latencies."""
        trial, trigger = Trial(None), asyncio.Barrier(self.cameras)

        async def camera(call: Any, start: float) -> None:
            while True:
                for request in self._requests:
                    await trigger.wait()
                    due = time.perf_counter() - start
                    async with asyncio.timeout(PATIENCE_S):
                        await call.write(request)
                        _record(trial, due, start, _result(await call.read()))
                await trigger.wait()
                if trial.due_s[-1] >= seconds:
                    return

        return self._drive(trial, camera)

    def _drive(self, trial: Trial, camera: Callable[[Any, float], Awaitable[None]]) -> Trial:
        async def all_cameras() -> None:
            channels = [self._route.channel(grpc.aio) for _ in range(self.cameras)]
            try:
                calls: list[Any] = [
                    channel.stream_stream(STREAM_METHOD)(metadata=self._route.metadata) for channel in channels
                ]
                # One untimed frame each opens the connection and grows its window.
                for call in calls:
                    async with asyncio.timeout(PATIENCE_S):
                        await call.write(self._requests[0])
                        await call.read()
                start = time.perf_counter()
                await asyncio.gather(*(camera(call, start) for call in calls))
                trial.seconds = max(time.perf_counter() - start, trial.seconds)
            finally:
                await asyncio.gather(*(channel.close() for channel in channels))

        try:
            asyncio.run(all_cameras())
        except grpc.RpcError as error:
            raise service_error(self._route.address, error) from error
        except (TimeoutError, asyncio.InvalidStateError):
            raise ServiceError(f"the service at {self._route.address} stopped answering") from None
        return trial

    async def _on_schedule(self, call: Any, trial: Trial, start: float, due_s: list[float]) -> None:
        async def write() -> None:
            for due, index in zip(due_s, frame_order(len(self._requests)), strict=False):
                await asyncio.sleep(start + due - time.perf_counter())
                await call.write(self._requests[index])
            await call.done_writing()

        answered = 0
        async with _beside(write()):
            with suppress(TimeoutError):
                async with asyncio.timeout(trial.seconds + GRACE_S):
                    while (result := _result(await call.read())) is not None:
                        _record(trial, due_s[answered], start, result)
                        answered += 1
        for due in due_s[answered:]:
            _record(trial, due, start, None)

    async def _flat_out(self, call: Any, trial: Trial, start: float, seconds: float) -> None:
        room, due_s = asyncio.Semaphore(WINDOW), deque[float]()

        async def write() -> None:
            while True:
                for request in self._requests:
                    await room.acquire()
                    due_s.append(time.perf_counter() - start)
                    await call.write(request)
                if time.perf_counter() - start >= seconds:
                    break
            await call.done_writing()

        async with _beside(write()):
            while (result := _result(await asyncio.wait_for(call.read(), PATIENCE_S))) is not None:
                _record(trial, due_s.popleft(), start, result)
                room.release()


@asynccontextmanager
async def _beside(writing: Coroutine[None, None, None]) -> AsyncIterator[None]:
    """A writer's fault is the call's, and reaches the reader too."""
    task = asyncio.create_task(writing)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def _result(reply: object) -> pb.Result | None:
    """None at the end of the stream."""
    return pb.InspectStreamResponse.FromString(reply).result if isinstance(reply, bytes) else None


def _record(trial: Trial, due_s: float, start: float, result: pb.Result | None) -> None:
    trial.due_s.append(due_s)
    trial.latencies_ms.append(1000 * (time.perf_counter() - start - due_s))
    if result is not None:
        is_dry = any(reason.code == DRY_RUN for reason in result.reasons)
        trial.verdicts["DRY_RUN" if is_dry else pb.Verdict.Name(result.verdict).removeprefix("VERDICT_")] += 1
        for step in result.trace:
            trial.steps_ms[step.step].append(step.ms)
        if result.verdict == pb.VERDICT_ERROR and not is_dry and not trial.first_error:
            trial.first_error = result.reasons[0].message
