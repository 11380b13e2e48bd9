"""Starts a real server, and has the command plan the enterprise example on it over gRPC.

It leaves the workbook and the report in the folder `demo`.
"""

import subprocess
import sys
from pathlib import Path

FLEETPLAN = Path(sys.executable).with_name("fleetplan")
PROBLEM = Path(__file__).with_name("enterprise.yaml")
WORKBOOK, REPORT = "demo/plan.xlsx", "demo/plan.html"

Path(REPORT).parent.mkdir(exist_ok=True)
with subprocess.Popen(
    [FLEETPLAN, "serve", "--listen", "127.0.0.1:0", "--log-level", "warning"],
    stdout=subprocess.PIPE,
    text=True,
) as server:
    try:
        address = server.stdout.readline().removeprefix("Listening on ").strip()
        if not address:
            sys.exit("The server did not start.")
        flags = ["--server", address, "--out", WORKBOOK, "--out", REPORT]
        print(f"$ fleetplan plan examples/{PROBLEM.name}", *flags, end="\n\n", flush=True)
        status = subprocess.call([FLEETPLAN, "plan", PROBLEM, *flags])
    finally:
        server.terminate()
if not status:
    print(f"\nThe report is {REPORT}, and the workbook is {WORKBOOK}.")
sys.exit(status)
