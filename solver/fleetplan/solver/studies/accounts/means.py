"""The accounts of a plan over scenarios: the mean of their own, and the ranges of the main figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from fleetplan.schema.chances import weighed_scenarios
from fleetplan.schema.fields import rule_of
from fleetplan.v1 import Accounts, FigureRange, LedgerLine, Plan

Weighted = Sequence[tuple[float, Any]]  # Rows, each with the chance of its scenario.

_TABLES = ("assets", "commitments", "workloads", "systems", "break_evens", "expenses")
_YEARLY = ("capex", "cash_flow", "net_income")
_OF_THE_TOTAL = ("cost_per_gpu_hour", "cost_per_million_tokens")


def write_means(mean: Accounts, scenarios: Sequence[tuple[float, Accounts]]) -> None:
    """Write all but the statements and the returns."""
    for table in _TABLES:
        alike: defaultdict[bytes, list[tuple[float, Any]]] = defaultdict(list)
        for chance, accounts in scenarios:
            for row in getattr(accounts, table):
                alike[_without_figures(row).SerializeToString(deterministic=True)].append((chance, row))
        # A break-even is all prices and shares, so a scenario that lacks the row does not count as 0.
        getattr(mean, table).extend(_mean(rows, of_amounts=table != "break_evens") for rows in alike.values())
    mean.assets.sort(key=lambda row: row.in_service_since)  # Labels sort as periods do.
    mean.commitments.sort(key=lambda row: row.due_in)
    mean.expenses.sort(key=lambda row: row.span)
    _tie_expenses(mean)
    mean.total.CopyFrom(_mean([(chance, accounts.total) for chance, accounts in scenarios], of_amounts=True))
    mean.sunk_cost = round(sum(chance * accounts.sunk_cost for chance, accounts in scenarios), 2)
    mean.ranges.extend(_ranges([accounts for _, accounts in scenarios]))


def _tie_expenses(mean: Accounts) -> None:
    """Let each period's largest expense take up the rounding, so that they add up to its statement's."""
    for statement in mean.periods:
        if rows := [row for row in mean.expenses if row.span == statement.span]:
            largest = max(rows, key=lambda row: abs(row.amount))
            largest.amount = round(largest.amount + statement.expenses - sum(row.amount for row in rows), 2)


def mean_ledger(plan: Plan) -> list[LedgerLine]:
    """A plan's ledger. Over scenarios it has the lines of them all, each times its scenario's chance."""
    return list(plan.ledger) or [
        LedgerLine(period=line.period, category=line.category, amount=line.amount * chance)
        for chance, scenario in weighed_scenarios(plan)
        for line in scenario.ledger
    ]


def _figures(row: Any) -> list[Any]:
    return [field for field in row.DESCRIPTOR.fields if field.type == field.TYPE_DOUBLE]


def _without_figures(row: Any) -> Any:
    bare = type(row)()
    bare.CopyFrom(row)
    for field in _figures(row):
        bare.ClearField(field.name)
    return bare


def _mean(rows: Weighted, *, of_amounts: bool) -> Any:
    """An amount counts as 0 in a scenario that lacks it. A rate is the mean of those that have one."""
    mean = _without_figures(rows[0][1])
    for field in _figures(mean):
        stated = [(chance, row) for chance, row in rows if not field.has_presence or row.HasField(field.name)]
        if stated:
            value = sum(chance * getattr(row, field.name) for chance, row in stated)
            if field.has_presence or not of_amounts:
                value /= sum(chance for chance, _ in stated)
            setattr(mean, field.name, round(value, 2) if rule_of(field).unit == "money" else value)
    return mean


def _ranges(scenarios: Sequence[Accounts]) -> Iterator[FigureRange]:
    for figure in _YEARLY:
        for years in zip(*(accounts.years for accounts in scenarios), strict=True):
            values = [getattr(year, figure) for year in years]
            yield FigureRange(figure=figure, span=years[0].span, least=min(values), most=max(values))
    for figure in _OF_THE_TOTAL:
        totals: list[Any] = [accounts.total for accounts in scenarios]
        if values := [getattr(total, figure) for total in totals if total.HasField(figure)]:
            yield FigureRange(figure=figure, least=min(values), most=max(values))
