"""What `evaluate` and `accounts` do."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fleetplan.cli import studies
from fleetplan.cli.commands import present, read_sources, solve_options
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags.studies import StudyFlags
from fleetplan.cli.overlaying import lay_over_sources
from fleetplan.cli.planners import planner_at
from fleetplan.cli.sources import Sources
from fleetplan.files.decisions import DecisionsFile
from fleetplan.v1 import EvaluatePlanRequest, Plan, ReportAccountsRequest, ReportAccountsResponse


def sources_of(file: Path, overlays: Sequence[Path], settings: Sequence[str], flags: StudyFlags) -> Sources:
    sources = read_sources(file, flags.catalog, flags.server)
    if overlays or settings:
        with sources.explained(), planner_at(flags.server) as planner:
            lay_over_sources(sources, planner, overlays, settings)
    return sources


def given_plan(sources: Sources, file: Path) -> Plan:
    """The file joins the sources, so that its errors are told by line or cell."""
    document = DecisionsFile(file, sources.problem)
    sources.add(document)
    for line in sources.describe(document.warnings, "warning"):
        print(line, file=sys.stderr)
    with sources.explained():
        return document.message


def evaluate(
    sources: Sources,
    plan: Path | None,
    flags: StudyFlags,
    *,
    complete: bool,
    compare: bool,
    best_effort: bool,
) -> Exit:
    if plan is None and (complete or not compare):
        raise CommandError("Give a PLAN to price. Only --compare can do without.")
    request = EvaluatePlanRequest(
        plan=given_plan(sources, plan) if plan else None,
        options=solve_options(flags.gap, flags.time_limit, flags.backend, best_effort),
        complete=complete,
        compare=compare,
    )
    return studies.answer(request, flags, sources)


def accounts(sources: Sources, plan: Path | None, flags: StudyFlags, *, best_effort: bool) -> Exit:
    request = ReportAccountsRequest(
        plan=given_plan(sources, plan) if plan else None,
        options=solve_options(flags.gap, flags.time_limit, flags.backend, best_effort),
    )
    return studies.answer(request, flags, sources)


def present_accounts(response: ReportAccountsResponse, **how: Any) -> Exit:
    return present(response.plan, answer=response, **how)
