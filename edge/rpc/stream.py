"""The client's side of a camera's stream, which outlives the calls that carry it."""

import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Condition, Thread
from typing import Any

import grpc

from edge.pipeline.errors import FrameError
from edge.pipeline.result import Result
from edge.rpc.call import Call
from edge.rpc.errors import ServiceError
from edge.rpc.frames import write_frame
from edge.rpc.outage import Link, Outage
from edge.rpc.results import result_from_wire
from edge.rpc.v1 import inspection_pb2 as pb
from edge.station.frame import Frame, refusal

STREAM_METHOD = f"/{pb.DESCRIPTOR.services_by_name['InspectionService'].full_name}/InspectStream"
# Frames taken ahead of their results. More keeps a larger service busy, and leaves more to send again after a fault.
WINDOW = 32
# Past this, no further frame is taken until some of those that are kept for sending again have been answered.
WINDOW_BYTES = 256 * 2**20

_SENT, _END = "sent", "end"


class Stream:
    """gRPC's thread takes the frames and sends them, a second one receives, and the caller's puts the results in order.

    A frame that cannot travel is answered here and keeps its place, since sending it would end the whole call.
    """

    def __init__(self, link: Link, channel: grpc.Channel, frames: Iterator[Frame]) -> None:
        self._link, self._frames = link, frames
        self._method: Any = channel.stream_stream(STREAM_METHOD, None, pb.InspectStreamResponse.FromString)
        # What comes next for the caller: _SENT (the next reply), a result made here, an error, or _END.
        self._order: SimpleQueue[str | Result | BaseException] = SimpleQueue()
        self._replies: SimpleQueue[Result | ServiceError] = SimpleQueue()
        # It guards everything below.
        self._changed = Condition()
        self._in_flight: deque[bytes] = deque()
        self._unsent: deque[bytes] = deque()
        self._taken = self._calls = 0
        self._call: Call[pb.InspectStreamResponse] | None = None
        self._taking = self._all_taken = self._closed = False

    def run(self) -> Iterator[Result]:
        Thread(target=self._receive, name="results", daemon=True).start()
        # Once, and by `atexit` at the latest: after that, a stopped thread can hold the lock for ever. See `call.py`.
        close = weakref.finalize(self, self._close)
        try:
            while (item := self._order.get()) is not _END:
                if isinstance(item, BaseException):
                    raise item
                yield item if isinstance(item, Result) else self._next_reply()
                with self._changed:
                    self._taken -= 1
                    self._changed.notify_all()
        finally:
            close()

    def _close(self) -> None:
        with self._changed:
            self._closed = True
            self._hang_up()

    def _requests(self, call: int) -> Iterator[bytes]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._calls != call or self._can_go_on())
                if self._calls != call or (self._all_taken and not self._unsent):
                    return
                if request := self._unsent.popleft() if self._unsent else None:
                    self._in_flight.append(request)
                else:
                    self._taking = True
            if request:
                yield request
            else:
                self._take()

    def _can_go_on(self) -> bool:
        has_room = self._taken <= WINDOW and sum(map(len, self._in_flight)) < WINDOW_BYTES
        return bool(self._unsent) or self._all_taken or (has_room and not self._taking)

    def _take(self) -> None:
        """The call can end while this waits for the camera. The frame then goes out on the next one."""
        taken: bytes | Result | str | Exception
        try:
            taken = next(map(_request, self._frames), _END)
        except Exception as error:
            # The caller's own error, raised in the caller's thread after the results of the frames before it.
            taken = error
        with self._changed:
            self._taking, self._all_taken = False, not isinstance(taken, bytes | Result)
            self._taken += 1
            if isinstance(taken, bytes):
                self._unsent.append(taken)
            self._order.put(_SENT if isinstance(taken, bytes) else taken)
            self._changed.notify_all()

    def _receive(self) -> None:
        """Reads eagerly, so that replies which arrived before a fault are not lost with the call."""
        outage = Outage(self._link)
        try:
            while call := self._next_call(outage):
                try:
                    self._read(call, outage)
                except grpc.RpcError as error:
                    outage.wait_after(error)
        except (ServiceError, ValueError) as error:
            # gRPC's ValueError is for a channel that was closed.
            end = error if isinstance(error, ServiceError) else ServiceError("the client is closed")
            self._replies.put(end)
            self._order.put(end)

    def _next_call(self, outage: Outage) -> Call[pb.InspectStreamResponse] | None:
        """None at the end. A camera that stands still needs no call, so it sits out an outage of any length."""
        with self._changed:
            self._hang_up()
            if not self._unsent:
                outage.forget()
            self._changed.wait_for(lambda: self._closed or self._can_go_on())
            if not self._closed and (self._unsent or not self._all_taken):
                self._call = Call(self._method(self._requests(self._calls), metadata=self._link.route.metadata))
            return self._call

    def _read(self, call: Iterator[pb.InspectStreamResponse], outage: Outage) -> None:
        for response in call:
            if not outage.settled_by(result := result_from_wire(response.result)):
                return
            with self._changed:
                if not self._in_flight:
                    break
                self._in_flight.popleft()
                self._replies.put(result)
        if self._in_flight or self._unsent or not self._all_taken:
            raise ServiceError(f"the service at {self._link.route.address} ended the stream early")

    def _hang_up(self) -> None:
        if self._call:
            self._call.cancel()
        self._call, self._calls = None, self._calls + 1
        self._unsent.extendleft(reversed(self._in_flight))
        self._in_flight.clear()
        self._changed.notify_all()

    def _next_reply(self) -> Result:
        reply: Result | ServiceError = ServiceError(f"the service at {self._link.route.address} did not answer in time")
        with suppress(Empty):
            reply = self._replies.get(timeout=self._link.timeout_s)
        if isinstance(reply, ServiceError):
            raise reply
        return reply


def _request(frame: Frame) -> bytes | Result:
    request = pb.InspectStreamRequest()
    try:
        write_frame(frame, request.frame)
    except FrameError as error:
        return refusal(frame, error)
    return request.SerializeToString()
