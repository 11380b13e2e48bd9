"""Runs the parts of the soak and fails if any does. docs/internals/measurements.md describes them."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from soak import faults, kills, load, malformed, overhead, pages

# Each part's full and quick size: kills, seconds, rounds of faults, requests, solves, and versions.
PARTS = {
    "kills": (kills.run, 50, 6),
    "load": (load.run, 300, 30),
    "faults": (faults.run, 3, 1),
    "malformed": (malformed.run, 10_000, 1000),
    "overhead": (overhead.run, 200, 30),
    "pages": (pages.run, 200, 20),
}
MOST_FAILURES_SHOWN = 20


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m soak", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="about a tenth of the size")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}. Choose from {', '.join(PARTS)}.")
    failed = False
    for name in arguments.parts or PARTS:
        run, full, quick = PARTS[name]
        folder = Path(tempfile.mkdtemp(prefix=f"fleetplan-soak-{name}-"))
        figures, failures = run(folder, quick if arguments.quick else full, arguments.seed)
        print(f"{'FAIL' if failures else 'PASS'} {name}: {figures}", flush=True)
        for failure in failures[:MOST_FAILURES_SHOWN]:
            print(f"  {failure}")
        if failures:
            print(f"  Failures: {len(failures)}. The server's log and data are in {folder}", flush=True)
            failed = True
        else:
            shutil.rmtree(folder)
    sys.exit(failed)


if __name__ == "__main__":
    main()
