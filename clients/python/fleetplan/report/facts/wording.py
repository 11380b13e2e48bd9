"""A plan in the buyer's words: the sentences that several sections share."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from decimal import ROUND_CEILING, Context
from functools import partial

from fleetplan.report.column import about
from fleetplan.report.facts import figures
from fleetplan.report.facts.names import budget_kind, capitalized, gpu_range, power
from fleetplan.report.facts.steps import steps
from fleetplan.schema.outcomes import is_alert, present_residual_value
from fleetplan.schema.periods import Calendar
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import count, listing, money, percent
from fleetplan.v1 import Authorship, Basis, Diagnostic, Plan, PlanStatus, StopReason
from fleetplan.v1.futures import future_plan

_MATERIAL_ROUNDING = 0.005
ABOUT_THE_WHOLE = (WarningCode.CHEAPER_PLAN, WarningCode.BASE_FORECAST)
SHORTFALLS = (WarningCode.UNSERVED_DEMAND, WarningCode.THIN_BUFFER, WarningCode.UNFINISHED_RUN)
OBLIGATIONS = (WarningCode.VOLUME_PROMISE, WarningCode.MINIMUM_SPEND, WarningCode.ORDERED_FOR_TERMS)
_UNPROVEN = {
    Authorship.AUTHORSHIP_GIVEN: "Your plan keeps every limit.",
    Authorship.AUTHORSHIP_COMPLETED: "It keeps your decisions, and the optimizer chose the rest.",
}
_WHY_STOPPED = {
    StopReason.STOP_REASON_TIME_LIMIT: "The time limit ended the search",
    StopReason.STOP_REASON_STOPPED: "The search was stopped",
    StopReason.STOP_REASON_WORKER_LOST: "The search broke off when its worker was lost",
    StopReason.STOP_REASON_WORK_LIMIT: "The search was a quick one",
}


def money_of(plan: Plan) -> Callable[[float], str]:
    """A function that words an amount in the plan's currency."""
    return partial(money, currency=plan.currency_code)


def span(plan: Plan, periods: int | None = None) -> str:
    """The horizon, or its first periods, as in `2027-Q1 to 2027-Q4`."""
    return Calendar.of(plan.horizon).span(range(plan.horizon.periods)[:periods])


def fiscal_dates(plan: Plan) -> str:
    """When a fiscal horizon starts. Whoever signs may otherwise take 2027-Q1 for January."""
    calendar = Calendar.of(plan.horizon)
    with suppress(ValueError):  # A year that no date can hold.
        if calendar.months > 1 and calendar.year_start_month > 1:
            return f"Periods are fiscal: {calendar.label(0)} starts on 1 {calendar.first_day(0):%B %Y}."
    return ""


def is_given(plan: Plan) -> bool:
    """Whether a user brought its decisions, or some of them."""
    return plan.evaluation.authorship in (Authorship.AUTHORSHIP_GIVEN, Authorship.AUTHORSHIP_COMPLETED)


def decision(plan: Plan) -> str:
    """What to do now, in a short sentence for each step."""
    return _decided(plan, steps(plan))


def recommendation(plan: Plan) -> str:
    """What to do now, with the price of each step."""
    return _decided(plan, steps(plan, priced=True))


def _decided(plan: Plan, clauses: list[str]) -> str:
    sentences = " ".join(f"{capitalized(clause)}." for clause in clauses)
    if plan.status != PlanStatus.PLAN_STATUS_BEST_EFFORT:
        return sentences
    if is_given(plan):
        return f"Your plan falls short of demand. {sentences}"
    return f"No plan keeps every limit. The closest: {sentences}"


def outcome(plan: Plan) -> str:
    """The fleet that the plan leads to, and what it all costs."""
    summary, cost = plan.summary, money_of(plan)
    fleet = _fleets_at_the_end(plan) if plan.scenarios else _fleet_at_the_end(plan)
    return (
        f"{fleet} Until then the plan takes {cost(summary.capex)} of capex and {cost(summary.opex)} of "
        f"running costs{', on average' if plan.scenarios else ''}."
    )


def values_in_net_cost(plan: Plan) -> str:
    """A sentence on what the net present cost holds that is not cash, if it holds any."""
    opening, residual = plan.summary.opening_value, present_residual_value(plan)
    cost = money_of(plan)
    clauses = []
    if opening:
        clauses.append(f"adds {cost(opening)} for what is owned at the start")
    if residual > 0:
        clauses.append(f"takes off {cost(residual)} of residual value")
    elif residual:
        clauses.append(f"adds {cost(-residual)} for a residual value that is negative")
    return f"The net cost {' and '.join(clauses)}, in today's money and not in cash." if clauses else ""


