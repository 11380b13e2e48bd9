"""One of the two things that are compared."""

from dataclasses import dataclass, replace

from fleetplan.schema.periods import Calendar
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.sampling import has_spreads
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.pipeline.base_plan import base_plan
from fleetplan.solver.pipeline.prepare import Prepared, prepare
from fleetplan.solver.pipeline.pricing.price import price
from fleetplan.solver.studies.shared.request import given_plan
from fleetplan.solver.studies.shared.single_scenario import (
    PlainCase,
    check_plan,
    in_scenario,
    nearest_scenario,
    with_own_scenarios,
)
from fleetplan.v1 import Catalog, InvalidInputError, Plan, Problem, SolveOptions, Version


@dataclass(frozen=True)
class Side:
    """The earlier or the later problem, with its plan once it has one."""

    name: str  # The request's field.
    prepared: Prepared
    plan: Plan | None
    is_saved: bool  # The plan came with its own problem, so it need not be priced on it.

    @property
    def calendar(self) -> Calendar:
        return Calendar.of(self.prepared.problem.horizon)

    def clear_what_was_drawn(self, problem: Problem) -> None:
        """Remove the tree that its spreads gave from a copy of its problem, since nobody stated that."""
        told = self.plan if self.plan and self.plan.status else self.prepared
        unused = any(row.code == WarningCode.SPREADS_UNUSED for row in told.warnings)
        if has_spreads(problem.uncertainty) and not unused:
            problem.uncertainty.ClearField("scenarios")
            if any(row.field == "problem.uncertainty.review_periods" for row in told.assumptions):
                problem.uncertainty.ClearField("review_periods")

    def likeliest(self) -> PlainCase:
        """The side's plan, or over scenarios, that of the one nearest to the forecast."""
        assert self.plan
        scenario = nearest_scenario(self.prepared.problem, self.plan, self.calendar.periods)
        return in_scenario(self.prepared, self.plan, scenario)

    def planned(self, context: RunContext) -> "Side":
        adopt = None if self.plan and (self.is_saved or self.plan.scenarios) else price
        untidied = self.prepared.with_options(tidy=False)
        return replace(self, plan=base_plan(untidied, self.plan, context, adopt))


def side_of(name: str, version: Version, options: SolveOptions, catalog: Catalog) -> Side:
    """Prepare one side. Raises InvalidInputError, with fields under `name`."""
    plan = given_plan(version)
    is_saved = not version.HasField("problem")
    if is_saved and not version.plan.provenance.HasField("problem"):
        description = "Give its problem too. Only a whole plan, saved in the full view, holds its own."
        raise refusal("MISSING", name, description)
    try:
        problem = version.plan.provenance.problem if is_saved else version.problem
        prepared = prepare(problem, options, catalog, is_derived=is_saved)
    except InvalidInputError as invalid:
        for error in invalid.errors:
            if error.field.startswith("problem"):
                error.field = f"{name}.plan.provenance.{error.field}" if is_saved else f"{name}.{error.field}"
        raise
    if is_saved:  # As it was planned, whatever the catalog says today.
        prepared = replace(prepared, problem=version.plan.provenance.problem)
    if plan and plan.HasField("summary"):
        prepared = with_own_scenarios(prepared, problem, plan)
        check_plan(plan, prepared.problem, f"{name}.plan")
    return Side(name, prepared, plan, is_saved)
