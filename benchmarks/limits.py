"""Times each command against its time limit: `python -m benchmarks.limits [FILE] [SECONDS]`."""

import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import DEMO, peak_megabytes

_MANY_SCENARIOS = ("--overlay", str(Path(__file__).with_name("many-scenarios.yaml")))
_COMMANDS = {
    "`plan --gap 0`": ("plan", "--gap", "0"),
    "`plan`, with 25 scenarios": ("plan", *_MANY_SCENARIOS),
    "`plan --compare`": ("plan", "--compare"),
    "`why`": ("why",),
    "`what-if`": ("what-if", "--sweep", "workloads[*].demand*=0.7,0.8,0.9,1.1,1.2,1.3"),
    "`alternatives`": ("alternatives",),
    "`accounts`": ("accounts", "--gap", "0"),
    "`stress`": ("stress", "--growth-spread", "0.2", "--futures", "10000"),
}


def main(file: Path, limit: float) -> None:
    print(f"Each must end within {1.2 * limit + 2:.1f} s.\n")
    print("| Command | Seconds | Peak MB | Exit status |\n| --- | ---: | ---: | ---: |")
    for name, (command, *flags) in _COMMANDS.items():
        program = Path(sys.executable).with_name("fleetplan")
        began = time.perf_counter()
        process = subprocess.Popen(
            [program, command, file, *flags, "--time-limit", str(limit)], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - began
        print(f"| {name} | {seconds:.1f} | {peak_megabytes(usage):.0f} | {process.returncode} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else DEMO, float(sys.argv[2]) if sys.argv[2:] else 5)
