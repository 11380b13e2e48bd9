"""Starts a real server, and has the command plan the enterprise example on it over gRPC."""

import subprocess
import sys
from pathlib import Path

FLEETPLAN = Path(sys.executable).with_name("fleetplan")
PROBLEM = Path(__file__).with_name("enterprise.yaml")

with subprocess.Popen(
    [FLEETPLAN, "serve", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE, text=True
) as server:
    try:
        address = server.stdout.readline().removeprefix("Listening on ").strip()
        if not address:
            sys.exit("The server did not start.")
        print(f"$ fleetplan plan examples/{PROBLEM.name} --server {address}\n", flush=True)
        status = subprocess.call([FLEETPLAN, "plan", PROBLEM, "--server", address])
    finally:
        server.terminate()
sys.exit(status)
