"""The decisions and the costs in which two plans differ."""

from collections import Counter, defaultdict

from fleetplan.schema.decisions import DECISION_TABLES, DecisionTable
from fleetplan.schema.fields import keep_rows
from fleetplan.schema.words import count
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenarios import without_uncertainty
from fleetplan.solver.pipeline.start import offered_in
from fleetplan.solver.studies.diff.sides import Side
from fleetplan.solver.studies.shared.scenario_parts import parts_of
from fleetplan.solver.studies.shared.series import resized
from fleetplan.solver.studies.shared.single_scenario import PlainCase, priced
from fleetplan.v1 import CostDiff, DecisionDiff, DiscountKind, LedgerCategory, Plan, Quote, VolumeDiscount

_UNITS = {"units": "units", "gpus": "GPUs", "pods": "pods", "": ""}
_WORDS = {"quote": "from", "site": "in", "offer": "in", "system": "on", "block": "for"}
_WORDS |= {"deferral_months": "deferred by", "staged_months": "staged by"}


def decision_changes(
    before: Plan, after: Plan, starts: tuple[str, str], labels: list[str]
) -> list[DecisionDiff]:
    changes = []
    for table in DECISION_TABLES:
        old, new = (_counts(table, plan, start) for plan, start in zip((before, after), starts, strict=True))
        changes += [
            DecisionDiff(
                table=table.name,
                period=key[0],
                subject=key[1],
                before=old[key],
                after=new[key],
                unit=_UNITS[table.quantity],
            )
            for key in sorted({*old, *new})
            if key[0] in labels and old[key] != new[key]
        ]
    return sorted(changes, key=lambda row: row.period)


def _counts(table: DecisionTable, plan: Plan, start: str) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for row in getattr(plan, table.name):
        first, *rest = (name for name in (*table.ids, *table.extras) if getattr(row, name))
        words = [getattr(row, first), *(_detail(name, getattr(row, name)) for name in rest)]
        period = getattr(row, table.start) if table.start else start
        counts[period, " ".join(words)] += getattr(row, table.quantity) if table.quantity else 1
    return counts


def _detail(name: str, value: str | int) -> str:
    if isinstance(value, str):
        return f"{_WORDS[name]} {value}"
    return name if value is True else f"{_WORDS[name]} {count(value, 'month')}"


def cost_changes(before: Side, after: Side, labels: list[str], context: RunContext) -> list[CostDiff]:
    """The cost of the shared periods by category. Raises InvalidInputError if a plan cannot end early."""
    old, new = (_costs(side, labels, context) for side in (before, after))
    if before.calendar.label(0) != after.calendar.label(0):
        # The later plan's opening value is for what the earlier one had paid for by then. So both get it.
        opening = LedgerCategory.LEDGER_CATEGORY_OPENING_VALUE
        value = sum(costs.pop(opening, 0) for costs in (old, new))
        if value:
            old[opening] = new[opening] = value
    return [
        CostDiff(category=category, before=round(old[category], 2), after=round(new[category], 2))
        for category in sorted({*old, *new})
    ]


def _costs(side: Side, labels: list[str], context: RunContext) -> dict[LedgerCategory.ValueType, float]:
    calendar = side.calendar
    costs: defaultdict[LedgerCategory.ValueType, float] = defaultdict(float)
    first, periods = calendar.index(labels[0]), calendar.index(labels[-1]) + 1
    growth = (1 + side.prepared.problem.finance.discount_rate) ** (first * calendar.months / 12)
    assert side.plan
    for probability, problem, plan in parts_of(side.prepared.problem, side.plan):
        ledger = plan.ledger
        if periods < calendar.periods or not ledger:
            ended = _ended(PlainCase(without_uncertainty(problem), plan), periods)
            ledger = priced(side.prepared, ended, context, f"{side.name}.plan").plan.ledger
        for line in ledger:
            if calendar.index(line.period) >= first:
                costs[line.category] += probability * growth * line.present_value
    return costs


def _ended(plain: PlainCase, periods: int) -> PlainCase:
    """The plan ended early, without what is due later and the limits that such decisions may have met."""
    if periods == plain.problem.horizon.periods:
        return plain
    problem = resized(plain.problem, periods)
    problem.finance.ClearField("budgets")
    problem.carbon.ClearField("max_tonnes_per_year")
    for name in ("vendors", "pins"):
        problem.ClearField(name)
    for quote in problem.quotes:
        quote.min_total_units = 0
        _keep_discount(quote, plain)
    inputs = Inputs(problem)
    calendar = inputs.calendar
    plan = offered_in(inputs, plain.plan)
    plan.summary.SetInParent()  # As for any saved plan, its figures are worked out again and not checked.
    late = dict(zip(inputs.systems.axis.labels, inputs.delivery_delay.tolist(), strict=True))
    due = [calendar.index(row.delivery_period) - late[row.system] for row in plan.orders]
    keep_rows(plan.orders, [period < periods for period in due])
    if not inputs.values_what_is_left:
        late = {row.id: calendar.periods_up(row.build.delay_months) for row in problem.sites}
        due = [calendar.index(row.ready_period) - late[row.site] for row in plan.builds]
        keep_rows(plan.builds, [period < periods for period in due])
        due = [calendar.index(row.ready_period) for row in plan.power_purchases]
        keep_rows(plan.power_purchases, [period < periods for period in due])
    return PlainCase(problem, plan)


def _keep_discount(quote: Quote, whole: PlainCase) -> None:
    """Give every unit the discount that the whole plan earns for all units, even if later orders earn it."""
    if quote.discount_kind != DiscountKind.DISCOUNT_KIND_ALL_UNITS:
        return
    volume = sum(row.units for row in whole.plan.orders if row.quote == quote.id)
    volume += sum(row.units for row in whole.problem.signed_orders if row.quote == quote.id)
    if earned := [tier.fraction for tier in quote.discounts if tier.from_units <= volume]:
        del quote.discounts[:]
        quote.discounts.append(VolumeDiscount(from_units=1, fraction=earned[-1]))
