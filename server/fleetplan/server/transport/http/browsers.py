"""Keeps web pages out. A browser on the user's machine can reach a local server, whoever wrote the page."""

import ipaddress
from collections.abc import Collection, Mapping


def is_from_a_page(headers: Mapping[str, str]) -> bool:
    """This server has no pages, so any origin is another one. An address typed by hand is from `none`."""
    return "origin" in headers or headers.get("sec-fetch-site", "none") != "none"


def is_known_host(header: str, names: Collection[str]) -> bool:
    """A page can point its own domain at this machine to pass as the same origin, but the name shows."""
    host = header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host.lower() in {"localhost", *map(str.lower, names)}
    return True
