"""A payment, and the kinds of payment."""

from typing import NamedTuple

from fleetplan.v1 import LedgerCategory as Category

CAPEX = (
    Category.LEDGER_CATEGORY_HARDWARE,
    Category.LEDGER_CATEGORY_BUILD,
    Category.LEDGER_CATEGORY_EQUIPMENT,
    Category.LEDGER_CATEGORY_POWER,
)
RESIDUAL_VALUE = Category.LEDGER_CATEGORY_TERMINAL_VALUE
OPENING_VALUE = Category.LEDGER_CATEGORY_OPENING_VALUE
NOT_SPENDING = (RESIDUAL_VALUE, OPENING_VALUE, Category.LEDGER_CATEGORY_RESALE, Category.LEDGER_CATEGORY_TAX)


class Payment(NamedTuple):
    """An amount in one period. `owner` is the id of the row that the ledger books it to."""

    category: int
    period: int
    owner: str
    amount: float
