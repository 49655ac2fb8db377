"""Puts a service under the load of cameras that keep to their schedule.

Latency counts from when a frame was due, not from when it could be written. A stall therefore shows in every
frame that it held up, where a client that waits for its replies would see one slow frame.
"""

import asyncio
import math
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import grpc
import numpy as np

from edge.rpc.errors import service_error
from edge.rpc.frames import write_frame
from edge.rpc.route import Route
from edge.rpc.stream import STREAM_METHOD
from edge.rpc.v1 import inspection_pb2 as pb
from edge.station.frame import DRY_RUN, Frame

# After the last frame is due, replies are awaited this long. Frames still unanswered then count as that late.
GRACE_S = 5.0
# Each halves the range in which the highest rate may lie.
SEARCH_STEPS = 5


@dataclass(slots=True)
class Trial:
    """One run. `offered_fps` is for all cameras together, and None when they sent as fast as the service took."""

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


class Line:
    """Cameras that each send `frames` over and over, on a connection of their own."""

    def __init__(self, service: str | Route, frames: Sequence[Frame], cameras: int) -> None:
        self._route, self._cameras = Route(service) if isinstance(service, str) else service, cameras
        # Encoded once, so that the cameras take little of a processor that they may share with the service.
        self._requests = []
        for frame in frames:
            write_frame(frame, (request := pb.InspectStreamRequest()).frame)
            self._requests.append(request.SerializeToString())

    def run(self, offered_fps: float | None, seconds: float) -> Trial:
        """Raises ServiceError."""
        try:
            return asyncio.run(self._run(offered_fps, seconds))
        except grpc.RpcError as error:
            raise service_error(self._route.address, error) from error

    def search(self, p99_ms: float, seconds: float) -> tuple[Trial, list[Trial]]:
        """A flat-out run, then runs that bisect the rates below its throughput for the highest that holds `p99_ms`."""
        flat_out = self.run(None, seconds)
        low, high, trials = 0.0, flat_out.throughput_fps, []
        for _ in range(SEARCH_STEPS if high else 0):
            rate = (low + high) / 2
            trials.append(self.run(rate, seconds))
            low, high = (rate, high) if trials[-1].holds(p99_ms) else (low, rate)
        return flat_out, trials

    async def _run(self, offered_fps: float | None, seconds: float) -> Trial:
        channels = [self._route.channel(grpc.aio) for _ in range(self._cameras)]
        try:
            calls: list[Any] = [
                channel.stream_stream(STREAM_METHOD)(metadata=self._route.metadata) for channel in channels
            ]
            # One untimed frame each opens the connection and grows its window.
            for call in calls:
                await call.write(self._requests[0])
                await call.read()
            trial, start = Trial(offered_fps), time.perf_counter()
            await asyncio.gather(*(self._camera(*camera, trial, start, seconds) for camera in enumerate(calls)))
            trial.seconds = max(time.perf_counter() - start, seconds)
            return trial
        finally:
            await asyncio.gather(*(channel.close() for channel in channels))

    async def _camera(self, camera: int, call: Any, trial: Trial, start: float, seconds: float) -> None:
        rate = trial.offered_fps
        # The cameras take turns, evenly spaced.
        due_s = [n / rate for n in range(camera, math.ceil(rate * seconds), self._cameras)] if rate else []
        writer = asyncio.create_task(self._write(call, due_s, start, None if rate else seconds))
        answered = 0
        try:
            async with asyncio.timeout(seconds + GRACE_S):
                while isinstance(reply := await call.read(), bytes):
                    _record(trial, due_s[answered], start, pb.InspectStreamResponse.FromString(reply).result)
                    answered += 1
        except TimeoutError:
            for due in due_s[answered:]:
                _record(trial, due, start, None)
        finally:
            writer.cancel()
            await asyncio.gather(writer, return_exceptions=True)

    async def _write(self, call: Any, due_s: list[float], start: float, flat_out_s: float | None) -> None:
        sent = 0
        while sent < len(due_s) or (flat_out_s and time.perf_counter() - start < flat_out_s):
            if flat_out_s:
                due_s.append(time.perf_counter() - start)
            await asyncio.sleep(start + due_s[sent] - time.perf_counter())
            await call.write(self._requests[sent % len(self._requests)])
            sent += 1
        await call.done_writing()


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
