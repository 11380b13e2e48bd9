"""The pages' routes, and what guards them: the check of their origin, their headers, and signing in."""

import dataclasses
import logging
import re
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from importlib import resources
from typing import Any
from urllib.parse import quote, urlsplit

from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route, Router

from fleetplan.report.render.html import stylesheet
from fleetplan.server.access import digest_of
from fleetplan.server.api import MAX_REQUEST_BYTES, Api, IncomingCall
from fleetplan.server.calls import CallError, Code
from fleetplan.server.checks import Checks
from fleetplan.server.settings import Settings
from fleetplan.server.storage.database import Database
from fleetplan.server.transport.http.exchange import STATUSES, Exchange
from fleetplan.server.web import editing, projects, uploading, versions, what_ifs
from fleetplan.server.web.rendering import page
from fleetplan.server.web.sessions import SESSION_SECONDS, Sessions
from fleetplan.server.web.visit import Handler, Visit, go_to

_PROJECT = "/projects/{project}"
_VERSION = f"{_PROJECT}/versions/{{version}}"
ROUTES: tuple[tuple[str, str, Handler], ...] = (
    ("GET", "/", projects.home),
    ("POST", "/projects/examples", uploading.start_from_example),
    ("POST", "/projects/upload", uploading.upload),
    ("GET", _PROJECT, projects.overview),
    ("GET", f"{_PROJECT}/versions", projects.history),
    ("GET", f"{_PROJECT}/log", projects.log),
    ("GET", f"{_PROJECT}/addresses", projects.addresses),
    ("POST", f"{_PROJECT}/delete", projects.delete),
    ("GET", f"{_PROJECT}/compare", what_ifs.compare),
    ("GET", f"{_PROJECT}/comparison", what_ifs.comparison),
    ("GET", f"{_PROJECT}/jobs/{{job}}", versions.progress),
    ("POST", f"{_PROJECT}/jobs/{{job}}", versions.stop),
    ("GET", _VERSION, versions.first_tab),
    ("GET", f"{_VERSION}/inputs", editing.inputs),
    ("POST", f"{_VERSION}/inputs", editing.save),
    ("POST", f"{_VERSION}/upload", uploading.upload),
    ("GET", f"{_VERSION}/what-if", what_ifs.form),
    ("POST", f"{_VERSION}/what-if", what_ifs.save),
    ("GET", f"{_VERSION}/review", versions.review_page),
    ("POST", f"{_VERSION}/review", versions.review),
    ("GET", f"{_VERSION}/roll", versions.roll_page),
    ("POST", f"{_VERSION}/roll", versions.roll),
    ("POST", f"{_VERSION}/again", editing.plan_again),
    ("POST", f"{_VERSION}/delete", versions.delete),
    ("GET", f"{_VERSION}/files/{{name}}", versions.download),
    ("GET", f"{_VERSION}/{{tab}}", versions.report),
    ("POST", f"{_VERSION}/{{tab}}", versions.study),
)
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
}
_STATIC = {"workspace.css": "text/css", "workspace.js": "text/javascript", "icon.svg": "image/svg+xml"}
_OWN_PATH = re.compile(r"/(|sign-in|sign-out|static/.*|projects(/.*)?)", re.DOTALL)
_LOCAL_ADDRESS = re.compile(r"/(projects/[\w/?=&%.+-]*)?", re.ASCII)
_MOST_FIELDS, _MOST_FILES = 50_000, 200
_LARGEST_SIGN_IN = 4096  # Bytes
_log = logging.getLogger(__name__)


