"""The share of each workload's traffic that goes to providers who bill by the token."""

import numpy as np

from fleetplan.solver.arrays import BLOCK, OFFER, Bools, Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.models import serves
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.v1 import DemandUnit, Workload


class Serverless:
    """The share of traffic that each offer is sent. Arrays are [offer, workload, block, period].

    Tokens, tonnes and bills are those of a workload's whole traffic.
    """

    def __init__(self, model: ModelBuilder, inputs: Inputs) -> None:
        offers, loads = inputs.serverless, inputs.loads
        self.axes = (offers.axis, inputs.workloads.axis, loads.blocks, inputs.periods)
        possible = _allowed(inputs)[..., None, None] * (loads.demand > 0)
        self.share = model.add_columns("serverless", self.axes, Role.FLOW, possible)
        self.taken = self.share.sum(OFFER)

        output = np.array([_tokens(workload)[0] for workload in inputs.workloads.rows])[:, None, None]
        self.peak_tokens_per_second: Floats = loads.peak * output
        served = loads.demand * loads.share * inputs.hours * 3600
        self.output_tokens: Floats = served * output
        kg = offers.number("carbon_kg_per_million_output_tokens")[:, None, None, None]
        self.tonnes: Floats = self.output_tokens * kg / 1e9
        workload_axis = 1
        self.emitted = (self.share * self.tonnes).sum(workload_axis, BLOCK)  # [offer, period], in tonnes
        self.bill: Floats = served / 3600 * token_bills(inputs)[:, :, None]


def token_bills(inputs: Inputs) -> Floats:
    """The bill for an hour of one unit of demand by [offer, workload, period], or 0 if it is not served."""
    output, fresh, cached = np.array([_tokens(workload) for workload in inputs.workloads.rows]).T[..., None]
    price = sum(
        tokens * inputs.serverless.series(f"price_per_million_{kind}_tokens")[:, None]
        for kind, tokens in (("output", output), ("input", fresh), ("cached", cached))
    )
    return np.asarray(price * 3600 / 1e6 * _allowed(inputs)[..., None])


def _allowed(inputs: Inputs) -> Bools:
    """Whether an offer may serve a workload, by [offer, workload]."""
    cells = [
        [serves(offer, workload) for workload in inputs.workloads.rows] for offer in inputs.serverless.rows
    ]
    return np.array(cells, dtype=bool).reshape(len(inputs.serverless), len(inputs.workloads))


def _tokens(workload: Workload) -> tuple[float, float, float]:
    """The output, fresh input and cached input tokens in one unit of a workload's demand."""
    traffic = workload.inference
    if not workload.HasField("inference"):
        return 0, 0, 0
    in_requests = workload.demand_unit == DemandUnit.DEMAND_UNIT_REQUESTS_PER_SECOND
    requests = 1 if in_requests else 1 / traffic.output_tokens
    cached = requests * traffic.input_tokens * traffic.cached_prompt_fraction
    return requests * traffic.output_tokens, requests * traffic.input_tokens - cached, cached
