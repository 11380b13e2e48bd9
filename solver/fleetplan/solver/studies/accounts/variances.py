"""What was really spent, beside what a plan pays."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import quoted
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.model.categories import NOT_SPENT
from fleetplan.solver.studies.accounts.means import mean_ledger
from fleetplan.v1 import ActualSpending, LedgerCategory, Plan, Problem, Variance


def check_spending(problem: Problem, spending: Sequence[ActualSpending]) -> None:
    calendar, findings = Calendar.of(problem.horizon), Findings()
    labels = set(calendar.labels)
    for index, row in enumerate(spending):
        path = f"actual_spending[{index}]"
        if row.period not in labels:
            horizon = calendar.span(range(calendar.periods))
            description = f"{quoted(row.period)} is not in the plan. Give a period in {horizon}."
            findings.add("BAD_PERIOD", f"{path}.period", description)
        if row.category in NOT_SPENT:
            description = "Only capex and running costs are compared. Remove this row."
            findings.add("OUT_OF_RANGE", f"{path}.category", description)
    findings.raise_if_any()


def variances(plan: Plan, spending: Sequence[ActualSpending]) -> Iterator[Variance]:
    """A row for each category that is planned or spent, in each period for which spending is given."""
    spent: defaultdict[tuple[str, LedgerCategory.ValueType], float] = defaultdict(float)
    for row in spending:
        spent[row.period, row.category] += row.amount
    periods = {period for period, _ in spent}
    planned: defaultdict[tuple[str, LedgerCategory.ValueType], float] = defaultdict(float)
    for line in mean_ledger(plan):
        if line.period in periods and line.category not in NOT_SPENT:
            planned[line.period, line.category] += line.amount
    for period, category in sorted({*planned, *spent}):
        variance = Variance(span=period, category=category, planned=round(planned[period, category], 2))
        if (period, category) in spent:
            variance.actual = round(spent[period, category], 2)
            variance.overspend = round(variance.actual - variance.planned, 2) + 0.0
        yield variance
