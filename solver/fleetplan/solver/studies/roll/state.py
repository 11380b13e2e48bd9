"""What each part of a roll works on."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from fleetplan.schema.decisions import START_FIELDS
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import listing, money
from fleetplan.solver.inputs.validate.currencies import rate_of
from fleetplan.solver.studies.shared.series import denoised
from fleetplan.solver.studies.shared.single_scenario import PlainCase
from fleetplan.v1 import Problem

_LONGEST_ID = 90


class Roll:
    """A problem while it is rolled forward, with the plan that was followed.

    Periods are numbered as in the old horizon, and `now` is the first of the new one. `next` starts as a
    copy of the problem as it was given, so its rows line up with those of `filled`.
    """

    def __init__(self, given: Problem, followed: PlainCase, now: int, periods: int) -> None:
        self.next = deepcopy(given)
        self.filled, self.plan = followed
        self.calendar = Calendar.of(given.horizon)
        self.now = now
        self.periods = periods
        self.index, self.label = self.calendar.index, self.calendar.label
        self.notes: list[str] = []
        # By period that has passed. Actual deliveries correct these.
        self.capex = [row.capex for row in self.plan.periods[:now]]
        self.opex = [row.opex for row in self.plan.periods[:now]]

    def taken(self, table: str) -> list[Any]:
        """The plan's decisions of one table that lie in the past."""
        return [row for row in getattr(self.plan, table) if self.when(table, row) < self.now]

    def when(self, table: str, row: Any) -> int:
        return self.index(getattr(row, START_FIELDS[table]))

    def passed(self, first: str, last: str) -> range:
        """The part of a window that lies in the past."""
        window = self.calendar.window(first, last)
        return range(window.start, min(window.stop, self.now))

    def pairs(self, table: str) -> Iterator[tuple[Any, Any]]:
        """Each row to change, with its filled form."""
        return zip(list(getattr(self.next, table)), getattr(self.filled, table), strict=False)

    def in_own_currency(self, amount: float, code: str) -> float:
        return denoised(amount / rate_of(self.filled, code))

    def money(self, amount: float) -> str:
        return money(amount, self.filled.currency_code)

    def tell(self, text: str, names: Iterable[str]) -> None:
        """Add a note with the names in place of `{}`, if there are any."""
        if listed := list(dict.fromkeys(names)):
            before, _, after = text.partition("{}")
            self.notes.append(before + listing(listed) + after)

    def new_id(self, *parts: str) -> str:
        taken = {row.id for rows in (self.next.signed_orders, self.next.signed_rentals) for row in rows}
        stem = name = "-".join(parts)[-_LONGEST_ID:]
        number = 1
        while name in taken:
            number += 1
            name = f"{stem}-{number}"
        return name
