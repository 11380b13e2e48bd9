"""A plan's triggers in words: what to watch for, and what to sign if it comes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fleetplan.report.facts.commitments import Commitment, commitments
from fleetplan.report.facts.steps import later_steps
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import listing, money, number, percent, price
from fleetplan.v1 import Condition, Plan, ScenarioPlan, Signal, Trigger
from fleetplan.v1.futures import future_plan

_MOST_SPELT_OUT = 4  # More branches than this are summed up in one sentence.
_FIGURES = {
    Signal.SIGNAL_DEMAND: "{subject}",
    Signal.SIGNAL_PEAK_DEMAND: "the peak of {subject}",
    Signal.SIGNAL_RATE: "{subject} on a GPU of {system}",
    Signal.SIGNAL_UNIT_PRICE: "the price of {subject}",
    Signal.SIGNAL_LEASE_PRICE: "the monthly rent of {subject}",
    Signal.SIGNAL_ELECTRICITY_PRICE: "a kWh at {subject}",
    Signal.SIGNAL_CLOUD_PRICE: "a GPU-hour from {subject}",
    Signal.SIGNAL_CLOUD_SUPPLY: "the supply of {subject}",
    Signal.SIGNAL_INPUT_TOKEN_PRICE: "a million input tokens from {subject}",
    Signal.SIGNAL_OUTPUT_TOKEN_PRICE: "a million output tokens from {subject}",
    Signal.SIGNAL_CACHED_TOKEN_PRICE: "a million cached tokens from {subject}",
}
_IN_UNITS_OF_DEMAND = (Signal.SIGNAL_DEMAND, Signal.SIGNAL_PEAK_DEMAND, Signal.SIGNAL_RATE)
_LATE = {
    Signal.SIGNAL_DELIVERY: ("{} is still late in {}", "{} can be delivered by {}"),
    Signal.SIGNAL_OPENING: ("{} is still late in {}", "{} can open by {}"),
}


class Branch(NamedTuple):
    """A trigger, with what is signed while it lasts."""

    trigger: Trigger
    news: str
    signed: list[Commitment]
    steps: str
    mean_cost: float  # The net present cost, over the scenarios that it leaves.

    @property
    def value(self) -> float:
        return sum(row.value for row in self.signed)


def branches(plan: Plan) -> list[Branch]:
    by_id = {row.id: row for row in plan.scenarios}
    found = []
    for trigger in plan.outlook.triggers:
        if left := [by_id[name] for name in trigger.scenarios if name in by_id]:
            own = future_plan(plan, left[0])
            signed = binding_in(own, trigger.first_period, trigger.last_period)
            chance = sum(row.probability for row in left) or 1
            cost = sum(row.probability * row.summary.npv_cost for row in left) / chance
            steps = _steps(own, signed, trigger.last_period)
            found.append(Branch(trigger, _news(plan, trigger.conditions), signed, steps, cost))
    return found


def as_news_comes(plan: Plan) -> list[str]:
    """A sentence on what is signed until the first news, and one for each way that it may go."""
    return [*filter(None, [until_the_news(plan)]), *first_news(plan)]


def first_news(plan: Plan) -> list[str]:
    first = [branch for branch in branches(plan) if not branch.trigger.follows]
    if len({row.steps for row in first}) == 1:
        return [f"Whichever way the first news goes, {first[0].steps}."]
    if len(first) > _MOST_SPELT_OUT:
        least, most = (money(pick(row.value for row in first), plan.currency_code) for pick in (min, max))
        return [
            f"By {first[0].trigger.first_period}, the news picks one of {len(first):,} branches, which sign "
            f"for {least} to {most} until further news. The report lists what to watch for."
        ]
    return [f"If {row.news} ({percent(row.trigger.probability)}), {row.steps}." for row in first]


def until_the_news(plan: Plan) -> str:
    """What all scenarios sign after the commitments, before anything has told them apart."""
    groups = plan.outlook.groups
    if not groups or len(groups[0].scenarios) < len(plan.scenarios):
        return ""
    own = future_plan(plan, plan.scenarios[0])
    signed = binding_in(own, groups[0].first_period, groups[0].last_period)
    return f"Before any news, {_steps(own, signed, groups[0].last_period)}."


def next_step(plan: Plan, scenario: ScenarioPlan) -> str:
    """The first thing that a scenario signs once news has come."""
    labels = Calendar.of(plan.horizon).labels
    after = [row.first_period for row in plan.outlook.triggers] or labels[plan.outlook.commit_periods :]
    own = future_plan(plan, scenario)
    if not after or not (signed := binding_in(own, min(after), labels[-1])):
        return "Nothing more"
    first = [row for row in signed if row.start == signed[0].start]
    return f"{first[0].start}: {', '.join(later_steps(own, first))}"


def binding_in(plan: Plan, first: str, last: str) -> list[Commitment]:
    """What a plan signs in some periods, less rentals that bind for just one. Labels sort as periods do."""
    rows = (row for row in commitments(plan) if first <= row.start <= last)
    return [row for row in rows if not (row.action == "Rent" and row.through == row.start)]


def _steps(plan: Plan, signed: Sequence[Commitment], last: str) -> str:
    if not signed:
        return f"sign nothing through {last}"
    start = signed[0].start
    at_once = [row for row in signed if row.start == start]
    text = f"{listing(later_steps(plan, at_once))} in {start}"
    if later := signed[len(at_once) :]:
        when = "in" if later[0].start == later[-1].start else "by"
        text += f", and then {listing(later_steps(plan, later))} {when} {later[-1].start}"
    return text


def _news(plan: Plan, conditions: Sequence[Condition]) -> str:
    return listing(list(_clauses(plan, conditions)), most=len(conditions))


def _clauses(plan: Plan, conditions: Sequence[Condition]) -> Iterator[str]:
    """A clause for each condition. A period is named only where it is not that of the one before."""
    period = ""
    for row in conditions:
        if row.signal in _LATE:
            if not row.value or all(
                each.signal in _LATE for each in conditions
            ):  # On time goes without saying.
                yield _LATE[row.signal][bool(row.value)].format(row.subject, row.period)
            continue
        figure = _FIGURES.get(row.signal, "{subject}").format(subject=row.subject, system=row.system)
        when = f" in {row.period}" if row.period != period and row.signal != Signal.SIGNAL_RATE else ""
        yield f"{figure} {_range(plan, row)}{when}"
        period = row.period if when else period


def _range(plan: Plan, row: Condition) -> str:
    if row.signal in _IN_UNITS_OF_DEMAND:
        units = {each.workload: each.unit for each in plan.demand_units}
        ends, unit = [number(row.above), number(row.up_to)], f" {units.get(row.subject, '')}".rstrip()
    elif row.signal == Signal.SIGNAL_CLOUD_SUPPLY:
        ends, unit = [number(row.above), number(row.up_to)], " GPUs"
    else:
        ends, unit = [price(end, plan.currency_code) for end in (row.above, row.up_to)], ""
    if row.HasField("above") and row.HasField("up_to"):
        return f"is {ends[0]} to {ends[1]}{unit}"
    return f"passes {ends[0]}{unit}" if row.HasField("above") else f"stays under {ends[1]}{unit}"
