"""What a stress test is asked for."""

from collections.abc import Iterable
from copy import deepcopy

from fleetplan.solver.inputs.resolve.catalog import laid_over
from fleetplan.solver.inputs.sampling import fresh_scenarios, has_spreads
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.studies.shared.request import with_defaults
from fleetplan.v1 import Catalog, InvalidInputError, Problem, Scenario, StressTestPlanRequest

_OWN_SPREADS = "problem.uncertainty.demand_spreads"
_MOST_NUMBERS = 20_000_000


class StressRequest:
    """A valid request, and the scenarios to test against. Making one solves nothing."""

    def __init__(self, request: StressTestPlanRequest, catalog: Catalog) -> None:
        catalog = laid_over(catalog, request.catalog)
        self.settings = with_defaults(request)
        self.prepared = prepare(request.problem, request.options, catalog)
        tested = _with_spreads(request, catalog) if request.demand_spreads else self.prepared.problem
        uncertainty, periods = tested.uncertainty, tested.horizon.periods
        self.commit_periods = min(uncertainty.commit_periods, periods)
        self.drawn = has_spreads(uncertainty)
        if not self.drawn and not uncertainty.scenarios:
            description = (
                "A stress test needs to know how wrong the forecast may be. Add a spread, such as "
                "`uncertainty: {demand_spreads: [{growth_spread: 0.2}]}`, or use --growth-spread."
            )
            raise refusal("MISSING", "problem.uncertainty", description)
        most = _MOST_NUMBERS // (len(tested.workloads) * periods)
        if self.drawn and self.settings.futures > most:
            description = f"That is too many for a problem of this size. Give {most:,} or fewer."
            raise refusal("TOO_LARGE", "futures", description)
        self.count = self.settings.futures if self.drawn else len(uncertainty.scenarios)
        self._tested = tested

    def scenarios(self) -> Iterable[Scenario]:
        """The `count` scenarios to test against."""
        return (
            fresh_scenarios(self._tested, self.prepared.estimates, self.count)
            if self.drawn
            else self._tested.uncertainty.scenarios
        )


def _with_spreads(request: StressTestPlanRequest, catalog: Catalog) -> Problem:
    problem = deepcopy(request.problem)
    del problem.uncertainty.scenarios[:]
    del problem.uncertainty.demand_spreads[:]
    problem.uncertainty.demand_spreads.extend(request.demand_spreads)
    problem.uncertainty.scenario_count = 1
    try:
        return prepare(problem, None, catalog, is_derived=True).problem
    except InvalidInputError as invalid:
        for error in invalid.errors:
            error.field = error.field.replace(_OWN_SPREADS, "demand_spreads")
        raise
