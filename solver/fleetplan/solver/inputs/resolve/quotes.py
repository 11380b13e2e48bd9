"""Every way to order units, as one table."""

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import Bools, Ints
from fleetplan.solver.inputs.resolve.table import InputTable
from fleetplan.v1 import Problem, Quote, System


class Quotes(InputTable):
    """Each system is its own first quote, which has no id. The problem's quotes follow."""

    def __init__(self, problem: Problem, systems: InputTable, calendar: Calendar) -> None:
        rows = [*map(_own_quote, problem.systems), *problem.quotes]
        labels = [f"{row.system} from {row.id}" if row.id else row.system for row in rows]
        super().__init__("quote", rows, calendar, labels)
        self.axis = self.axis._replace(details=[{"system": row.system, "quote": row.id} for row in rows])
        self.position = {(row.system, row.id): position for position, row in enumerate(rows)}
        self.index = {row.id: position for position, row in enumerate(rows) if row.id}
        self.system = self.among(systems, "system")
        self.is_lease = self.given("lease_term_months")
        self.priced: Bools = self.is_lease | np.array([bool(row.unit_price) for row in rows], dtype=bool)
        self.listed: Ints = np.arange(len(systems), len(rows))  # Those of `problem.quotes`.


def _own_quote(system: System) -> Quote:
    return Quote(
        system=system.id,
        unit_price=system.unit_price if system.orderable else [],
        lead_time_months=system.lead_time_months,
        deposit_fraction=system.deposit_fraction,
        order_cost=system.order_cost,
        order_multiple=system.order_multiple,
    )
