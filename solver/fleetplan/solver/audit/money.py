"""A payment, the kinds of payment, and what service left at the horizon's end is worth."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fleetplan.solver.audit.facts import Facts
from fleetplan.v1 import LedgerCategory as Category

CAPEX = (
    Category.LEDGER_CATEGORY_HARDWARE,
    Category.LEDGER_CATEGORY_BUILD,
    Category.LEDGER_CATEGORY_EQUIPMENT,
    Category.LEDGER_CATEGORY_POWER,
)
CREDIT = Category.LEDGER_CATEGORY_TERMINAL_VALUE
NOT_SPENDING = (CREDIT, Category.LEDGER_CATEGORY_RESALE, Category.LEDGER_CATEGORY_TAX)


class Payment(NamedTuple):
    """`owner` is the id of the row that the ledger books it to."""

    category: int
    period: int
    owner: str
    amount: float


def share_current(facts: Facts, age: int) -> float:
    return math.pow(1 - facts.problem.finance.obsolescence_per_year, facts.years(age))


def _share_left(facts: Facts, life: int, age: int) -> float:
    remaining = max(life - age, 0)
    per_period = -facts.years(1) * math.log1p(facts.problem.finance.discount_rate)
    if per_period > -1e-100:
        return remaining / life
    return math.expm1(per_period * remaining) / math.expm1(per_period * life)


def credit(facts: Facts, owner: str, price: float, since: int, life: int, *, ages: bool = True) -> Payment:
    """The terminal value of an asset. Halls and power do not become obsolete."""
    period = max(len(facts.periods), since)
    kept = _share_left(facts, life, period - since) * (share_current(facts, period - since) if ages else 1)
    return Payment(CREDIT, period, owner, -price * kept)


def less_interest(facts: Facts, price: float, since: int, stages: Iterable[tuple[int, float]]) -> float:
    """The price that an asset is valued at. `stages` has the period and the amount of each payment."""
    valued = max(len(facts.periods), since)
    saved = sum(
        amount - amount * facts.discount(period - valued) for period, amount in stages if period > valued
    )
    return max(price - saved / (1 - facts.problem.finance.tax_rate), 0)


def bill_credits(facts: Facts, owner: str, bill: float, term: range) -> Iterator[Payment]:
    """For the periods of a rental or a lease that lie past the horizon."""
    for period in range(max(term.start, len(facts.periods)), term.stop):
        yield Payment(CREDIT, period, owner, -bill * share_current(facts, period - term.start))
