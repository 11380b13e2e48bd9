"""Starts a real server, and has the command make the board pack for the enterprise example over gRPC.

It leaves the paper, the workbook and the plan in the folder `demo`.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

FLEETPLAN = Path(sys.executable).with_name("fleetplan")
PROBLEM = os.path.relpath(Path(__file__).with_name("enterprise.yaml"))
COMMAND = ["pack", PROBLEM, "--to", "demo", "--company", "Example Ltd", "--name", "Base case"]

with subprocess.Popen(
    [FLEETPLAN, "serve", "--listen", "127.0.0.1:0", "--log-level", "warning"],
    stdout=subprocess.PIPE,
    text=True,
) as server:
    try:
        address = server.stdout.readline().removeprefix("Listening on ").strip()
        if not address:
            sys.exit("The server did not start.")
        arguments = [*COMMAND, "--server", address]
        print(f"$ fleetplan {shlex.join(arguments)}", end="\n\n", flush=True)
        sys.exit(subprocess.call([FLEETPLAN, *arguments]))
    finally:
        server.terminate()
