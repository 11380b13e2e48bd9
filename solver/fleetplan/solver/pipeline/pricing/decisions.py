"""Reads the decisions out of a plan that a user brings: their ids, periods and counts alone."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fleetplan.schema.decisions import DECISION_TABLES, DecisionTable
from fleetplan.schema.periods import Calendar
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import count, number, quoted, suggest
from fleetplan.solver.audit import expected_figures
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.plans import check_counts, check_found
from fleetplan.v1 import Conflict, Diagnostic, Order, Plan, Problem

_SITE_TERMS = {"builds": "build", "exits": "contract"}
_ROUNDING = 1e-3  # Of a figure: what its writer may have rounded away.
_DECIDING = {table.name: table.fields for table in DECISION_TABLES}
_BY_HOURS = ("cost", "prepayment", "released_gpu_hours")


class StatedDecisions(NamedTuple):
    """The decisions that a given plan states, and what was noticed in reading them."""

    decisions: Plan
    contradictions: list[Conflict]  # Dates that the problem's terms do not give.
    warnings: list[Diagnostic]
    origins: defaultdict[str, list[tuple[str, Any]]]  # By table, each decision's path and its row as given.


def stated_in(problem: Problem, given: Plan, path: str) -> StatedDecisions:
    """Read the decisions for a filled problem. Raises InvalidInputError for rows that name nothing in it.

    A plan that was typed is also refused for figures that the problem does not bear out.
    """
    check_found(given, path)
    reader = _DecisionReader(problem)
    check_counts(given, path, reader.findings)
    reader.findings.raise_if_any()
    for table in DECISION_TABLES:
        for index, row in enumerate(getattr(given, table.name)):
            reader.read(table, row, f"{path}.{table.name}[{index}]")
    reader.findings.raise_if_any()
    stated = reader.stated
    if not given.HasField("summary"):
        for found in _disagreements(problem, stated):
            remedy = "Correct the row or the problem, or leave this field out."
            reader.findings.add(found.code, found.field, f"{found.description} {remedy}")
        reader.findings.raise_if_any()
    return stated


def outdated_figures(problem: Problem, stated: StatedDecisions) -> list[Diagnostic]:
    """A warning for each edited row of a saved plan whose figures no longer hold in its own problem."""
    by_row: dict[str, Diagnostic] = {}
    for found in _disagreements(problem, stated):
        description = f"{found.field.partition('.')[2]} is worked out again. {found.description}"
        warning = Diagnostic(code=WarningCode.FIGURE_REPLACED, field=found.field, description=description)
        by_row.setdefault(found.field.rpartition(".")[0], warning)
    return list(by_row.values())


class _DecisionReader:
    def __init__(self, problem: Problem) -> None:
        self.findings = Findings()
        self.stated = StatedDecisions(Plan(), [], [], defaultdict(list))
        self._calendar = Calendar.of(problem.horizon)
        lists: dict[str, Sequence[Any]] = {
            "system": problem.systems,
            "site": problem.sites,
            "quote": problem.quotes,
            "offer": problem.cloud_offers,
            "workload": [row for row in problem.workloads if row.HasField("training")],
            "signed_order": problem.signed_orders,
            "existing": problem.existing_fleet,
            "equipment": problem.equipment,
            "power_option": problem.power_options,
        }
        self._rows = {field: {row.id: row for row in rows if row.id} for field, rows in lists.items()}

    def read(self, table: DecisionTable, given: Any, path: str) -> None:
        row = type(given)(**{field: getattr(given, field) for field in table.fields})
        if isinstance(row, Order):
            self._name_terms(row)
        for code, field, description in self._faults(table, row):
            self.findings.add(code, f"{path}.{field}", description)
        if not self.findings.clean(path):
            return
        if table.quantity and not getattr(row, table.quantity):
            description = f"{path.partition('.')[2]} has no {table.quantity}, and is left out."
            self.stated.warnings.append(
                Diagnostic(code=WarningCode.LEFT_OUT, field=path, description=description)
            )
            return
        if isinstance(row, Order):
            self._find_stage(row)
        if table.end and getattr(row, table.end):
            self._settle_dates(table, row, path)
        if not table.start or getattr(row, table.start):
            getattr(self.stated.decisions, table.name).append(row)
            self.stated.origins[table.name].append((path, given))

    def _name_terms(self, order: Order) -> None:
        """Fill in the system that a quote is for, or the quote if it is the only way to buy the system."""
        quotes, system = self._rows["quote"], self._rows["system"].get(order.system)
        if order.quote in quotes:
            order.system = order.system or quotes[order.quote].system
        elif system and not order.quote and not (system.orderable and system.unit_price):
            selling = [name for name, quote in quotes.items() if quote.system == system.id]
            order.quote = selling[0] if len(selling) == 1 else ""

    def _find_stage(self, order: Order) -> None:
        """Fill in how far a delivery is staged, if its quote allows that and it gives both its dates."""
        quote, calendar = self._rows["quote"].get(order.quote), self._calendar
        if quote and quote.staged_delivery_months and order.order_period and order.delivery_period:
            delay = self._rows["system"][order.system].delivery_delay_months
            soonest = calendar.periods_up(quote.lead_time_months) + calendar.periods_up(delay)
            later = calendar.index(order.delivery_period) - calendar.index(order.order_period) - soonest
            order.staged_months = order.staged_months or max(later, 0) * calendar.months

    def _faults(self, table: DecisionTable, row: Any) -> Iterator[tuple[str, str, str]]:
        for field in (*table.ids, *table.extras):
            if not (name := getattr(row, field)):
                if field in table.ids:
                    yield "MISSING", field, "This field is required. Add it."
            elif field in self._rows and name not in self._rows[field]:
                hint = suggest(name, list(self._rows[field]))
                kind = field.replace("_", " ")
                yield "UNKNOWN_ID", field, f"The problem has no {kind} {quoted(name)}. {hint}"
        site = self._rows["site"].get(getattr(row, "site", ""))
        needed = _SITE_TERMS.get(table.name)
        if site and needed and not site.HasField(needed):
            yield "CONTRADICTION", "site", f"{site.id} has no {needed}. Give it one, or remove this row."
        dates = {field: getattr(row, field) for field in (table.start, table.end) if field}
        if dates and not any(dates.values()):
            yield "MISSING", table.start, "This field is required. Add it."
        for field, label in dates.items():
            first = self._calendar.label(0)
            try:
                self._calendar.index(label or first)
            except ValueError:
                yield "BAD_PERIOD", field, f"{quoted(label)} is not a period. Write one such as {first}."
        if table.quantity and getattr(row, table.quantity) < 0:
            yield "OUT_OF_RANGE", table.quantity, "Give a count of 0 or more."
        quote = self._rows["quote"].get(getattr(row, "quote", ""))
        if quote and quote.system != row.system:
            yield "CONTRADICTION", "system", f"{quote.id} is for {quote.system}. Name that, or another quote."

    def _settle_dates(self, table: DecisionTable, row: Any, path: str) -> None:
        """Work out a row's first date from its later one. If it has both, they must agree."""
        calendar = self._calendar
        subject, field, months, delay = self._terms(table, row)
        promised = calendar.periods_up(months) + calendar.periods_up(getattr(row, "staged_months", 0))
        if field == "term_months":  # A rental's later date is its last period, not the one after.
            promised -= 1
        actual = promised + calendar.periods_up(delay)
        end = calendar.index(getattr(row, table.end))
        if not (start := getattr(row, table.start)) and end >= actual:
            setattr(row, table.start, calendar.label(end - actual))
        elif not start:
            description = (
                f"{path.partition('.')[2]} has the {table.end} {getattr(row, table.end)}. But {subject} "
                f"has a {field} of {months}, so that can be no earlier than {calendar.label(actual)}."
            )
            self.stated.contradictions.append(Conflict(field=field, description=description))
        elif end - calendar.index(start) not in (promised, actual):
            description = (
                f"{path.partition('.')[2]} has the {table.start} {start} and the {table.end} "
                f"{getattr(row, table.end)}. But {subject} has a {field} of {months}"
                f"{' and a delay of ' + count(delay, 'month') if delay else ''}, which makes that "
                f"{calendar.label(calendar.index(start) + actual)}."
            )
            self.stated.contradictions.append(Conflict(field=field, description=description))
        row.ClearField(table.end)

    def _terms(self, table: DecisionTable, row: Any) -> tuple[str, str, int, int]:
        """Whose field sets the time between a row's two dates, that field, its months, and any delay."""
        if isinstance(row, Order):
            system = self._rows["system"][row.system]
            terms = self._rows["quote"].get(row.quote, system)
            return terms.id, "lead_time_months", terms.lead_time_months, system.delivery_delay_months
        named = self._rows[table.ids[0]][getattr(row, table.ids[0])]
        if table.name == "rentals":
            return named.id, "term_months", named.term_months, 0
        if table.name == "builds":
            return named.id, "lead_time_months", named.build.lead_time_months, named.build.delay_months
        return named.id, "lead_time_months", named.lead_time_months, 0


