"""The schema's names, and figures, as people write them."""

import re

from fleetplan.schema.tables import LABEL
from fleetplan.schema.words import number
from fleetplan.v1 import LedgerCategory

_CATEGORIES = {
    LedgerCategory.LEDGER_CATEGORY_BUILD: "Hall builds",
    LedgerCategory.LEDGER_CATEGORY_ORDER: "Freight and setup",
    LedgerCategory.LEDGER_CATEGORY_RENT: "Hall rent",
    LedgerCategory.LEDGER_CATEGORY_FIXED: "Hall fixed costs",
    LedgerCategory.LEDGER_CATEGORY_RENTAL: "Cloud rentals",
    LedgerCategory.LEDGER_CATEGORY_LEASE: "Leases",
    LedgerCategory.LEDGER_CATEGORY_POWER: "Grid and generation",
    LedgerCategory.LEDGER_CATEGORY_FEE: "Fees and removal",
    LedgerCategory.LEDGER_CATEGORY_TERMINAL_VALUE: "Residual value",
}
_SPELLINGS = {
    word.lower(): word
    for word in "IT kW kWh PUE GPU GPUs HBM KV GB TB Gbit BF16 FP8 FP4 PFLOPS TTFT TPOT NVLink".split()  # noqa: SIM905
}


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def category_name(category: LedgerCategory.ValueType) -> str:
    if category not in LedgerCategory.values():  # A newer server may know more.
        return f"Category {category}"
    plain = LedgerCategory.Name(category).removeprefix("LEDGER_CATEGORY_").lower()
    return _CATEGORIES.get(category) or heading(plain)


def heading(name: str) -> str:
    """`it_kw` as `IT kW`. A label's key stays as its user spelt it."""
    if name.startswith(LABEL):
        return f"Label: {name.removeprefix(LABEL)}"
    return capitalized(" ".join(_SPELLINGS.get(word, word) for word in re.split("[_.]", name)))


def about(value: float) -> str:
    """Whole from 10 up."""
    return number(round(value) if abs(value) >= 10 else value)


def exact_percent(share: float) -> str:
    return f"{number(100 * share)}%"


def power(kw: float) -> str:
    return f"{number(kw / 1000)} MW" if kw >= 1000 else f"{number(kw)} kW"