def _fleet_at_the_end(plan: Plan) -> str:
    last = plan.periods[-1]
    held = "owned or leased" if any(row.lease_last_period >= last.period for row in plan.orders) else "owned"
    parts = []
    if last.owned_gpus:
        parts.append(
            f"{count(last.owned_gpus, f'{held} GPU')} in {count(last.racks, 'rack')} on {power(last.it_kw)}"
        )
    if last.rented_gpus or last.hourly_gpus:
        rented = count(last.rented_gpus + round(last.hourly_gpus), "rented GPU")
        parts.append(f"{rented} on average" if last.hourly_gpus else rented)
    short = list(dict.fromkeys(row.workload for row in plan.coverage if row.unserved_demand))
    unserved = f", and along the way some demand of {listing(short, most=3)} goes unserved" if short else ""
    return f"By {last.period} the fleet has {', plus '.join(parts) or 'no GPUs'}{unserved}."


def _fleets_at_the_end(plan: Plan) -> str:
    lasts = [scenario.periods[-1] for scenario in plan.scenarios]
    gpus = gpu_range([last.owned_gpus + last.rented_gpus + round(last.hourly_gpus) for last in lasts])
    return f"What follows depends on the scenario that comes, and by {lasts[0].period} the fleet has {gpus}."


def penalized(plan: Plan) -> str:
    """What the penalty is for. Each shortfall has a warning, and a change of intention has none."""
    is_short = any(row.code in SHORTFALLS for row in plan.warnings)
    return "shortfalls" if is_short else "shortfalls and changes of plan"


def emissions(plan: Plan) -> str:
    tonnes = plan.summary.carbon_tonnes
    return f"The plan emits {about(tonnes)} tonnes of CO2e." if tonnes else ""


def proof(plan: Plan) -> str:
    """How close to the best the plan is proven to be, and why the search ended if it did so early."""
    summary, cost = plan.summary, money_of(plan)
    sentences = []
    if summary.HasField("relative_gap"):
        if summary.penalty >= figures.HALF_CENT:  # The proof is of both together, so a share may mislead.
            opening = f"With {penalized(plan)} priced in, proven"
            gap = cost(summary.absolute_gap)
        else:
            opening = "Proven"
            # The gap is rounded up, or it would claim more than is proven.
            rounded = Context(2, ROUND_CEILING).create_decimal(f"{max(summary.relative_gap, 1e-4):.9g}")
            gap = percent(float(rounded))
        nearness = f"within {gap} of" if summary.relative_gap else "to be"
        sentences.append(f"{opening} {nearness} the best possible.")
        if summary.tidying_cost >= 1:
            sentences.append(f"Of that margin, {cost(summary.tidying_cost)} is the price of simpler orders.")
    elif plan.status != PlanStatus.PLAN_STATUS_BEST_EFFORT:
        sentences.append(_UNPROVEN.get(plan.evaluation.authorship, "How far it is from the best is unknown."))
    if plan.stop_reason in _WHY_STOPPED:
        sentences.append(f"{_WHY_STOPPED[plan.stop_reason]}.")
    return " ".join(sentences)


def no_plan(plan: Plan) -> str:
    """Why there is no plan."""
    if plan.status == PlanStatus.PLAN_STATUS_INFEASIBLE and is_given(plan):
        return f"Your plan breaks {count(len(plan.conflicts), 'limit')}."
    if plan.status == PlanStatus.PLAN_STATUS_INFEASIBLE:
        cut_short = " The search for remedies was cut short." if plan.stop_reason in _WHY_STOPPED else ""
        return f"No plan keeps every limit.{cut_short}"
    why = _WHY_STOPPED.get(plan.stop_reason, "The search ended")
    return f"{why} before any plan was found. There may still be one."


def no_plan_with_advice(plan: Plan) -> str:
    """Why there is no plan, and what someone at a terminal can do about it."""
    if plan.status != PlanStatus.PLAN_STATUS_INFEASIBLE:
        return f"{no_plan(plan)} Raise --time-limit."
    if not is_given(plan):
        return f"{no_plan(plan)} Mend each conflict below, or pass --best-effort for the closest plan."
    if not all(row.workloads for row in plan.conflicts):
        return no_plan(plan)
    adds = plan.evaluation.authorship == Authorship.AUTHORSHIP_GIVEN
    other_way = " `evaluate --complete` adds what it lacks." if adds else ""
    return f"{no_plan(plan)} Pass --best-effort to price it all the same.{other_way}"


def alerts(plan: Plan) -> str:
    """The warnings that go before all else: that it is not to be acted on, or that a study was cut short."""
    return " ".join(row.description for row in plan.warnings if is_alert(row))


def cautions(plan: Plan) -> list[str]:
    """The other warnings, as a terminal gives them."""
    advice = {WarningCode.CHEAPER_PLAN.value: f" {WarningCode.CHEAPER_PLAN.advice}"}
    return [row.description + advice.get(row.code, "") for row in ranked_warnings(plan)]


def ranked_warnings(plan: Plan) -> list[Diagnostic]:
    """The warnings that are no alerts. Doubts about the whole, and what signing binds one to, come first."""
    rows = [row for row in plan.warnings if not is_alert(row)]
    return sorted(rows, key=lambda row: (row.code not in ABOUT_THE_WHOLE, row.code not in OBLIGATIONS))


