"""Buying tokens from serverless offers. o is such an offer here."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fleetplan.solver.arrays import BLOCK
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import categories
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.limits import Binding, Limit, LimitKind
from fleetplan.solver.model.variables.operations import Operations
from fleetplan.v1 import Plan


def pay_for_tokens(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """An offer bills for the traffic that it is sent, and never for a buffer.

    bill = share[o, w, b, t] * demand[w, b, t] * seconds[b] * the price of one unit's tokens   (money)
    sum_o share[o, w, b, t] <= 1
    """
    serverless = fleet.service.serverless
    axes = (inputs.serverless.axis, inputs.workloads.axis, inputs.periods)
    model.spend(categories.SERVERLESS, axes, (serverless.share * serverless.bill).sum(BLOCK))
    model.require("serverless_shares", fleet.service.axes, -serverless.taken.complement())


def limit_token_rates(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """The peaks that an offer is sent in one block fit its rate limit.

    sum_w share[o, w, b, t] * peak[w, b, t] <= max_output_tokens_per_second[o, t]    (tokens/s)
    """
    serverless = fleet.service.serverless
    workload_axis = 1
    model.limit(
        "problem.serverless_offers[{}].max_output_tokens_per_second",
        (inputs.serverless.axis, inputs.loads.blocks, inputs.periods),
        (serverless.share * serverless.peak_tokens_per_second).sum(workload_axis),
        inputs.serverless.limit("max_output_tokens_per_second"),
        title="{subject}'s rate limit",
        remedy="{subject} must take {amount} more token{s} a second",
        bottleneck=partial(_offers_at_their_rate, fleet),
        kind=LimitKind.USAGE,
    )


def _offers_at_their_rate(fleet: Operations, limit: Limit, plan: Plan) -> Iterator[Binding]:
    """The offers that are sent all that they can take in some block of hours."""
    inputs, peaks = fleet.inputs, fleet.service.serverless.peak_tokens_per_second
    sent = np.zeros(limit.used.shape)  # [offer, block, period]
    for row in plan.serverless:
        when = inputs.loads.blocks.labels.index(row.block), inputs.calendar.index(row.period)
        peak = peaks[inputs.workloads.index[row.workload], *when]
        sent[inputs.serverless.index[row.offer], *when] += row.share * peak
    for index, full in enumerate(sent.max(axis=BLOCK) > 0.999 * limit.allowed):
        if periods := np.flatnonzero(full).tolist():
            offer = limit.label(index)
            description = f"{offer} is at its rate limit in {inputs.calendar.span(periods)}."
            yield Binding(limit.field.format(index), offer, periods, description)


RULES = (pay_for_tokens, limit_token_rates)
