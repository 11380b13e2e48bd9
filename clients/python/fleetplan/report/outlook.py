"""A plan's scenarios in words and tables: what each costs, and what it does next."""

from functools import partial

from fleetplan.report.facts.commitments import commitments as signed
from fleetplan.report.facts.names import exact_percent
from fleetplan.report.facts.steps import units_of
from fleetplan.report.listings import MONEY, SHARE, Listing, amounts, counts, order_book, texts
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count, listing, money, number, percent
from fleetplan.v1 import Plan, ScenarioPlan
from fleetplan.v1.futures import future_plan

FORESIGHT = "Once news sets a future apart, it is planned as if its whole path were known."
_MOST_GROUPS = 3


def in_detail(plan: Plan) -> Plan:
    """The plan whose tables are shown: for one that has scenarios, the likeliest future's."""
    return future_plan(plan, _likeliest(plan)) if plan.scenarios else plan


def detail_note(plan: Plan) -> str:
    future = _likeliest(plan)
    return f"show the likeliest future, {future.id}, which has a chance of {percent(future.probability)}"


def _likeliest(plan: Plan) -> ScenarioPlan:
    """Of several as likely, the one whose cost is nearest the mean."""
    mean = plan.summary.npv_cost
    return max(plan.scenarios, key=lambda row: (row.probability, -abs(row.summary.npv_cost - mean)))


def committed_span(plan: Plan) -> str:
    return Calendar.of(plan.horizon).span(range(min(plan.outlook.commit_periods, plan.horizon.periods)))


def sentences(plan: Plan) -> list[str]:
    return [text for text in (_spread(plan), _shortfall(plan), _saving(plan), _groups(plan)) if text]


def commitments(plan: Plan) -> Listing:
    return order_book(signed(plan)).without("Vendor", "Price each", "Discount")


def left_open(plan: Plan) -> str:
    """What is rented at once and binds nobody, so that it is no commitment."""
    now = plan.horizon.start
    gpus = sorted(
        sum(row.gpus for row in future.rentals if row.last_period == now and not row.block)
        for future in plan.scenarios
    )
    between = f"{gpus[0]:,} to " * (gpus[0] < gpus[-1]) + count(gpus[-1], "GPU")
    return f"Left open: rent {between} for {now} alone, as demand turns out." * bool(gpus[-1])


def futures(plan: Plan) -> Listing:
    columns = [
        *texts("Future"),
        *amounts("Chance", unit=SHARE),
        *amounts("Net present cost", "Penalties", "Capex", unit=MONEY),
        *counts("GPUs at the end"),
        *amounts("Unserved", "Buffer missing", unit=SHARE),
        *texts("Its next step"),
    ]
    rows = [
        (
            *(row.id, row.probability, row.summary.npv_cost, row.summary.penalty or None, row.summary.capex),
            sum(last.owned_gpus + last.rented_gpus for last in row.periods[-1:]),
            *(row.shortfall or None, row.buffer_shortfall or None, next_step(plan, row)),
        )
        for row in plan.scenarios
    ]
    return Listing(columns, rows)


def next_step(plan: Plan, future: ScenarioPlan) -> str:
    """The first thing that it signs after the commitments."""
    for period in Calendar.of(plan.horizon).labels[plan.outlook.commit_periods :]:
        ordered = units_of((row for row in future.orders if row.order_period == period), " x ")
        rented = sum(row.gpus for row in future.rentals if row.start_period == period)
        steps = [f"order {listing(ordered, most=3)}"] if ordered else []
        steps += [f"build {row.site}" for row in future.builds if row.start_period == period]
        steps += [f"add {row.power_option}" for row in future.power_purchases if row.start_period == period]
        steps += [f"leave {row.site}" for row in future.exits if row.period == period]
        steps += [f"retire {count(row.units, 'unit')}" for row in future.retirements if row.period == period]
        steps += [f"rent {count(rented, 'GPU')}"] if rented else []
        if steps:
            return f"{period}: {', '.join(steps)}"
    return "Nothing more"


def _groups(plan: Plan) -> str:
    """Until when futures sign the same, if that is longer than `commit_periods`."""
    groups, clauses = plan.outlook.groups, []
    for group in groups[:_MOST_GROUPS]:
        who = (
            "all futures" if len(group.scenarios) == len(plan.scenarios) else listing(group.scenarios, most=3)
        )
        clauses.append(f"{who} sign the same through {group.last_period}")
    if more := len(groups) - len(clauses):
        clauses.append(f"outlook.groups lists {more:,} more")
    return f"Until news tells them apart, {'; '.join(clauses)}." if clauses else ""


def _spread(plan: Plan) -> str:
    outlook, cost = plan.outlook, partial(money, currency=plan.currency_code)
    spread = outlook.npv_cost
    text = (
        f"Over {count(len(plan.scenarios), 'future')}, the net present cost is {cost(plan.summary.npv_cost)} "
        f"on average, and runs from {cost(spread.least)} to {cost(spread.most)}. "
        f"P50 is {cost(spread.p50)}, and P90 is {cost(spread.p90)}."
    )
    if outlook.risk_weight:
        text += (
            f" The worst {exact_percent(1 - outlook.risk_level)} cost {cost(outlook.tail_objective)} "
            f"on average, and have a weight of {number(outlook.risk_weight)}."
        )
    return text


def _shortfall(plan: Plan) -> str:
    outlook = plan.outlook
    thin = percent(outlook.buffer_shortfall_probability)
    if not outlook.shortfall_probability:
        buffer = f"The chance of a thin buffer is {thin}." if outlook.buffer_shortfall_probability else ""
        return f"Demand is served in every one of them. {buffer}".strip()
    return (
        f"The chance of unserved demand is {percent(outlook.shortfall_probability)}. It is then "
        f"{percent(outlook.mean_shortfall)} of the worst period's on average, and at most "
        f"{percent(outlook.worst_shortfall)}."
    )


def _saving(plan: Plan) -> str:
    saving, cost = plan.outlook.saving, partial(money, currency=plan.currency_code)
    if saving.failed_scenarios:
        return (
            f"A plan for the mean future would break a limit in {listing(saving.failed_scenarios, most=3)}, "
            f"with a chance of {percent(saving.failure_probability)}."
        )
    if not saving.HasField("amount"):
        return ""
    amount = cost(saving.amount) if saving.amount >= 0.005 else "nothing"
    text = f"It saves {amount} over a plan for the mean future."
    if saving.HasField("low") and saving.HasField("high") and cost(saving.low) != cost(saving.high):
        text += f" Allowing for the gaps, the saving is {cost(saving.low)} to {cost(saving.high)}."
    return text