def _disagreements(problem: Problem, stated: StatedDecisions) -> Iterator[Diagnostic]:
    """The figures given, such as prices, that the problem does not bear out. A 0 counts as not given."""
    # What runs give back of an hourly rental is only known once they are placed.
    has_runs = any(row.HasField("training") for row in problem.workloads)
    unsettled = {row.id for row in problem.cloud_offers if row.hourly and has_runs}
    for due in expected_figures(problem, stated.decisions):
        path, row = stated.origins[due.table][due.position]
        for field, figure in due.figures.items():
            given = getattr(row, field)
            if not given or field in _DECIDING[due.table] or _agree(given, figure):
                continue
            if not (due.table == "rentals" and row.offer in unsettled and field in _BY_HOURS):
                description = f"It is {_as_text(given)} here, but the problem makes it {_as_text(figure)}."
                yield Diagnostic(code="CONTRADICTION", field=f"{path}.{field}", description=description)


def _agree(given: Any, figure: Any) -> bool:
    if isinstance(given, str):
        return bool(given.lower() == figure.lower())
    if isinstance(given, int):
        return bool(given == figure)
    return math.isclose(given, figure, rel_tol=_ROUNDING, abs_tol=0.0051)


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return (quoted(value) if value else "empty") if isinstance(value, str) else number(value)
