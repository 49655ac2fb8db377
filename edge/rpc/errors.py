"""How a failed call reaches the caller."""

import grpc

from edge.station.records.record import Refusal

REFUSALS: dict[Refusal, grpc.StatusCode] = {
    "conflict": grpc.StatusCode.ABORTED,
    "not_found": grpc.StatusCode.NOT_FOUND,
    "invalid": grpc.StatusCode.INVALID_ARGUMENT,
}


class ServiceError(ConnectionError):
    """The service could not be reached, or stopped answering. A frame that got no result has no verdict."""


def service_error(address: str, error: grpc.RpcError) -> ServiceError:
    code, details = error.code(), error.details()
    if code is grpc.StatusCode.UNAVAILABLE:
        # gRPC puts the cause last, after a list of everything that it tried.
        return ServiceError(f"the service at {address} is unavailable: {str(details).rpartition('last error: ')[2]}")
    if code is grpc.StatusCode.DEADLINE_EXCEEDED:
        return ServiceError(f"the service at {address} did not answer in time")
    if code in (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED):
        return ServiceError(f"the service at {address} refused the call: {details}")
    if code is grpc.StatusCode.UNIMPLEMENTED:
        return ServiceError(f"the server at {address} is not a voidgauge service")
    return ServiceError(f"the service at {address} ended the call with {code.name}: {details}")
