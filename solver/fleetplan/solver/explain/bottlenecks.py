"""The limits that a plan runs into: where one more unit, or one more rental, would not fit."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fleetplan.solver.evaluate.decisions import columns_of
from fleetplan.solver.formulate import Formulation
from fleetplan.v1 import Bottleneck, Plan
from fleetplan.v1.words import listing, money

_Found = Iterator[tuple[str, str, list[int], str]]  # Field, subject, periods, description.


def bottlenecks(formulation: Formulation, plan: Plan) -> list[Bottleneck]:
    found = [
        row for find in (_budgets, _halls, _vendors, _offers, _token_rates) for row in find(formulation, plan)
    ]
    labels = formulation.inputs.periods.labels
    return [
        Bottleneck(
            field=field, subject=subject, periods=[labels[period] for period in periods], description=words
        )
        for field, subject, periods, words in sorted(found, key=lambda row: row[2][0])
    ]


def _budgets(formulation: Formulation, plan: Plan) -> _Found:
    """A budget binds if it could not pay for one more lot of something that the plan buys or rents in it."""
    inputs = formulation.inputs
    (limit,) = (limit for limit in formulation.model.limits if ".budgets[" in limit.field)
    lot_prices = [
        order.unit_price * inputs.systems.rows[inputs.systems.index[order.system]].order_multiple
        for order in plan.orders
    ]
    bought = formulation.fleet.purchases
    on_sale = (bought.price * bought.multiple)[inputs.for_sale & inputs.serves]
    one_more = max(lot_prices) if lot_prices else on_sale.min() if on_sale.size and len(inputs.sites) else 0
    for index, (budget, usage) in enumerate(zip(inputs.problem.finance.budgets, plan.budgets, strict=True)):
        if (
            usage.free < one_more * (1 + inputs.problem.policy.contingency * budget.includes_reserve)
            or usage.free < 0.01 * usage.amount
        ):
            amounts = (money(amount, inputs.problem.currency_code) for amount in (usage.free, usage.amount))
            name = limit.block.axes[0].labels[index]
            window = list(inputs.calendar.window(budget.first_period, budget.last_period))
            yield (
                limit.field.format(index),
                "",
                window,
                "{} has {} left of {}.".format(name[0].upper() + name[1:], *amounts),
            )


def _halls(formulation: Formulation, plan: Plan) -> _Found:
    inputs = formulation.inputs
    nouns = {kw.field: kw.noun for kw in formulation.fleet.halls.kw_limits} | {
        "rack_positions": "rack positions"
    }
    full = defaultdict(list)
    for row in plan.site_usage:
        if row.binding_limits:
            full[row.site, tuple(row.binding_limits), row.next_system].append(
                inputs.calendar.index(row.period)
            )
    for (site, fields, system), periods in full.items():
        lacks = listing([nouns[field] for field in fields])
        words = f"{site} lacks the {lacks} for one more {system} in {inputs.calendar.span(periods)}."
        yield f"problem.sites[{inputs.sites.index[site]}].{fields[0]}", site, periods, words


def _vendors(formulation: Formulation, plan: Plan) -> _Found:
    inputs = formulation.inputs
    delivered = np.zeros((len(inputs.systems), inputs.horizon))
    for order in plan.orders:
        delivered[inputs.systems.index[order.system], inputs.calendar.index(order.delivery_period)] += (
            order.units
        )
    one_more = delivered + inputs.systems.number("order_multiple")[:, None]
    for k, full in enumerate((delivered > 0) & (one_more > inputs.systems.limit("max_deliveries"))):
        if periods := np.flatnonzero(full).tolist():
            system = inputs.systems.axis.labels[k]
            words = f"The vendor's allocation of {system} is used up in {inputs.calendar.span(periods)}."
            yield f"problem.systems[{k}].max_deliveries", system, periods, words


def _offers(formulation: Formulation, plan: Plan) -> _Found:
    inputs = formulation.inputs
    running = formulation.fleet.running.value(columns_of(formulation, plan)).max(axis=1)
    one_more = running + inputs.offers.number("gpu_multiple")[:, None]
    for c, full in enumerate((running > 0) & (one_more > inputs.offers.limit("max_gpus"))):
        if periods := np.flatnonzero(full).tolist():
            offer = inputs.offers.axis.labels[c]
            words = f"{offer} has no more GPUs to rent in {inputs.calendar.span(periods)}."
            yield f"problem.cloud_offers[{c}].max_gpus", offer, periods, words


def _token_rates(formulation: Formulation, plan: Plan) -> _Found:
    inputs, peaks = formulation.inputs, formulation.fleet.service.serverless.peak_tokens_per_second
    sent = np.zeros((len(inputs.serverless), *peaks.shape[1:]))
    for row in plan.serverless:
        when = inputs.loads.blocks.labels.index(row.block), inputs.calendar.index(row.period)
        sent[inputs.serverless.index[row.offer], *when] += (
            row.share * peaks[inputs.workloads.index[row.workload], *when]
        )
    for o, full in enumerate(
        sent.max(axis=1) > 0.999 * inputs.serverless.limit("max_output_tokens_per_second")
    ):
        if periods := np.flatnonzero(full).tolist():
            offer = inputs.serverless.axis.labels[o]
            words = f"{offer} is at its rate limit in {inputs.calendar.span(periods)}."
            yield f"problem.serverless_offers[{o}].max_output_tokens_per_second", offer, periods, words
