"""Fits a workbook's budgets to the horizon, which moves on each quarter while their years stay."""

import re

from fleetplan.files.reading import Reading
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Problem

_BUDGET = re.compile(r"(?<=^problem\.finance\.budgets\[)\d+")


def fit_budgets(problem: Problem, reading: Reading) -> None:
    """Cuts each budget's window to the horizon, drops those outside it, and lists both as left out."""
    budgets, kept = problem.finance.budgets, list[int]()
    try:
        calendar = Calendar.of(problem.horizon)
        firsts = [calendar.index(row.first_period) if row.first_period else 0 for row in budgets]
        lasts = [calendar.index(row.last_period or calendar.labels[-1]) for row in budgets]
    except (ValueError, IndexError):  # Validation says what is wrong with a period.
        return
    for index, (budget, first, last) in enumerate(zip(budgets, firsts, lasts, strict=True)):
        window = range(first, last + 1)
        inside = range(max(window.start, 0), min(window.stop, calendar.periods))
        place = reading.places[f"problem.finance.budgets[{index}]"]
        if window and not inside:
            reading.list_left_out(place, f"the budget for {calendar.span(window)}")
            continue
        kept.append(index)
        if window.start < inside.start:
            passed = calendar.span(range(window.start, 0))
            reading.list_left_out(
                place, f"any spending in {passed}, so it counts on all of that year's budget"
            )
        if window and window != inside:
            budget.first_period, budget.last_period = calendar.label(inside[0]), calendar.label(inside[-1])
    for index in sorted(set(range(len(budgets))) - set(kept), reverse=True):
        del budgets[index]
    places = {}
    for path, place in reading.places.items():
        if not (number := _BUDGET.search(path)):
            places[path] = place
        elif int(number[0]) in kept:
            places[_BUDGET.sub(str(kept.index(int(number[0]))), path)] = place
    reading.places.clear()
    reading.places |= places
