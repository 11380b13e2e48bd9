"""SampleFutures: the scenarios that a problem's spreads give."""

from copy import deepcopy

import numpy as np

from fleetplan.schema.fields import keep_rows
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.catalog import laid_over
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.solver.inputs.sampling import has_spreads
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.studies.stress.outcome import demand_in_gpus
from fleetplan.v1 import Problem, SampleFuturesRequest, SampleFuturesResponse, Scenario


def sample_futures(request: SampleFuturesRequest, context: RunContext) -> SampleFuturesResponse:
    response = SampleFuturesResponse(problem=request.problem)
    uncertainty = response.problem.uncertainty
    if not has_spreads(uncertainty):
        description = (
            "There is nothing to draw scenarios from. Add a spread, such as "
            "`uncertainty: {demand_spreads: [{growth_spread: 0.2}]}`."
        )
        raise refusal("MISSING", "problem.uncertainty", description)
    del uncertainty.scenarios[:]
    filled = prepare(response.problem, None, laid_over(context.catalog, request.catalog)).problem
    uncertainty.scenarios.extend(_with_whole_workloads(filled, row) for row in filled.uncertainty.scenarios)
    uncertainty.review_periods[:] = filled.uncertainty.review_periods
    forecast = demand_in_gpus(Inputs(filled)).tolist()
    for scenario in filled.uncertainty.scenarios:
        gpus = demand_in_gpus(Inputs(apply_scenario(filled, Scenario(workloads=scenario.workloads)))).tolist()
        response.demands.add(scenario=scenario.id, gpus=gpus, forecast_gpus=forecast)
    return response


def _with_whole_workloads(filled: Problem, drawn: Scenario) -> Scenario:
    """The scenario with the parts of each workload that changes joined again, as its problem states them."""
    whole = deepcopy(drawn)
    first_parts = {row.id: row.continues for row in filled.workloads if row.continues}
    rows = {row.id: row for row in whole.workloads}
    for part in (row for row in drawn.workloads if row.id in first_parts):
        row = rows[first_parts[part.id]]
        if row.peak_demand or part.peak_demand:
            row.peak_demand[:] = np.add(row.peak_demand or row.demand, part.peak_demand or part.demand)
        row.demand[:] = np.add(row.demand, part.demand)
    keep_rows(whole.workloads, [row.id not in first_parts for row in whole.workloads])
    return whole
