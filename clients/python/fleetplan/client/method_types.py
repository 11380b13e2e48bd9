"""The types of the methods that both clients share: each blocks on one, and is awaited on the other.

A type checker tells the clients apart by whether they are used in `with` or in `async with`.
"""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, overload

P = ParamSpec("P")
T = TypeVar("T")
Request = TypeVar("Request", contravariant=True)
Response = TypeVar("Response", covariant=True)
Awaited = TypeVar("Awaited", covariant=True)
Later: TypeAlias = Coroutine[Any, Any, T]
_UNARY: list[object] = []


class _Shared(Protocol[Response, Awaited]):
    """An attribute that has the first type on the blocking client, and the second on the asyncio one."""

    @overload
    def __get__(self, client: AbstractContextManager[Any], _: object) -> Response: ...
    @overload
    def __get__(self, client: AbstractAsyncContextManager[Any], _: object) -> Awaited: ...


def unary(method: Callable[Concatenate[Any, P], T]) -> _Shared[Callable[P, T], Callable[P, Later[T]]]:
    """Marks a method that gives what the client's `_call` does."""
    _UNARY.append(method)
    return method  # type: ignore[return-value]


def with_coroutine_functions(client: type[T]) -> type[T]:
    """Makes each unary method of a client an `async def`, as mocks and wrappers expect of an awaited one."""
    for name, method in inspect.getmembers(client, lambda member: member in _UNARY):
        setattr(client, name, _as_coroutine_function(method))
    return client


def _as_coroutine_function(method: Callable[..., Later[T]]) -> Callable[..., Later[T]]:
    @functools.wraps(method)
    async def awaited(*arguments: Any, **keywords: Any) -> T:
        return await method(*arguments, **keywords)

    return awaited


def streaming(
    method: Callable[Concatenate[Any, P], Generator[T, None, None]],
) -> _Shared[Callable[P, Generator[T, None, None]], Callable[P, AsyncGenerator[T, None]]]:
    """Marks a method that gives what the client's `_stream` does. It changes only the method's type."""
    return method  # type: ignore[return-value]


class _RpcCall(Protocol[Request, Response]):
    def __call__(self, request: Request, *, timeout: float | None = None) -> Response: ...


def rpc_method(
    stub: str, request_type: type[T], response_type: type[Response]
) -> _Shared[_RpcCall[T, Response], _RpcCall[T, Later[Response]]]:
    """The method that calls the RPC with this request and response, on the client's stub of that name."""
    name = request_type.__name__

    def call(client: Any, request: T, *, timeout: float | None = None) -> Any:
        # gRPC would send any message, and the server might read it as this one.
        if not isinstance(request, request_type):
            raise TypeError(f"Give a {name}, not a {type(request).__name__}.")
        rpc = getattr(getattr(client, stub), name.removesuffix("Request"))
        return client._call(rpc, request, timeout, lambda response: response)

    return unary(call)
