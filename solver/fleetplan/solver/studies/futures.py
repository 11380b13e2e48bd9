"""SampleFutures: the scenarios that a problem's spreads give."""

from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.catalog import laid_over
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.solver.inputs.sampling import has_spreads
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.studies.stress.outcome import demand_in_gpus
from fleetplan.v1 import SampleFuturesRequest, SampleFuturesResponse, Scenario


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
    uncertainty.scenarios.extend(filled.uncertainty.scenarios)
    forecast = demand_in_gpus(Inputs(filled)).tolist()
    for scenario in uncertainty.scenarios:
        gpus = demand_in_gpus(Inputs(apply_scenario(filled, Scenario(workloads=scenario.workloads)))).tolist()
        response.demands.add(scenario=scenario.id, gpus=gpus, forecast_gpus=forecast)
    return response
