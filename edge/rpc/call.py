"""A streaming call that a program may leave unfinished, and still exit.

Once `atexit` has run, Python stops each daemon thread where it stands, with the locks that it holds, and only then
finalises what the program left behind. gRPC's call object takes such a lock to cancel, and again in its `__del__`. So
it is cancelled and freed before that, and no reference to it gets out of here: not even as an error, which it also is.
"""

import weakref
from typing import TYPE_CHECKING, Generic, Self, TypeVar

import grpc

if TYPE_CHECKING:
    from grpc import _CallIterator

T = TypeVar("T")


class CallError(grpc.RpcError):
    """The status that a call ended with, apart from the call."""

    def __init__(self, code: grpc.StatusCode, details: str | None) -> None:
        super().__init__(code, details)
        self._code, self._details = code, details

    def code(self) -> grpc.StatusCode:
        return self._code

    def details(self) -> str | None:
        return self._details


class Call(Generic[T]):
    """Iterates over the responses. It is cancelled by `cancel`, from any thread, on being dropped, or at exit."""

    def __init__(self, call: "_CallIterator[T]") -> None:
        self._call = weakref.proxy(call)
        # It holds the only strong reference, runs once, and never runs after `atexit`.
        self.cancel = weakref.finalize(self, call.cancel)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        try:
            response: T = next(self._call)
            return response
        except ReferenceError:
            ended = CallError(grpc.StatusCode.CANCELLED, "it was cancelled")
        except BaseException as error:
            # gRPC's frames refer to the call, and the traceback of a Ctrl+C is kept until the very end.
            error.__traceback__ = None
            if not isinstance(error, grpc.RpcError):
                raise
            ended = CallError(error.code(), error.details())
        raise ended
