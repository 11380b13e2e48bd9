"""Starts a real server, and has the command plan, question and stress the enterprise example over gRPC.

Each step adds a section to the saved plan of the last. It leaves reports and a workbook in the folder `demo`.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

FLEETPLAN = Path(sys.executable).with_name("fleetplan")
EXAMPLES = Path(os.path.relpath(Path(__file__).parent))
PROBLEM, RISKS, FUTURES = (
    str(EXAMPLES / name) for name in ("enterprise.yaml", "overlays/risks.yaml", "futures.yaml")
)
WORKBOOK, REPORT, FUTURES_REPORT = "demo/plan.xlsx", "demo/plan.html", "demo/futures.html"
WHAT_IFS = (
    *("--sweep", "workloads[*].demand*=0.8,1.2", "--hold-periods", "1"),
    *("--set", "sites[iowa-new].build.delay_months=6", "--name", "Iowa opens late"),
)


def saved(step):
    return f"demo/steps/{step}.json"


STEPS = [
    ["plan", PROBLEM, "--compare", "--out", saved(1)],
    ["stress", PROBLEM, "--plan", saved(1), "--overlay", RISKS, "--futures", "100", "--out", saved(2)],
    ["why", PROBLEM, "--plan", saved(2), "--max-confirmed", "2", "--out", saved(3)],
    ["what-if", PROBLEM, "--plan", saved(3), *WHAT_IFS, "--out", saved(4)],
    ["accounts", PROBLEM, "--plan", saved(4), "--out", WORKBOOK, "--out", REPORT],
    ["frontier", FUTURES, "--out", FUTURES_REPORT],
]

Path(saved(1)).parent.mkdir(parents=True, exist_ok=True)
with subprocess.Popen(
    [FLEETPLAN, "serve", "--listen", "127.0.0.1:0", "--log-level", "warning"],
    stdout=subprocess.PIPE,
    text=True,
) as server:
    try:
        address = server.stdout.readline().removeprefix("Listening on ").strip()
        if not address:
            sys.exit("The server did not start.")
        for step in STEPS:
            arguments = [*step, "--server", address]
            print(f"$ fleetplan {shlex.join(arguments)}", end="\n\n", flush=True)
            if status := subprocess.call([FLEETPLAN, *arguments]):
                sys.exit(status)
            print()
    finally:
        server.terminate()
print(f"The report is {REPORT}, and the workbook is {WORKBOOK}. {FUTURES_REPORT} plans for several futures.")
