"""The schema's names, and figures, as people write them."""

import re
from collections.abc import Sequence

from fleetplan.schema.tables import LABEL
from fleetplan.schema.words import count, number
from fleetplan.v1 import BudgetKind, BudgetUsage, Grade, LedgerCategory, Source

_CATEGORIES = {
    LedgerCategory.LEDGER_CATEGORY_BUILD: "Site builds",
    LedgerCategory.LEDGER_CATEGORY_ORDER: "Freight and setup",
    LedgerCategory.LEDGER_CATEGORY_RENT: "Site rent",
    LedgerCategory.LEDGER_CATEGORY_FIXED: "Site fixed costs",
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


def uncapitalized(text: str) -> str:
    return text[:1].lower() + text[1:]


def category_name(category: LedgerCategory.ValueType) -> str:
    if category not in LedgerCategory.values():  # A newer server may know more.
        return f"Category {category}"
    plain = LedgerCategory.Name(category).removeprefix("LEDGER_CATEGORY_").lower()
    return _CATEGORIES.get(category) or heading(plain)


def budget_kind(budget: BudgetUsage) -> str:
    """A budget's kind in a word. It is never "signed", which would be taken for a budget that is approved."""
    return BudgetKind.Name(budget.kind).removeprefix("BUDGET_KIND_").lower().replace("signed", "signing")


def heading(name: str) -> str:
    """A field's name as a heading: `it_kw` gives `IT kW`. A label's key stays as its user spelt it."""
    if name.startswith(LABEL):
        return f"Label: {name.removeprefix(LABEL)}"
    return capitalized(" ".join(_SPELLINGS.get(word, word) for word in re.split("[_.]", name)))


def exact_percent(share: float) -> str:
    return f"{number(100 * share)}%"


def power(kw: float) -> str:
    return f"{number(kw / 1000)} MW" if kw >= 1000 else f"{number(kw)} kW"


def provenance(source: Source) -> str:
    """Where a catalog's figure comes from, with its grade and date."""
    grade = Grade.Name(source.grade).removeprefix("GRADE_").replace("_", " ").lower() if source.grade else ""
    notes = ", ".join(filter(None, (grade, source.date)))
    return f"{source.citation}{f' [{notes}]' if notes else ''}. {source.note}".strip()


def gpu_range(counts: Sequence[int]) -> str:
    """The least and the most of some counts, as in `8 to 16 GPUs`."""
    most = count(max(counts), "GPU")
    return f"{min(counts):,} to {most}" if min(counts) < max(counts) else most
