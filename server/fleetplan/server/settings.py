"""What an operator can set, and the checks that come before anything listens."""

import ipaddress
import ssl
from dataclasses import dataclass
from pathlib import Path

from fleetplan.runtime.executors.cluster import NEEDS_DASK, has_dask
from fleetplan.schema.words import quoted, suggest
from fleetplan.solver.search.backends import PYOMO_SOLVERS
from fleetplan.v1 import Catalog


class SetupError(Exception):
    """An address, file or folder that the operator gave cannot be used."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A server's settings. Each is the flag of `fleetplan serve` that has its name."""

    listen: str = "127.0.0.1:50051"  # Port 0 takes any free port.
    http_listen: str | None = None
    http_hosts: tuple[str, ...] = ()  # Names that an open server answers to, beside IP addresses.
    data_dir: Path | None = None
    catalog: Catalog | None = None  # An overlay on the built-in one.
    workers: int = 2
    max_queued: int = 200
    max_open_calls: int = 500  # This is for each caller.
    peer_timeout_seconds: float = 30
    keep_jobs_days: int | None = None
    max_solve_seconds: float = 3600
    max_solve_memory_mb: int = 4096
    max_solve_processes: int | None = None  # By default, the cores that the memory cap has room for.
    scheduler: str | None = None
    drain_seconds: float = 5
    pyomo_solvers: tuple[str, ...] = ("highs",)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    client_ca: Path | None = None
    tokens: Path | None = None
    insecure: bool = False  # Allow an address beyond loopback without TLS and authentication.
    key_in_address: bool = False  # Let an address carry a token to sign in with. Only `fleetplan ui` sets it.

    def check(self) -> None:
        """Checks that a server can safely start with these settings. Raises SetupError."""
        for name in self.pyomo_solvers:
            if name not in PYOMO_SOLVERS:
                raise SetupError(f"{quoted(name)} is not a Pyomo solver. {suggest(name, PYOMO_SOLVERS)}")
        if self.scheduler and not has_dask():
            raise SetupError(NEEDS_DASK)
        self.tls_context()
        guarded = self.tls_cert and (self.tokens or self.client_ca)
        for address in (self.listen, *filter(None, [self.http_listen])):
            host, _ = host_and_port(address)
            if not (is_loopback(host) or guarded or self.insecure):
                raise SetupError(
                    f"{host} is beyond loopback, so calls must be encrypted (--tls-cert and --tls-key) and "
                    "authenticated (--tokens or --client-ca). Pass --insecure to listen there anyway."
                )

    def tls_context(self) -> ssl.SSLContext | None:
        """The TLS context, or None for plain text. With a `client_ca`, it demands a client certificate."""
        if not (self.tls_cert or self.tls_key or self.client_ca):
            return None
        if not (self.tls_cert and self.tls_key):
            raise SetupError("TLS needs both --tls-cert and --tls-key.")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        wanted = f"{self.tls_cert} and {self.tls_key} must be a PEM certificate and its unencrypted key"
        try:
            context.load_cert_chain(self.tls_cert, self.tls_key, password="")
            if self.client_ca:
                wanted = f"{self.client_ca} must hold PEM certificates"
                context.load_verify_locations(self.client_ca)
                context.verify_mode = ssl.CERT_REQUIRED
        except OSError as error:
            raise SetupError(f"{wanted}: {error.strerror}.") from None
        return context


def host_and_port(address: str) -> tuple[str, int]:
    """The two parts of an address. An IPv6 host keeps its brackets."""
    host, _, port = address.rpartition(":")
    if not (host and port.isascii() and port.isdecimal() and int(port) < 2**16):
        raise SetupError(f"{address!r} is not an address. Write HOST:PORT, as in 127.0.0.1:50051.")
    return host, int(port)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
