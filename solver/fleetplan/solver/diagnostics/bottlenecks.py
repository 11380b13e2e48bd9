"""The limits that a plan runs into: where one more unit, or one more rental, would not fit."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fleetplan.schema.words import listing, money, number
from fleetplan.solver.model import Formulation
from fleetplan.solver.results.decisions import columns_of
from fleetplan.v1 import Bottleneck, BudgetKind, Plan

_Found = Iterator[tuple[str, str, list[int], str]]  # Field, subject, periods, description.


def bottlenecks(formulation: Formulation, plan: Plan) -> list[Bottleneck]:
    found = [
        row
        for find in (_budgets, _halls, _campuses, _counts, _carbon, _token_rates)
        for row in find(formulation, plan)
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
    bought = formulation.fleet.purchases
    multiples = (bought.multiple[inputs.quotes.position[row.system, row.quote], 0, 0] for row in plan.orders)
    lot_prices = [order.unit_price * multiple for order, multiple in zip(plan.orders, multiples, strict=True)]
    on_sale = (bought.price * bought.multiple)[
        inputs.quotes.priced & ~inputs.quotes.is_lease & inputs.serves[bought.system]
    ]
    one_more = max(lot_prices) if lot_prices else on_sale.min() if on_sale.size and len(inputs.sites) else 0
    for index, (budget, usage) in enumerate(zip(inputs.problem.finance.budgets, plan.budgets, strict=True)):
        price = one_more * (budget.kind != BudgetKind.BUDGET_KIND_OPEX)
        if usage.free < max(
            price * (1 + inputs.problem.policy.contingency * budget.includes_reserve), 0.01 * usage.amount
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


def _campuses(formulation: Formulation, plan: Plan) -> _Found:
    """A connection binds if it could not take one more of the largest unit that is on the campus."""
    inputs, largest, full = formulation.inputs, defaultdict[tuple[str, str], float](float), defaultdict(list)
    for row in plan.placements if plan.campus_usage else ():
        key = inputs.sites.rows[inputs.sites.index[row.site]].campus, row.period
        largest[key] = max(largest[key], row.facility_kw / row.units)
    for usage in plan.campus_usage:
        if usage.free_kw < largest[usage.campus, usage.period]:
            full[usage.campus].append(inputs.calendar.index(usage.period))
    for campus, periods in full.items():
        words = f"{campus}'s grid connection is full in {inputs.calendar.span(periods)}."
        yield f"problem.campuses[{inputs.campuses.index[campus]}].grid_kw", campus, periods, words


def _counts(formulation: Formulation, plan: Plan) -> _Found:
    """Limits on whole lots, by period, that are in use and have no room for one more."""
    inputs, x = formulation.inputs, columns_of(formulation, plan)
    lots = inputs.quotes.number("order_multiple")
    kinds = {
        "problem.systems[{}].max_deliveries": (
            lots[: len(inputs.systems)],
            "The vendor's allocation of {} is used up",
        ),
        "problem.quotes[{}].max_deliveries": (lots[inputs.quotes.listed], "{}'s allocation is used up"),
        "problem.cloud_offers[{}].max_gpus": (
            inputs.offers.number("gpu_multiple"),
            "{} has no more GPUs to rent",
        ),
        "problem.sites[{}].max_new_racks": (np.ones(len(inputs.sites)), "{} can install no more racks"),
    }
    for limit in formulation.model.limits:
        if limit.field in kinds:
            (lot, words), used = kinds[limit.field], limit.most_used(x)
            for row, full in enumerate((used > 0) & (used + lot[:, None] > limit.allowed)):
                if periods := np.flatnonzero(full).tolist():
                    name = limit.block.axes[0].labels[row]
                    yield (
                        limit.field.format(row),
                        name,
                        periods,
                        f"{words.format(name)} in {inputs.calendar.span(periods)}.",
                    )


def _carbon(formulation: Formulation, plan: Plan) -> _Found:
    inputs, carbon = formulation.inputs, formulation.inputs.problem.carbon
    years = defaultdict(list)
    for period in range(inputs.horizon) if carbon.HasField("max_tonnes_per_year") else ():
        years[inputs.calendar.year_of(period)].append(period)
    for periods in years.values():
        cap = carbon.max_tonnes_per_year * len(periods) * inputs.months / 12 + carbon.carried_tonnes * (
            0 in periods
        )
        if (tonnes := sum(plan.periods[period].carbon_tonnes for period in periods)) > 0.98 * cap:
            words = (
                f"{inputs.calendar.span(periods)} emits {number(tonnes)} of the {number(cap)} tonnes allowed."
            )
            yield "problem.carbon.max_tonnes_per_year", "", periods, words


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
