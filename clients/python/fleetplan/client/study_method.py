"""A study as a method, which blocks on the blocking client and is awaited on the asyncio one."""

from collections.abc import Coroutine
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import partial
from typing import Any, Generic, Protocol, TypeVar, overload

from google.protobuf.message import Message

Request = TypeVar("Request", bound=Message, contravariant=True)
Response = TypeVar("Response", covariant=True)


class _Bound(Protocol[Request, Response]):
    def __call__(self, request: Request, *, timeout: float | None = None) -> Response: ...


class StudyMethod(Generic[Request, Response]):
    """Calls one RPC of StudyService. A type checker tells the clients apart by `with` and `async with`."""

    def __init__(self, request_type: type[Request], response_type: type[Response]) -> None:
        self._rpc = request_type.__name__.removesuffix("Request")

    @overload
    def __get__(self, client: AbstractContextManager[Any], _: object) -> _Bound[Request, Response]: ...
    @overload
    def __get__(
        self, client: AbstractAsyncContextManager[Any], _: object
    ) -> _Bound[Request, Coroutine[Any, Any, Response]]: ...
    def __get__(self, client: Any, _: object) -> Any:
        return self if client is None else partial(self._call, client)

    def _call(self, client: Any, request: Request, *, timeout: float | None = None) -> Any:
        # gRPC would send any message, and the server might read it as this one.
        if type(request).__name__ != f"{self._rpc}Request":
            raise TypeError(f"Give a {self._rpc}Request, not a {type(request).__name__}.")
        return client._call(getattr(client._studies, self._rpc), request, timeout)
