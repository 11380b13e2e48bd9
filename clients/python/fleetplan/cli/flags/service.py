"""Commands that run a server."""

from typing import Annotated

import typer

from fleetplan.cli.flags import CatalogFile

app = typer.Typer()


@app.command()
def serve(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Port 0 takes any free port.")
    ] = "127.0.0.1:50051",
    workers: Annotated[int, typer.Option(min=1, max=256, metavar="N", help="Solves to run at once.")] = 2,
    catalog: CatalogFile = None,
    insecure: Annotated[
        bool, typer.Option("--insecure", help="Allow an address beyond loopback, in plain text.")
    ] = False,
) -> None:
    """Run the gRPC server."""
    from fleetplan.cli import serving

    serving.serve(listen, workers, catalog, insecure)
