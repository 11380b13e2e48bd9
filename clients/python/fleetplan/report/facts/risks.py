"""What could go wrong with a plan, the largest risk first."""

from fleetplan.report.facts import wording
from fleetplan.report.facts.names import uncapitalized
from fleetplan.schema.words import listing
from fleetplan.v1 import FirmnessCase, Plan, Verdict


def case_risks(plan: Plan) -> list[str]:
    """The risks that the firmness study found. Cases with no plan go first, and then the dearest."""
    cases = plan.firmness.cases
    risks = []
    if names := [uncapitalized(row.name) for row in cases if row.verdict == Verdict.VERDICT_INFEASIBLE]:
        risks.append(f"No plan keeps within today's limits if {listing(names, joiner='or if')}.")
    feasible = [row for row in cases if row.verdict == Verdict.VERDICT_FEASIBLE]
    if names := [uncapitalized(row.name) for row in feasible if not row.HasField("regret")]:
        risks.append(f"What is signed now cannot be made to do if {listing(names, joiner='or if')}.")
    priced = sorted((row for row in feasible if _at_stake(row) >= 1), key=_at_stake, reverse=True)
    return [*risks, *(_in_words(plan, row) for row in priced)]


def _at_stake(case: FirmnessCase) -> float:
    return max(case.regret, case.spending_change, case.stranded_capital)


def _in_words(plan: Plan, case: FirmnessCase) -> str:
    cost, stake = wording.money_of(plan), _at_stake(case)
    signing = "signing as planned" if plan.firmness.lines else "signing nothing now"
    regret = f"{signing} costs {cost(case.regret)} more than the best plan for that"
    if stake == case.regret:
        return f"If {uncapitalized(case.name)}, {regret}."
    effect = f"spending in the horizon rises by {cost(stake)}"
    if stake == case.stranded_capital:
        effect = f"up to {cost(stake)} of new hardware stands idle"
    return f"If {uncapitalized(case.name)}, {effect}{f', and {regret}' if case.regret >= 1 else ''}."
