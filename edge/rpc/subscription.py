"""The client's side of `WatchAdvisories`."""

from threading import Timer
from typing import Self

import grpc

from edge.rpc.call import Call
from edge.rpc.errors import ServiceError, service_error
from edge.rpc.results import advisory_from_wire
from edge.rpc.v1 import inspection_pb2 as pb
from edge.station.advisory import Advisory


class Subscription:
    """An iterator that waits for each advisory. It misses none that the service sends after it was made."""

    def __init__(self, address: str, call: Call[pb.WatchAdvisoriesResponse], timeout_s: float) -> None:
        self._address, self._call = address, call
        # A deadline on the call would also end it when the line is merely quiet.
        give_up = Timer(timeout_s, self.close)
        give_up.start()
        try:
            self._receive()
        except StopIteration:
            raise ServiceError(f"the service at {address} did not answer in time") from None
        finally:
            give_up.cancel()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Advisory:
        while not (response := self._receive()).HasField("advisory"):
            pass
        return advisory_from_wire(response.advisory)

    def close(self) -> None:
        """Ends the iteration, from any thread."""
        self._call.cancel()

    def _receive(self) -> pb.WatchAdvisoriesResponse:
        try:
            return next(self._call)
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.CANCELLED:
                raise StopIteration from None
            raise service_error(self._address, error) from error
