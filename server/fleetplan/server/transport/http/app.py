"""Decides who may ask, and what each path serves."""

import ipaddress
import logging
from collections.abc import Collection
from http import HTTPStatus
from importlib import resources
from typing import Any, Protocol
from urllib.parse import parse_qs

import prometheus_client

from fleetplan.schema.words import quoted, suggest
from fleetplan.server.api import Api, Method
from fleetplan.server.calls import CallError, Code, stopping
from fleetplan.server.checks import Checks
from fleetplan.server.settings import Settings, host_and_port
from fleetplan.server.transport.http.connect import ConnectRpcs, allows_get, path_of
from fleetplan.server.transport.http.exchange import Event, Exchange
from fleetplan.server.transport.http.tables import Tables

_log = logging.getLogger(__name__)


class Website(Protocol):
    """Pages for a browser, which guard themselves against other origins."""

    def has(self, path: str) -> bool: ...

    async def answer(self, exchange: Exchange) -> None: ...


class HttpApp:
    """The ASGI application."""

    def __init__(self, api: Api, checks: Checks, settings: Settings, website: Website | None) -> None:
        self._api = api
        self._website = website
        self._tables = Tables(api, checks)
        self._rpcs = ConnectRpcs(api, checks)
        self._methods = {path_of(rpc): rpc for rpc in api.methods.values()}
        self._pages = {"/healthz": self._health, "/metrics": self._metrics, "/openapi.json": self._openapi}
        # A page that borrows this server's address has neither its certificate nor a token.
        self._checks_host = not (settings.tls_cert or settings.tokens)
        self._hosts = (host_and_port(settings.http_listen or "")[0], *settings.http_hosts)

    async def __call__(self, scope: Event, receive: Any, send: Any) -> None:
        exchange = Exchange(scope, receive, send)
        try:
            self._check_host(exchange)
            if self._website and self._website.has(exchange.path):
                return await self._website.answer(exchange)
            _keep_pages_out(exchange)
            if rpc := self._methods.get(exchange.path):
                await self._rpc(exchange, rpc)
            elif exchange.path not in self._pages and not self._tables.has(exchange.path):
                remedy = suggest(exchange.path, [*self._pages, *self._methods])
                raise CallError(Code.UNIMPLEMENTED, f"Nothing is at {quoted(exchange.path)}. {remedy}")
            elif exchange.method not in ("GET", "HEAD"):
                await _refuse_method(exchange, "GET, HEAD")
            else:
                await self._pages.get(exchange.path, self._tables.answer)(exchange)
        except CallError as error:
            await exchange.fail(error)

    def _check_host(self, exchange: Exchange) -> None:
        host = exchange.headers.get("host", "localhost")
        if self._checks_host and not _is_known_host(host, self._hosts):
            raise _refusal(
                f"This server is not known as {quoted(host)}. Use its IP address, or see --http-hosts."
            )

    async def _rpc(self, exchange: Exchange, rpc: Method) -> None:
        """Answers an RPC. It refuses a wrong method or encoding itself, since connectrpc gives no reason."""
        if exchange.method == "POST":
            prefix = "application/connect+" if rpc.descriptor.server_streaming else "application/"
            content_type = exchange.headers.get("content-type", "").partition(";")[0].strip().lower()
            understood = content_type in (f"{prefix}json", f"{prefix}proto")
            remedy = f"Send the header `Content-Type: {prefix}json`, or {prefix}proto."
        elif exchange.method == "GET" and allows_get(rpc):
            exchange.scope["headers"] = [
                row for row in exchange.scope["headers"] if row[0] != b"content-type"
            ]
            query = parse_qs(exchange.scope["query_string"].decode(), keep_blank_values=True)
            understood = query.get("encoding") in (["json"], ["proto"])
            remedy = "Give the request in the address, as in ?encoding=json&message={}"
        else:
            return await _refuse_method(exchange, "GET, POST" if allows_get(rpc) else "POST")
        if not understood:
            error = CallError(Code.INVALID_ARGUMENT, remedy)
            return await exchange.fail(error, HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
        return await self._rpcs.answer(exchange)

    async def _health(self, exchange: Exchange) -> None:
        if self._api.draining:
            raise stopping()
        await exchange.answer("text/plain", b"serving\n")

    async def _metrics(self, exchange: Exchange) -> None:
        with self._api.calling("GetMetrics", exchange.incoming()):
            text = prometheus_client.generate_latest(self._api.metrics.registry)
        await exchange.answer("text/plain; version=0.0.4; charset=utf-8", text)

    async def _openapi(self, exchange: Exchange) -> None:
        with self._api.calling("GetOpenApi", exchange.incoming()):
            description = resources.files(__package__).joinpath("openapi.json").read_bytes()
        await exchange.answer("application/json", description)


def _keep_pages_out(exchange: Exchange) -> None:
    """Refuses web pages, since a browser can reach a local server whoever wrote the page."""
    # The server's own pages need no RPC, so any origin is refused. An address typed by hand is from `none`.
    if "origin" in exchange.headers or exchange.headers.get("sec-fetch-site", "none") != "none":
        raise _refusal("Web pages may not call this server. Call it from a program, or type the address.")


def _refusal(message: str) -> CallError:
    _log.info("possible web page refused")
    return CallError(Code.PERMISSION_DENIED, message)


def _is_known_host(header: str, names: Collection[str]) -> bool:
    """Whether a Host header is this server's. A page that points its own domain here shows by that name."""
    host = header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host.lower() in {"localhost", *map(str.lower, names)}
    return True


async def _refuse_method(exchange: Exchange, allowed: str) -> None:
    exchange.answer_headers["allow"] = allowed
    error = CallError(Code.UNIMPLEMENTED, f"This path takes only {allowed}.")
    await exchange.fail(error, HTTPStatus.METHOD_NOT_ALLOWED)
