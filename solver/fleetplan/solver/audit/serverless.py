"""Checks what a plan buys by the token."""

from collections import defaultdict
from collections.abc import Iterator

from fleetplan.schema.words import number
from fleetplan.solver.audit.demand import Days
from fleetplan.solver.audit.facts import HALF_A_CENT, Facts, Misstatement, Violation, at, compare
from fleetplan.v1 import DemandUnit, Plan, ServerlessUsage, Workload

_TOLERANCE = 1e-6  # Of a workload's traffic. Shares come from a linear program.


def check_serverless_names(facts: Facts, plan: Plan) -> Iterator[Violation]:
    for row in plan.serverless:
        offer, workload = facts.serverless.get(row.offer), facts.workloads.get(row.workload)
        is_dated = row.period in facts.period_of and row.block in facts.blocks
        if offer is None or workload is None or not is_dated:
            description = f"A row for {row.workload} names something that the problem lacks."
            yield Misstatement("serverless", description)
        elif workload.inference.model != offer.model or row.workload not in (
            offer.workloads or facts.workloads
        ):
            yield Violation("serverless_offers", f"{row.offer} does not serve {row.workload}.")
        elif workload.regions and offer.region not in workload.regions:
            yield Violation("regions", f"{row.workload} may not run in {row.offer}.")
    keys = {(row.period, row.block, row.workload, row.offer) for row in plan.serverless}
    if len(keys) < len(plan.serverless):
        yield Misstatement("serverless", "serverless has a row twice.")


def _requests(workload: Workload, rate: float) -> float:
    in_tokens = workload.demand_unit == DemandUnit.DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND
    return rate / workload.inference.output_tokens if in_tokens else rate


def tokens_and_bill(facts: Facts, days: Days, row: ServerlessUsage) -> tuple[float, float]:
    offer, workload = facts.serverless[row.offer], facts.workloads[row.workload]
    traffic = days[row.period, row.workload][row.block]
    period, request = facts.period_of[row.period], workload.inference
    requests = _requests(workload, traffic.demand * row.share) * facts.hours * traffic.share * 3600
    fresh = at(offer.price_per_million_input_tokens, period)
    cached = at(offer.price_per_million_cached_tokens, period)
    prompt = request.input_tokens * (fresh + (cached - fresh) * request.cached_prompt_fraction)
    answer = request.output_tokens * at(offer.price_per_million_output_tokens, period)
    return requests * request.output_tokens, requests * (prompt + answer) / 1e6


def check_serverless(facts: Facts, days: Days, plan: Plan) -> Iterator[Violation]:
    peaks: defaultdict[tuple[str, str, str], list[tuple[float, float]]] = defaultdict(list)
    for row in plan.serverless:
        workload, traffic = facts.workloads[row.workload], days[row.period, row.workload][row.block]
        if not row.share > 0 or traffic.kept < -_TOLERANCE:
            yield Misstatement("serverless", f"The shares of {row.workload} in {row.period} are not shares.")
        tokens, bill = tokens_and_bill(facts, days, row)
        where = row.period, row.workload
        yield from compare("serverless", where, row, HALF_A_CENT, output_tokens=tokens, cost=bill)
        kg = tokens / 1e6 * facts.serverless[row.offer].carbon_kg_per_million_output_tokens
        yield from compare("serverless", where, row, carbon_tonnes=kg / 1000)
        peak = _requests(workload, traffic.peak) * workload.inference.output_tokens
        peaks[row.offer, row.period, row.block].append((row.share, peak))
    for (offer, label, _), sent in peaks.items():
        most = at(facts.serverless[offer].max_output_tokens_per_second, facts.period_of[label], float("inf"))
        if sum((share - _TOLERANCE) * peak for share, peak in sent) > most:
            description = f"{offer} is sent more than its {number(most)} tokens a second in {label}."
            yield Violation("max_output_tokens_per_second", description)
