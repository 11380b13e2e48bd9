"""Sets a variant beside the base: what is proven of the difference, and how the decisions differ."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from fleetplan.schema.outcomes import present_residual_value
from fleetplan.schema.words import listing, money
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.start import Start, plain_formulation, signed_rows
from fleetplan.solver.pipeline.status import bound_of, has_plan
from fleetplan.solver.studies.shared.cheaper_plan import noise_in
from fleetplan.solver.studies.shared.question import BaseCase
from fleetplan.solver.studies.shared.variants import SolvedVariant, as_variant, on_one_basis
from fleetplan.v1 import Catalog, Plan, PlanStatus, SolveOptions, Variant, Verdict
from fleetplan.v1.futures import future_plan

_TOLD = {"orders", "builds", "rentals", "runs"}
_WORTH_TELLING = 0.05  # Of a bill.
_OTHER_PERIODS = "It covers other periods, so the costs are not alike. A diff compares the periods in both."


def compare_variant(formulation: Formulation, base: BaseCase, solved: SolvedVariant) -> Variant:
    """How a solved variant differs from the base."""
    plan, summary = solved.plan, solved.plan.summary
    if plan.status == PlanStatus.PLAN_STATUS_INFEASIBLE:
        why = " ".join(conflict.description for conflict in plan.conflicts)
        return Variant(verdict=Verdict.VERDICT_INFEASIBLE, description=why)
    if not has_plan(plan):
        return Variant(verdict=Verdict.VERDICT_UNKNOWN, description="The search ended before it had a plan.")
    variant = Variant(npv_cost=summary.npv_cost, capex=summary.capex)
    if summary.HasField("relative_gap"):
        variant.relative_gap = summary.relative_gap
    if not has_plan(base.plan):
        variant.verdict = Verdict.VERDICT_FEASIBLE
        variant.description = "It has a plan, and the base has none."
        return variant
    _compare(variant, base, solved)
    variant.same_commitments = _signed(formulation, plan) == _signed(formulation, base.plan)
    if plan.scenarios and [row.id for row in plan.scenarios] == [row.id for row in base.plan.scenarios]:
        _compare_scenarios(variant, formulation, base.plan, solved)
    else:
        variant.description = _in_words(formulation, base.plan, plan)
    if abs(solved.later) > noise_in(base.objective):
        variant.later_difference = _to_cents(solved.later)
        amount = money(abs(solved.later), plan.currency_code)
        way = "less" if solved.later < 0 else "more"
        variant.description += (
            f" The difference counts {amount} {way} after the horizon, which no net present cost shows."
        )
    return variant


def compare_plans(first: Plan, others: Sequence[Plan]) -> list[Variant]:
    """How each of some plans differs from the first. They were made apart, and each holds its own problem."""
    prepared = _as_prepared(first)
    base = BaseCase(prepared.problem, Catalog(), prepared, first, Start(first), first, bound_of(first))
    formulation = plain_formulation(Inputs(prepared.problem))
    solved = [
        as_variant(base, _as_prepared(other), other)
        if has_plan(first) and has_plan(other) and _has_the_periods_of(first, other)
        else SolvedVariant(other)
        for other in others
    ]
    variants = []
    for each in on_one_basis(first, solved):
        if _has_the_periods_of(first, each.plan):
            variant = compare_variant(formulation, base, each)
            tell_residual_value(variant, first, each.plan)
        else:
            variant = Variant(verdict=Verdict.VERDICT_UNKNOWN, description=_OTHER_PERIODS)
        variants.append(variant)
    return variants


def _as_prepared(plan: Plan) -> Prepared:
    return Prepared(plan.provenance.problem, SolveOptions(), [], [], "")


def _has_the_periods_of(first: Plan, other: Plan) -> bool:
    return (first.horizon.start, first.horizon.periods) == (other.horizon.start, other.horizon.periods)


def tell_residual_value(variant: Variant, base: Plan, plan: Plan) -> None:
    """Say so where the change in residual value is more than the whole difference, and works against it."""
    if variant.later_difference or not (has_plan(base) and has_plan(plan)):
        return
    lost = present_residual_value(base) - present_residual_value(plan)
    if lost * variant.difference < 0 and abs(lost) > abs(variant.difference):
        amount = money(abs(lost), plan.currency_code)
        way = "less" if lost > 0 else "more"
        variant.description += f" The difference is net of {amount} {way} residual value, which is not cash."


def _compare(variant: Variant, base: BaseCase, solved: SolvedVariant) -> None:
    """Write the difference and its range. Each problem's optimum lies between its bound and its plan."""
    objective = solved.plan.summary.objective - solved.plan.summary.tidying_cost + solved.later
    noise = noise_in(base.objective)
    least = max(bound_of(solved.plan) + solved.later - base.objective, 0 if solved.tightens else -math.inf)
    greatest = max(min(objective - base.bound, 0 if solved.eases else math.inf), least)
    variant.difference = _to_cents(min(max(objective - base.objective, least), greatest))
    variant.verdict = Verdict.VERDICT_TIE
    if least > noise or greatest < -noise:
        variant.verdict = Verdict.VERDICT_DEARER if least > 0 else Verdict.VERDICT_CHEAPER
    else:  # An end that is within the solvers' tolerance of 0 does not rule 0 out.
        least, greatest = min(least, 0), max(greatest, 0)
    if math.isfinite(least):
        variant.least_difference = _to_cents(least)
    if math.isfinite(greatest):
        variant.greatest_difference = _to_cents(greatest)


