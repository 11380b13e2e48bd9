"""How the sync and async clients reach a server, and say who they are."""

import ipaddress
import os
import re
import ssl
from dataclasses import dataclass
from pathlib import Path

import grpc

DEFAULT_ADDRESS = "127.0.0.1:50051"
KEEPALIVE_SECONDS = 20
_LONGEST_KEEPALIVE = 86_400
_OPTIONS = (
    ("grpc.max_receive_message_length", -1),  # A large plan passes gRPC's default of 4 MiB.
    ("grpc.max_reconnect_backoff_ms", 2000),  # By default it would notice a restart up to two minutes late.
    ("grpc.http2.max_pings_without_data", 0),  # By default it would stop pinging during a long solve.
)


@dataclass(frozen=True, kw_only=True)
class Tls:
    """The PEM files for TLS. With no `ca`, public authorities are trusted. Mutual TLS needs the other two."""

    ca: str | os.PathLike[str] | None = None
    cert: str | os.PathLike[str] | None = None
    key: str | os.PathLike[str] | None = None


def options_for(address: str, keepalive_seconds: float) -> tuple[tuple[str, int], ...]:
    """A channel's settings. Raises ValueError if it would ping more often than a server allows."""
    if not 1 <= keepalive_seconds <= _LONGEST_KEEPALIVE:
        raise ValueError(f"keepalive_seconds must be from 1 to {_LONGEST_KEEPALIVE:,}.")
    waits = ("grpc.keepalive_time_ms", "grpc.keepalive_timeout_ms", "grpc.http2.ping_timeout_ms")
    # gRPC would follow `https_proxy` even to loopback, and take tokens and prices off the machine.
    proxy = ("grpc.enable_http_proxy", int(not _is_loopback(address)))
    return (*_OPTIONS, *((name, round(1000 * keepalive_seconds)) for name in waits), proxy)


def credentials_of(tls: Tls) -> grpc.ChannelCredentials:
    """A channel's credentials. Raises ValueError for a bad file, which gRPC would take for an outage."""
    if bool(tls.cert) != bool(tls.key):
        raise ValueError("A client certificate needs its key, and a key its certificate.")
    trial = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    wanted = f"{tls.ca} must hold PEM certificates"
    try:
        if tls.ca:
            trial.load_verify_locations(tls.ca)
        if tls.cert:
            wanted = f"{tls.cert} and {tls.key} must be a PEM certificate and its unencrypted key"
            trial.load_cert_chain(tls.cert, tls.key, password="")
    except OSError as error:
        raise ValueError(f"{wanted}: {error.strerror}.") from None
    ca, key, cert = (Path(file).read_bytes() if file else None for file in (tls.ca, tls.key, tls.cert))
    return grpc.ssl_channel_credentials(ca, key, cert)


def metadata_of(address: str, token: str | None, *, may_leave: bool) -> tuple[tuple[str, str], ...]:
    """The header with the token. Raises ValueError if that is malformed, or may not leave this machine."""
    if token is None:
        return ()
    if not re.fullmatch(r"[!-~]{1,1000}", token.strip()):
        raise ValueError("The token must be one word, as `fleetplan token` prints it.")
    if not (may_leave or _is_loopback(address)):
        raise ValueError(f"The token would go to {address} unencrypted. Use TLS, or allow a plaintext token.")
    return (("authorization", f"Bearer {token.strip()}"),)


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
