"""`fleetplan ui`."""

from pathlib import Path
from typing import Annotated

import typer

from fleetplan.cli import flags
from fleetplan.cli.command import Command, command
from fleetplan.cli.flags import option, switch


@command("ui")
class UiCommand(Command):
    """Open the workspace in your browser, for you alone on this machine."""

    port: Annotated[int, option("N", "Where the page is. 0 takes any free port.", min=0, max=65535)] = 8750
    data_dir: Annotated[
        Path | None,
        option("DIR", "Keep the projects here.  [default: your folder of settings for fleetplan]"),
    ] = None
    catalog: flags.CatalogFile = None
    no_browser: Annotated[bool, switch("--no-browser", "Only print the address.")] = False

    def run(self) -> None:
        import asyncio
        import threading
        import webbrowser

        from fleetplan import server
        from fleetplan.cli.administration import reporting_setup_errors
        from fleetplan.cli.reading import read_inputs
        from fleetplan.server.logs import log_to_stderr
        from fleetplan.server.personal import personal_server

        folder = self.data_dir or Path(typer.get_app_dir("fleetplan"))
        inputs = read_inputs(self)
        log_to_stderr("error")

        def greet(addresses: server.Addresses) -> None:
            print(f"Your workspace is at {personal.first_address(addresses)}")
            print(f"That address signs you in, so keep it to yourself. The projects are in {folder}.")
            print(f"For commands, add: --server {addresses.grpc} --token-file {personal.token_file}")
            print("Ctrl-C stops it.", flush=True)
            if not self.no_browser:  # A browser that runs in the terminal would hold up the server.
                opening = personal.opening_page(addresses).as_uri()
                threading.Thread(target=webbrowser.open, args=[opening], daemon=True).start()

        with reporting_setup_errors(), inputs.reporting_errors(), personal_server(folder) as personal:
            asyncio.run(server.serve(personal.settings(self.port, inputs.catalog), greet))
