"""Who is calling: by bearer token, by client certificate, or nobody in particular."""

import hashlib
import hmac
import logging
import os
import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fleetplan.schema.words import quoted
from fleetplan.server.calls import Caller, CallError, Code, Role
from fleetplan.server.settings import Settings, SetupError

ANONYMOUS = Caller("anonymous", role=Role.APPROVER)
_NAME = r"[\w.@+-]{1,100}"
_LINE = re.compile(rf"sha256:([0-9a-f]{{64}})\s+({_NAME})(?:\s+({_NAME}))?(?:\s+role=({'|'.join(Role)}))?")
_log = logging.getLogger(__name__)


class Access:
    """Identifies callers. If both tokens and certificates are demanded, the token names the caller."""

    def __init__(self, settings: Settings) -> None:
        self._tokens = _Tokens(settings.tokens) if settings.tokens else None
        self._needs_certificate = settings.client_ca is not None

    def identify(self, token_digest: str, certified: Caller | None) -> Caller:
        """Who offers this certificate, and a token with this hash or none. Raises CallError."""
        if self._needs_certificate and not (certified and certified.name):
            message = "The call needs a client certificate that has a common or an alternative name."
            raise CallError(Code.UNAUTHENTICATED, message)
        if self._tokens is None:
            return certified or ANONYMOUS
        if not token_digest:
            raise CallError(Code.UNAUTHENTICATED, "The call needs a bearer token. Ask the operator for one.")
        if (caller := self._tokens.holder_of(token_digest)) is None:
            raise CallError(
                Code.UNAUTHENTICATED, "The token is unknown or revoked. Ask the operator for one."
            )
        return caller

    def is_alone(self, caller: Caller) -> bool:
        """Whether the caller has no team, or is its only member. With certificates that cannot be known."""
        if not caller.team or self._tokens is None:
            return not caller.team
        return all(other == caller for other in self._tokens.holders if other.team == caller.team)


def bearer_digest(authorization: str) -> str:
    """The hash of the token in an Authorization header. It is empty if there is no bearer token."""
    scheme, _, token = authorization.partition(" ")
    return digest_of(token.strip()) if scheme.lower() == "bearer" else ""


def certified_by(certificate: Mapping[str, Any] | None) -> Caller | None:
    """Whom a verified certificate names, given in the form of `ssl.SSLSocket.getpeercert`."""
    if not certificate:
        return None
    subject = [pair for part in certificate.get("subject", ()) for pair in part]
    names = [value for key, value in subject if key == "commonName"]
    names += [value for _, value in certificate.get("subjectAltName", ()) if isinstance(value, str)]
    units = [value for key, value in subject if key == "organizationalUnitName"]
    titles = [value for key, value in subject if key == "title"]
    role = next((role for role in Role if role in titles), Role.PLANNER)
    return Caller(next(iter(names), ""), units[0] if len(units) == 1 else "", role)


def new_token() -> str:
    return f"fleetplan_{secrets.token_urlsafe(32)}"


def add_token(path: Path, name: str, team: str = "", role: Role = Role.PLANNER, token: str = "") -> str:
    """Adds the hash of a token to the file, and gives that token. By default it is a new one."""
    for text in (name, team) if team else (name,):
        if not re.fullmatch(_NAME, text):
            raise SetupError(f"{quoted(text)} must be 1 to 100 letters, digits and any of . @ + - _")
    token = token or new_token()
    if path.exists():
        _read(path)  # This refuses a file that is not a list of tokens.
    try:
        with open(path, "a+b", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
            file.seek(max(file.tell() - 1, 0))
            gap = "" if file.read() in (b"", b"\n") else "\n"
            words = [f"sha256:{digest_of(token)}", name, team, "" if role is Role.PLANNER else f"role={role}"]
            file.write(f"{gap}{' '.join(filter(None, words))}\n".encode())
    except OSError as error:
        raise SetupError(f"{path} cannot be written: {error.strerror}.") from None
    return token


class _Tokens:
    """The holders of the tokens in a file. It is read again when it changes.

    While it has a bad line, nobody gets in. While it cannot be read, each call tries again.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file_state = self._read_file_state()
        self._holders = _read(path)
        self._is_unreadable = False

    @property
    def holders(self) -> list[Caller]:
        return list(self._holders.values())

    def holder_of(self, offered: str) -> Caller | None:
        if (file_state := self._read_file_state()) != self._file_state or self._is_unreadable:
            self._read_again(file_state)
        if self._is_unreadable:
            message = "The server cannot read its tokens just now. Try again, or tell the operator."
            raise CallError(Code.UNAVAILABLE, message, retry_seconds=1)
        matches = [caller for known, caller in self._holders.items() if hmac.compare_digest(known, offered)]
        return matches[0] if matches else None

    def _read_again(self, file_state: tuple[int, ...] | None) -> None:
        has_changed = file_state != self._file_state
        self._file_state = file_state
        self._holders = {}
        self._is_unreadable = False
        try:
            self._holders = _read(self._path)
        except SetupError as error:
            self._is_unreadable = isinstance(error.__cause__, OSError)
            if has_changed:
                _log.error("tokens unreadable", extra={"reason": str(error)})

    def _read_file_state(self) -> tuple[int, ...] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_ctime_ns


def digest_of(token: str) -> str:
    """A token's hash. A token is 256 random bits, so a quick hash with no salt is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _read(path: Path) -> dict[str, Caller]:
    try:
        lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}. `fleetplan token` writes it.") from error
    holders = {}
    for number, line in enumerate(lines, 1):
        if entry := line.partition("#")[0].strip():
            if not (match := _LINE.fullmatch(entry)):
                raise SetupError(
                    f"{path}:{number}: A line is `sha256:HASH CALLER [TEAM] [role=ROLE]`, as "
                    "`fleetplan token` writes it. A role is viewer, planner or approver."
                )
            holders[match[1]] = Caller(match[2], match[3] or "", Role(match[4] or Role.PLANNER))
    return holders
