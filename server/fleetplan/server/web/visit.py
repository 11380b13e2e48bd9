"""One request for a page by somebody who has signed in, and what a page's handler can do with it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, TypeAlias, TypeVar

from google.protobuf.message import Message
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from fleetplan import v1
from fleetplan.server.api import Api
from fleetplan.server.calls import Call, CallError, Code, Role
from fleetplan.server.checks import Checks
from fleetplan.server.web import rendering

T = TypeVar("T")
Handler: TypeAlias = Callable[["Visit"], Awaitable[Response]]
_QUICK_TO_DRAW = 2_000_000  # Bytes of a plan or a problem.
_LONGEST_NUMBER = 9  # Digits


@dataclass(frozen=True)
class Visit:
    """A request with its form, if it posted one."""

    request: Request
    form: FormData
    call: Call
    is_signed_in: bool  # If not, the server demands no token.
    _api: Api
    _checks: Checks

    async def ask(self, request: Message) -> Any:
        """The response of the RPC that takes this request. It is checked as any program's call is."""
        rpc = self._api.methods[request.DESCRIPTOR.name.removesuffix("Request")]
        return await rpc.handler(request, self.call)

    async def in_worker(self, work: Callable[[], T], of: Message) -> T:
        """What `work` makes of a message. It must be picklable."""
        return await self._checks.run(self.call, work, may_be_quick=of.ByteSize() <= _QUICK_TO_DRAW)

    def text(self, name: str) -> str:
        """A part of the path, a field of the form, or else a parameter of the query."""
        value = (
            self.request.path_params.get(name) or self.form.get(name) or self.request.query_params.get(name)
        )
        return value.strip() if isinstance(value, str) else ""

    def number(self, name: str) -> int:
        """A whole number that a link or a form gives, or 0 if it gives none."""
        text = self.text(name) or "0"
        if not (text.isdecimal() and len(text) <= _LONGEST_NUMBER):
            raise CallError(Code.INVALID_ARGUMENT, f"The address has no number for {name}. Check it.")
        return int(text)

    async def project(self) -> v1.Project:
        response: v1.GetProjectResponse = await self.ask(v1.GetProjectRequest(project=self.text("project")))
        return response.project

    async def version(self, name: str = "") -> v1.GetVersionResponse:
        """The version that the address names, or another of its project."""
        request = v1.GetVersionRequest(project=self.text("project"), version=name or self.text("version"))
        response: v1.GetVersionResponse = await self.ask(request)
        return response

    def page(self, template: str, status: int = HTTPStatus.OK, /, **values: Any) -> Response:
        caller = self.call.caller
        return rendering.page(
            template,
            status,
            user=caller,
            is_signed_in=self.is_signed_in,
            may_plan=caller.role is not Role.VIEWER,
            may_approve=caller.role is Role.APPROVER,
            path=self.request.url.path,
            **values,
        )


def address_of(project: str, version: v1.CaseVersion | None = None, tab: str = "decision") -> str:
    return f"/projects/{project}" + (f"/versions/{version.number}/{tab}" if version else "")


def go_to(address: str) -> Response:
    return RedirectResponse(address, HTTPStatus.SEE_OTHER)


def sentences_of(error: CallError | v1.InvalidInputError) -> list[str]:
    """What to tell somebody whose form was refused. An error that is no fault of the form is raised again."""
    if isinstance(error, v1.InvalidInputError):
        return list(dict.fromkeys(row.description for row in error.errors))
    if error.code in (Code.UNAUTHENTICATED, Code.NOT_FOUND):
        raise error
    return [error.message]