def net_cost(plan: Plan) -> str:
    what = "Mean net present cost" if plan.scenarios else "Net present cost"
    return f"{what}, {span(plan)}: {money_of(plan)(plan.summary.npv_cost)}."


def beyond_capex_and_opex(plan: Plan) -> list[str]:
    """What else the net present cost holds, or leaves out."""
    summary, cost = plan.summary, money_of(plan)
    sentences = []
    if summary.commitments_past_horizon:
        sentences.append(f"Bills past the horizon {cost(summary.commitments_past_horizon)}.")
    if summary.resale_value:
        sentences.append(f"Resale brings in {cost(summary.resale_value)}.")
    if summary.tax_saved:
        verb = "saved" if summary.tax_saved > 0 else "paid"
        sentences.append(f"Tax {verb} {cost(abs(summary.tax_saved))}.")
    if values := values_in_net_cost(plan):
        sentences.append(values)
    if summary.penalty >= figures.HALF_CENT:
        what = capitalized(penalized(plan))
        sentences.append(f"{what} are priced at {cost(summary.penalty)}, which is not spending.")
    return sentences


def residual_assumption(plan: Plan) -> str:
    """What the residual value assumes, if there is one."""
    return plan.tail.assumption if plan.summary.terminal_value else ""


def uncovered_reserve(plan: Plan) -> str:
    """A sentence on the budget that falls shortest of a reserve which it was not asked to hold."""
    if not plan.scenarios:
        return capitalized(max(_uncovered_reserves(plan), default=(0, ""))[1])
    worst = {
        row.id: max(found) for row in plan.scenarios if (found := _uncovered_reserves(future_plan(plan, row)))
    }
    if not worst:
        return ""
    name = max(worst, key=worst.__getitem__)
    text = f"In the scenario {name}, {worst[name][1]}"
    if len(worst) == 1:
        return text
    chance = percent(sum(row.probability for row in plan.scenarios if row.id in worst))
    return f"{text} The chance that a budget lacks some of its reserve is {chance}."


def _uncovered_reserves(plan: Plan) -> list[tuple[float, str]]:
    """What each budget lacks of its reserve, and a clause on it."""
    calendar, cost = Calendar.of(plan.horizon), money_of(plan)
    short = []
    for budget in plan.budgets:
        window = calendar.window(budget.first_period, budget.last_period)
        reserve = figures.reserve_for(plan, budget)
        if not budget.reserve and reserve > max(budget.free, 0):
            text = (
                f"the {budget_kind(budget)} budget for {calendar.span(window)} does not cover its "
                f"reserve of {cost(reserve)}: it has {cost(budget.free)} left."
            )
            short.append((reserve - budget.free, text))
    return short


def reliance(plan: Plan) -> str:
    """How much of the plan rests on throughput that nobody measured. A basic view does not tell that."""
    used = figures.gpu_periods(plan)
    guesses = [
        row
        for row in plan.estimates
        if row.basis == Basis.BASIS_ESTIMATED and (not used or used[row.workload, row.system])
    ]
    if not guesses or not any(row.owned_gpus or row.rented_gpus or row.hourly_gpus for row in plan.periods):
        return ""
    band = f"a factor of {1 + max(row.error_band for row in guesses):.1f}"
    if not used:
        return f"Some throughputs are estimates, which may be off by up to {band}."
    share = percent(sum(used[row.workload, row.system] for row in guesses) / sum(used.values()))
    return f"{share} of the GPU time rests on estimated throughput, which may be off by up to {band}."


def rounding(plan: Plan) -> str:
    """The most that fitting whole replicas took from any workload, if that is enough to matter."""
    worst = max(plan.coverage, key=figures.rounded_away, default=None)
    if worst is None or (share := figures.rounded_away(worst)) < _MATERIAL_ROUNDING:
        return ""
    where = f"{worst.workload}, {worst.period}"
    return f"Rounding to whole replicas takes up to {percent(share)} of capacity ({where})."


def title(plan: Plan) -> str:
    return f"GPU fleet plan, {span(plan)}"


def byline(plan: Plan) -> str:
    """The company, the scenario, the date and the author, as far as the plan's cover gives them."""
    cover, day = plan.cover, ""
    with suppress(ValueError):
        dated = date.fromisoformat(cover.date)
        day = f"{dated.day} {dated:%B %Y}"
    parts = (
        cover.company,
        cover.name and f"Scenario: {cover.name}",
        day,
        cover.author and f"By {cover.author}",
    )
    return " · ".join(filter(None, parts))


def made_by(plan: Plan) -> str:
    made = plan.provenance
    return (
        f"Made by fleetplan {made.fleetplan_version} with catalog {made.catalog_version} and the back end "
        f"{made.backend}. Money is in {plan.currency_code}."
    )
