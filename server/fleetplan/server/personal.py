"""A server for one person on their own machine, which keeps the machine's other users out."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fleetplan.server.access import add_token, new_token
from fleetplan.server.calls import Role
from fleetplan.server.serve import Addresses
from fleetplan.server.settings import Settings
from fleetplan.server.storage.file import explained
from fleetplan.v1 import Catalog

_USER = "me"  # The projects stay this user's, whatever becomes of the account's name.


class PersonalServer:
    """Its two tokens: one that lasts, for programs, and one for the browser that lasts only this run."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder, self._scratch = folder, scratch
        self.token_file = folder / "token"
        with explained(f"{folder} cannot hold the projects"):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            self.token_file.touch(0o600)
            if not (lasting := self.token_file.read_text().strip()):
                self.token_file.write_text(lasting := new_token())
        self._tokens = scratch / "tokens"
        add_token(self._tokens, _USER, role=Role.APPROVER, token=lasting)
        self._key = add_token(self._tokens, _USER, role=Role.APPROVER)

    def settings(self, port: int, catalog: Catalog) -> Settings:
        return Settings(
            listen="127.0.0.1:0",
            http_listen=f"127.0.0.1:{port}",
            data_dir=self._folder,
            catalog=catalog,
            tokens=self._tokens,
            key_in_address=True,
        )

    def first_address(self, addresses: Addresses) -> str:
        return f"http://{addresses.http}/sign-in?token={self._key}"

    def opening_page(self, addresses: Addresses) -> Path:
        """A private file that leads to the first address, since others can read a browser's arguments."""
        page = self._scratch / "open.html"
        page.write_text(
            f'<!DOCTYPE html><meta http-equiv="refresh" content="0; url={self.first_address(addresses)}">'
        )
        return page


@contextmanager
def personal_server(folder: Path) -> Iterator[PersonalServer]:
    """Raises SetupError if the folder cannot be used."""
    with tempfile.TemporaryDirectory(prefix="fleetplan-") as scratch:
        yield PersonalServer(folder, Path(scratch))