def _compare_scenarios(variant: Variant, formulation: Formulation, base: Plan, solved: SolvedVariant) -> None:
    """Write how far the difference varies among the scenarios, and describe the one that adds most to it."""
    pairs = list(zip(base.scenarios, solved.plan.scenarios, strict=True))
    differences = [
        after.summary.objective - before.summary.objective + solved.later for before, after in pairs
    ]
    variant.best_case_difference = _to_cents(min(differences))
    variant.worst_case_difference = _to_cents(max(differences))
    chances = [row.probability for row in base.scenarios]
    shares = [abs(_to_cents(chance * each)) for chance, each in zip(chances, differences, strict=True)]
    before, after = pairs[max(range(len(pairs)), key=lambda index: (shares[index], chances[index]))]
    words = _in_words(formulation, future_plan(base, before), future_plan(solved.plan, after))
    variant.description = f"In the scenario {before.id}: {words[0].lower()}{words[1:]}"


def _to_cents(amount: float) -> float:
    return round(amount, 2) + 0.0


def _signed(formulation: Formulation, plan: Plan) -> list[tuple[Any, ...]]:
    return sorted((table, *_identity(row)) for table, row in signed_rows(formulation, plan, 1))


def _identity(row: Any) -> list[str]:
    """A decision's ids and counts, without the prices and dates that follow from the problem."""
    return [
        f"{field.name} {value}"
        for field, value in row.ListFields()
        if field.type in (field.TYPE_STRING, field.TYPE_INT32, field.TYPE_BOOL)
        and field.name not in ("delivery_period", "ready_period", "last_period", "lease_last_period")
    ]


def _in_words(formulation: Formulation, base: Plan, plan: Plan) -> str:
    tables = sorted({decision.table for decision in formulation.model.decisions})
    differing = [
        table
        for table in tables
        if sorted(map(_identity, getattr(base, table))) != sorted(map(_identity, getattr(plan, table)))
    ]
    parts = [*_builds(base, plan), *_orders(base, plan, "orders" in differing), *_bills(base, plan)]
    if others := [table.replace("_", " ") for table in differing if table not in _TOLD]:
        parts.append(f"has other {listing(others)}")
    if plan.horizon != base.horizon:
        parts.insert(0, "covers other periods, so the costs are not alike")
    if not parts:
        parts.append(f"has slightly other {listing(differing)}" if differing else "decides the same")
    text = "; ".join(parts)
    return f"{text[0].upper()}{text[1:]}."


def _builds(base: Plan, plan: Plan) -> Iterator[str]:
    before, after = ({build.site: build.start_period for build in each.builds} for each in (base, plan))
    if dropped := [site for site in before if site not in after]:
        yield f"does not build {listing(dropped, most=3, joiner='or')}"
    if new := [f"{site} in {start}" for site, start in after.items() if before.get(site) != start]:
        yield f"starts {listing(new, most=3)}"


def _orders(base: Plan, plan: Plan, differ: bool) -> Iterator[str]:
    units: Counter[str] = Counter()
    for sign, each in ((-1, base), (1, plan)):
        for order in each.orders:
            units[order.system] += sign * order.units
    changes = [f"{abs(n):,} {'more' if n > 0 else 'fewer'} {name}" for name, n in sorted(units.items()) if n]
    if changes:
        yield f"orders {listing(changes)}"
    elif differ:
        yield "orders the same units at other times, places or terms"


def _bills(base: Plan, plan: Plan) -> Iterator[str]:
    for table, verb in (("rentals", "rents"), ("serverless", "buys tokens")):
        before, after = (math.fsum(row.cost for row in getattr(each, table)) for each in (base, plan))
        if abs(after - before) > _WORTH_TELLING * before:
            change = money(abs(after - before), plan.currency_code)
            yield f"{verb} for {change} {'more' if after > before else 'less'}"
