"""Times each output of a plan, and of the same plan with ten times the rows.

Run it as `python -m benchmarks.writing [PROBLEM]`. With no file, it plans the large generated problem.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import timed
from benchmarks.problems import generate
from fleetplan import solver
from fleetplan.files import read_problem, table_names, table_rows, write_plan
from fleetplan.v1 import Plan, SolveOptions

OUTPUTS = {"workbook": "plan.xlsx", "report": "plan.html", "CSV": "tables", "JSON": "plan.json"}


def multiplied(plan: Plan, times: int) -> Plan:
    """A plan with its rows again for further copies of each site, offer and workload. Its totals stay."""
    more = Plan()
    more.CopyFrom(plan)
    for field, rows in plan.ListFields():
        if not field.is_repeated or field.name in ("periods", "budgets"):
            continue
        for copy in range(1, times):
            for row in rows:
                added = getattr(more, field.name).add()
                added.CopyFrom(row)
                for name in ("site", "offer", "workload"):
                    if value := getattr(row, name, ""):
                        setattr(added, name, f"{value}-{copy}")
    return more


def main() -> None:
    problem = read_problem(sys.argv[1]) if sys.argv[1:] else generate("large", 1)
    plan = solver.plan(problem, SolveOptions(relative_gap=0.02))
    print("Seconds, with processor seconds in brackets. The first row includes loading the libraries.\n")
    print("| Rows |", " | ".join(OUTPUTS), "| All four |\n|" + " --- |" * (len(OUTPUTS) + 2))
    with tempfile.TemporaryDirectory() as folder:
        for each in (plan, multiplied(plan, 10)):
            times = [timed(write_plan, each, Path(folder, name))[1:] for name in OUTPUTS.values()]
            times.append((sum(clock for clock, _ in times), sum(cpu for _, cpu in times)))
            rows = sum(len(table_rows(each, name)) for name in table_names(each))
            print(f"| {rows:,} |", " | ".join(f"{clock:.1f} ({cpu:.1f})" for clock, cpu in times), "|")


if __name__ == "__main__":
    main()
