"""Times the questions on one problem, given its plan: `python -m benchmarks.questions [FILE]`."""

import sys
from pathlib import Path

from benchmarks import DEMO, timed
from fleetplan import solver
from fleetplan.files import read_problem
from fleetplan.solver.context import RunContext
from fleetplan.solver.studies import explain_plan, find_alternatives, run_what_ifs
from fleetplan.v1 import ExplainPlanRequest, FindAlternativesRequest, Overlay, RunWhatIfsRequest, WhatIf

_SETTINGS = (
    "sites[*].electricity_price_per_kwh*=1.2",
    "systems[*].unit_price*=0.9",
    "systems[*].unit_price*=1.1",
    "systems[*].delivery_delay_months+=3",
    "workloads[*].demand*=0.8",
    "workloads[*].demand*=1.2",
)


def _show(name, ask, *arguments, gap_of=None):
    """Print one question's row, and give its answer."""
    answer, wall, cpu = timed(ask, *arguments)
    gap = f"{gap_of(answer).summary.relative_gap:.2%}" if gap_of else ""
    print(f"| {name} | {wall:.1f} | {cpu:.1f} | {gap} |", flush=True)
    return answer


def main(file: Path) -> None:
    problem, context = read_problem(file), RunContext()
    print("| Question | Seconds | CPU seconds | Gap |\n| --- | ---: | ---: | ---: |")
    plan = _show("The plan", solver.plan, problem, gap_of=lambda plan: plan)
    for setting in _SETTINGS:
        what_if = WhatIf(overlay=Overlay(set=[setting]))
        request = RunWhatIfsRequest(problem=problem, plan=plan, what_ifs=[what_if])
        _show(f"`{setting}`", run_what_ifs, request, context, gap_of=lambda answer: answer.variants[0])
    _show("Why", explain_plan, ExplainPlanRequest(problem=problem, plan=plan), context)
    _show("Alternatives", find_alternatives, FindAlternativesRequest(problem=problem, plan=plan), context)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else DEMO)
