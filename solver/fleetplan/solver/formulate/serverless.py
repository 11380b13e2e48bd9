"""The share of each workload's traffic that goes to providers who bill by the token."""

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.formulate.model import Model
from fleetplan.solver.matrix import Role
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.solver.resolve.models import serves
from fleetplan.v1 import DemandUnit, Workload


class Serverless:
    """Arrays are [offer, workload, block, period]. Amounts are those of a workload's whole traffic."""

    def __init__(self, model: Model, inputs: Inputs) -> None:
        offers, loads, workloads = inputs.serverless, inputs.loads, inputs.workloads.rows
        self.axes = (offers.axis, inputs.workloads.axis, loads.blocks, inputs.periods)
        allowed = np.array([[serves(offer, workload) for workload in workloads] for offer in offers.rows])
        possible = allowed.reshape(len(offers), len(workloads), 1, 1) * (loads.demand > 0)
        self.share = model.add_columns("serverless", self.axes, Role.FLOW, possible)
        self.taken = self.share.sum(0)

        output, fresh, cached = np.array([_tokens(workload) for workload in workloads]).T[..., None, None]
        self.peak_tokens_per_second: Floats = loads.peak * output
        served = loads.demand * loads.share * inputs.hours * 3600
        self.output_tokens: Floats = served * output
        kg = offers.number("carbon_kg_per_million_output_tokens")[:, None, None, None]
        self.tonnes: Floats = self.output_tokens * kg / 1e9
        self.emitted = (self.share * self.tonnes).sum(1, 2)  # [offer, period], in tonnes
        price = sum(
            tokens * offers.series(f"price_per_million_{kind}_tokens")[:, None, None]
            for kind, tokens in (("output", output), ("input", fresh), ("cached", cached))
        )
        self.bill: Floats = served * price / 1e6


def _tokens(workload: Workload) -> tuple[float, float, float]:
    """The output, fresh input and cached input in one unit of its demand."""
    traffic = workload.inference
    if not workload.HasField("inference"):
        return 0, 0, 0
    in_requests = workload.demand_unit == DemandUnit.DEMAND_UNIT_REQUESTS_PER_SECOND
    requests = 1 if in_requests else 1 / traffic.output_tokens
    cached = requests * traffic.input_tokens * traffic.cached_prompt_fraction
    return requests * traffic.output_tokens, requests * traffic.input_tokens - cached, cached
