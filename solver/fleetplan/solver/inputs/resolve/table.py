"""The problem's lists of rows, as arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import Axis, Bools, Floats, Ints
from fleetplan.v1 import Problem, Quote, System


class InputTable:
    """One of the problem's lists, read a field at a time. `ids` is for rows that have none of their own."""

    def __init__(self, name: str, rows: Sequence[Any], calendar: Calendar, ids: Sequence[str] = ()) -> None:
        self.rows = list(rows)
        self.axis = Axis(name, ids or [row.id for row in self.rows])
        self.index = {label: position for position, label in enumerate(self.axis.labels)}
        self._calendar = calendar

    def __len__(self) -> int:
        return len(self.rows)

    def given(self, field: str) -> Bools:
        return np.array([row.HasField(field) for row in self.rows], dtype=bool)

    def number(self, field: str, unset: float = 0.0) -> Floats:
        return np.array([getattr(row, field) if row.HasField(field) else unset for row in self.rows], float)

    def whole(self, field: str) -> Ints:
        return self.number(field).astype(np.int64)

    def period(self, field: str, unset: int = 0) -> Ints:
        labels = (getattr(row, field) for row in self.rows)
        return np.array([self._calendar.index(label) if label else unset for label in labels], dtype=np.int64)

    def among(self, other: "InputTable", field: str) -> Ints:
        """The row of another table that each names, or -1."""
        return np.array([other.index.get(getattr(row, field), -1) for row in self.rows], dtype=np.int64)

    def lists(self, other: "InputTable", field: str) -> Bools:
        """[row, row of the other]: whether a list names it. An empty list names them all."""
        named = (getattr(row, field) for row in self.rows)
        cells = [[not names or name in names for name in other.axis.labels] for names in named]
        return np.array(cells, dtype=bool).reshape(len(self), len(other))

    def part(self, field: str) -> "InputTable":
        """The message that each row holds in a field, or an empty one."""
        return InputTable(
            self.axis.name, [getattr(row, field) for row in self.rows], self._calendar, self.axis.labels
        )

    def naming(self, *fields: str) -> Axis:
        """The axis, with the ids that these fields hold."""
        own = self.axis.name
        details = [
            {own: label} | {field: getattr(row, field) for field in fields}
            for label, row in zip(self.axis.labels, self.rows, strict=True)
        ]
        return self.axis._replace(details=details)

    def series(self, field: str, unset: float = 0.0) -> Floats:
        """[row, period]: a series, with a single value repeated."""
        values = np.empty((len(self.rows), self._calendar.periods))
        for position, row in enumerate(self.rows):
            values[position] = list(getattr(row, field)) or unset
        return values

    def limit(self, field: str) -> Floats:
        """[row, period]: a series that is infinite where none is given."""
        return self.series(field, np.inf)


class Quotes(InputTable):
    """Every way to order units: first each system at its own price, with no id, and then the quotes."""

    def __init__(self, problem: Problem, systems: InputTable, calendar: Calendar) -> None:
        rows = [*map(_own_quote, problem.systems), *problem.quotes]
        labels = [f"{row.system} from {row.id}" if row.id else row.system for row in rows]
        super().__init__("quote", rows, calendar, labels)
        self.axis = self.axis._replace(details=[{"system": row.system, "quote": row.id} for row in rows])
        self.index = {row.id: position for position, row in enumerate(rows) if row.id}
        self.system = self.among(systems, "system")
        self.is_lease = self.given("lease_term_months")
        self.priced: Bools = self.is_lease | np.array([bool(row.unit_price) for row in rows], dtype=bool)
        self.listed: Ints = np.arange(len(systems), len(rows))  # Those of `problem.quotes`.


class OrderTerms(InputTable):
    """The rows of `Quotes`, followed by one more for each later stage in which a quote can deliver."""

    def __init__(self, quotes: Quotes, calendar: Calendar) -> None:
        stages = np.minimum(quotes.whole("staged_delivery_months") // calendar.months, calendar.periods)
        pairs = [(quote, 0) for quote in range(len(quotes))]
        pairs += [(quote, stage + 1) for quote, count in enumerate(stages) for stage in range(count)]
        self.quote: Ints = np.array([quote for quote, _ in pairs], dtype=np.int64)
        self.stage: Ints = np.array([stage for _, stage in pairs], dtype=np.int64)  # In periods.
        labels = [quotes.axis.labels[quote] + (f" stage {stage}" if stage else "") for quote, stage in pairs]
        super().__init__("quote", [quotes.rows[quote] for quote in self.quote], calendar, labels)
        self.axis = quotes.axis.take(self.quote)._replace(labels=labels)
        # By system, quote and the months by which an order is staged.
        self.position = {
            (row.system, row.id, stage * calendar.months): position
            for position, (row, stage) in enumerate(zip(self.rows, self.stage.tolist(), strict=True))
        }
        self.system, self.is_lease = quotes.system[self.quote], quotes.is_lease[self.quote]
        self.priced = quotes.priced[self.quote]


def _own_quote(system: System) -> Quote:
    return Quote(
        system=system.id,
        unit_price=system.unit_price if system.orderable else [],
        lead_time_months=system.lead_time_months,
        deposit_fraction=system.deposit_fraction,
        order_cost=system.order_cost,
        order_multiple=system.order_multiple,
    )