class Pages:
    """Answers the requests for pages. `database` is None on a server that keeps no projects."""

    def __init__(self, api: Api, checks: Checks, settings: Settings, database: Database | None) -> None:
        self._api, self._checks, self._settings = api, checks, settings
        self._sessions = Sessions(database) if database else None
        routes = [Route(path, self._endpoint(handler), methods=[method]) for method, path, handler in ROUTES]
        routes += [
            Route("/sign-in", self._sign_in, methods=["GET", "POST"]),
            Route("/sign-out", self._sign_out, methods=["POST"]),
            Route("/static/{name}", _static),
        ]
        self._router = Router(routes, redirect_slashes=False)

    def has(self, path: str) -> bool:
        return _OWN_PATH.fullmatch(path) is not None

    async def answer(self, exchange: Exchange) -> None:
        exchange.answer_headers |= _HEADERS
        asgi: Any = exchange.scope | {"app": self, "exchange": exchange}, exchange.receive, exchange.send
        try:
            _check_origin(exchange)
            await self._router(*asgi)
            return
        except HTTPException as error:
            is_of_the_form = error.status_code == HTTPStatus.BAD_REQUEST
            message = (
                f"The form cannot be read: {error.detail}"
                if is_of_the_form
                else "No page is at this address."
            )
            response = _error_page(message, error.status_code)
        except CallError as error:
            response = _error_page(error.message, STATUSES.get(error.code, HTTPStatus.INTERNAL_SERVER_ERROR))
        await response(*asgi)

    def _endpoint(self, handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            key = request.cookies.get(_cookie_name(request), "")
            digest = await self._sessions.token_digest_of(key) if key and self._sessions else ""
            try:
                with self._api.calling("Page", _incoming(request, digest)) as call:
                    form = await _form_of(request, MAX_REQUEST_BYTES)
                    try:
                        return await handler(
                            Visit(request, form, call, bool(digest), self._api, self._checks)
                        )
                    finally:
                        await form.close()
            except CallError as error:
                if error.code != Code.UNAUTHENTICATED or not (self._settings.tokens and self._sessions):
                    raise
                if request.method != "GET":
                    message = (
                        "You are signed out, and nothing was saved. Sign in from a new tab, then reload."
                    )
                    raise CallError(error.code, message) from None
                address = request.url.path + (f"?{request.url.query}" if request.url.query else "")
                return go_to(f"/sign-in?next={quote(address, safe='/')}")

        return endpoint

    async def _sign_in(self, request: Request) -> Response:
        if not (self._sessions and self._settings.tokens):
            return go_to("/")
        form = await _form_of(request, _LARGEST_SIGN_IN)
        given = form if request.method == "POST" else request.query_params
        wanted = str(given.get("next", "/"))
        wanted = wanted if _LOCAL_ADDRESS.fullmatch(wanted) else "/"
        token = (
            str(given.get("token", "")) if request.method == "POST" or self._settings.key_in_address else ""
        )
        values = {"next": wanted, "is_local": self._settings.key_in_address}
        if not token:
            return page("sign_in", **values)
        digest = digest_of(token.strip())
        try:
            with self._api.calling("SignIn", _incoming(request, digest)):
                key = await self._sessions.begin(digest)
        except CallError as error:
            return page("sign_in", HTTPStatus.UNAUTHORIZED, errors=[error.message], **values)
        response = go_to(wanted)
        # Behind a proxy that holds the certificate, only the browser knows that it uses TLS.
        is_encrypted = bool(self._settings.tls_cert) or request.headers.get("origin", "").startswith("https:")
        response.set_cookie(_cookie_name(request), key, SESSION_SECONDS, secure=is_encrypted, httponly=True)
        return response

    async def _sign_out(self, request: Request) -> Response:
        if self._sessions and (key := request.cookies.get(_cookie_name(request))):
            await self._sessions.end(key)
        response = go_to("/sign-in")
        response.delete_cookie(_cookie_name(request))
        return response


def _check_origin(exchange: Exchange) -> None:
    """Lets another site link to a page, and do nothing else with one."""
    headers = exchange.headers
    if site := headers.get("sec-fetch-site"):
        is_own = site in ("same-origin", "none")
    else:  # Browsers send that header only to loopback, or over TLS.
        is_own = "origin" not in headers or urlsplit(headers["origin"]).netloc == headers.get("host")
    is_a_link = exchange.method == "GET" and headers.get("sec-fetch-dest") == "document"
    if not (is_own or is_a_link):
        _log.info("possible web page refused")
        raise CallError(
            Code.PERMISSION_DENIED, "Another site may not use this page. Open it by its own address."
        )


def _cookie_name(request: Request) -> str:
    """A name for each port, since a browser would give two servers on one machine the same cookies."""
    return f"fleetplan-{request.scope['server'][1]}"


def _incoming(request: Request, token_digest: str) -> IncomingCall:
    exchange: Exchange = request.scope["exchange"]
    return dataclasses.replace(exchange.incoming(), token_digest=token_digest)


async def _form_of(request: Request, most_bytes: int) -> FormData:
    if request.method != "POST":
        return FormData()
    length = request.headers.get("content-length", "")
    if "transfer-encoding" in request.headers or not length.isdecimal() or int(length) > most_bytes:
        message = (
            f"A form must state its length, and hold at most {most_bytes // 1024:,} KiB. Send smaller files."
        )
        raise CallError(Code.INVALID_ARGUMENT, message)
    try:
        return await request.form(max_files=_MOST_FILES, max_fields=_MOST_FIELDS, max_part_size=most_bytes)
    except ClientDisconnect:
        raise CallError(Code.CANCELLED, "The form did not arrive whole.") from None


async def _static(request: Request) -> Response:
    name = request.path_params["name"]
    request.scope["exchange"].answer_headers["cache-control"] = "max-age=300"
    if name == "report.css":
        return Response(stylesheet(), media_type="text/css")
    if name not in _STATIC:
        raise HTTPException(HTTPStatus.NOT_FOUND)
    return Response(
        resources.files(__package__).joinpath("static", name).read_bytes(), media_type=_STATIC[name]
    )


def _error_page(message: str, status: int) -> Response:
    return page("error", status, title=HTTPStatus(status).phrase, message=message)
