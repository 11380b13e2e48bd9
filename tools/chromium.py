"""Runs headless Chromium on a file or under Playwright, cut off from the network."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
_NO_HOSTS = "--host-resolver-rules=MAP * ~NOTFOUND"


def _program() -> str:
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        raise FileNotFoundError("Chromium is not on the path. Install it.")
    return program


@contextmanager
def browser() -> Iterator[Browser]:
    """Chromium, to be driven by Playwright. It can reach only 127.0.0.1."""
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=_program(), args=[*_FLAGS, f"{_NO_HOSTS}, EXCLUDE 127.0.0.1"]
        ) as launched,
    ):
        yield launched


def chromium(page: Path, *flags: str) -> subprocess.CompletedProcess[str]:
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []  # It will not start as root otherwise.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [
            _program(),
            *_FLAGS,
            _NO_HOSTS,
            *as_root,
            f"--user-data-dir={profile}",
            *flags,
            page.resolve().as_uri(),
        ]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=180)
