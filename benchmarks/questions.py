"""Times the questions on one problem, given its plan: `python -m benchmarks.questions [FILE]`."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from fleetplan import solver
from fleetplan.files import read_problem
from fleetplan.solver.context import RunContext
from fleetplan.solver.studies import explain_plan, find_alternatives, run_what_ifs
from fleetplan.v1 import ExplainPlanRequest, FindAlternativesRequest, Overlay, RunWhatIfsRequest, WhatIf

Answer = TypeVar("Answer")

_DEMO = Path(__file__).parent.parent / "examples" / "enterprise.yaml"
_SETTINGS = (
    "sites[*].electricity_price_per_kwh*=1.2",
    "systems[*].unit_price*=0.9",
    "systems[*].unit_price*=1.1",
    "systems[*].delivery_delay_months+=3",
    "workloads[*].demand*=0.8",
    "workloads[*].demand*=1.2",
)


def _timed(name: str, ask: Callable[[], Answer], gap: Callable[[Answer], float] | None = None) -> Answer:
    wall, cpu = time.perf_counter(), time.process_time()
    answer = ask()
    seconds = f"{time.perf_counter() - wall:.1f} | {time.process_time() - cpu:.1f}"
    print(f"| {name} | {seconds} | {f'{gap(answer):.2%}' if gap else ''} |", flush=True)
    return answer


def main(file: Path) -> None:
    problem, context = read_problem(file), RunContext()
    print("| Question | Seconds | CPU seconds | Gap |\n| --- | ---: | ---: | ---: |")
    plan = _timed("The plan", partial(solver.plan, problem), lambda made: made.summary.relative_gap)
    for setting in _SETTINGS:
        request = RunWhatIfsRequest(
            problem=problem, plan=plan, what_ifs=[WhatIf(overlay=Overlay(set=[setting]))]
        )
        ask = partial(run_what_ifs, request, context)
        _timed(f"`{setting}`", ask, lambda found: found.variants[0].summary.relative_gap)
    _timed("Why", partial(explain_plan, ExplainPlanRequest(problem=problem, plan=plan), context))
    _timed(
        "Alternatives",
        partial(find_alternatives, FindAlternativesRequest(problem=problem, plan=plan), context),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else _DEMO)
