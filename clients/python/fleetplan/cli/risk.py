"""What `futures`, `stress` and `frontier` do."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from fleetplan.cli import studies
from fleetplan.cli.commands import present
from fleetplan.cli.destinations import write_problem_out
from fleetplan.cli.exits import Exit
from fleetplan.cli.flags.studies import StudyFlags
from fleetplan.cli.pricing import given_plan
from fleetplan.cli.sources import Sources
from fleetplan.files import to_json
from fleetplan.report import text_of
from fleetplan.v1 import (
    SampleFuturesResponse,
    StressTestPlanRequest,
    StressTestPlanResponse,
    TraceFrontierRequest,
    TraceFrontierResponse,
)

_FLAGS = {
    "demand_spreads[0].growth_spread": "--growth-spread",
    "demand_spreads": "--growth-spread",
    "risk_weights": "--risk-weight",
}


def add_to_plan(
    request: StressTestPlanRequest | TraceFrontierRequest,
    sources: Sources,
    plan: Path | None,
    flags: StudyFlags,
) -> Exit:
    if plan:
        request.plan.CopyFrom(given_plan(sources, plan))
    weights = {
        f"risk_weights[{n}]": "--risk-weight" for n in range(len(getattr(request, "risk_weights", ())))
    }
    return studies.answer(request, flags, sources, names=_FLAGS | weights)


def present_futures(
    response: SampleFuturesResponse,
    *,
    as_json: bool,
    details: bool,
    out: Sequence[str],
    inputs: Collection[Path],
) -> Exit:
    print(to_json(response) if as_json else text_of(response))
    write_problem_out(response.problem, out, inputs)
    return Exit.OK


def present_stress(response: StressTestPlanResponse, **how: Any) -> Exit:
    status = present(response.plan, answer=response, **how)
    return _unless_cut_short(status, found=response.plan.HasField("stress_test"))


def present_frontier(response: TraceFrontierResponse, **how: Any) -> Exit:
    status = present(response.plan, answer=response, **how)
    return _unless_cut_short(status, found=len(response.plan.frontier.points) > 1)


def _unless_cut_short(status: Exit, *, found: bool) -> Exit:
    return Exit.NO_PLAN if status not in (Exit.INFEASIBLE, Exit.FAILED) and not found else status
