"""Periods and systems as a board knows them: `FY28 Q1` for `2028-Q1`, and `2 GB300 NVL72 racks`."""

import re
from collections import Counter

from fleetplan.schema.fields import rows_of
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count
from fleetplan.v1 import Plan, System

_DATE = r"\d{1,2} [A-Z][a-z]+ \d{4}"  # Its year is the calendar's.
_NOUNS = ("rack", "server")
_NAMED_BY_USERS = (
    *("sites", "workloads", "quotes", "cloud_offers", "serverless_offers", "signed_orders", "signed_rentals"),
    *("existing_fleet", "equipment", "campuses", "power_options", "cloud_commitments"),
)


class Vocabulary:
    """A plan's names for its periods and systems. A plan that lacks its problem keeps the systems' ids."""

    def __init__(self, plan: Plan) -> None:
        problem = plan.provenance.problem
        self._is_fiscal = plan.horizon.fiscal_year_start_month > 1
        self._calendar = Calendar.of(plan.horizon) if plan.horizon.start else None
        self._systems = {system.id: system for system in problem.systems}
        rows = (row for _, row in rows_of(problem, *_NAMED_BY_USERS) if not getattr(row, "continues", ""))
        # An id that holds a system's or a period's name is the user's own text, and stays as it is.
        own = [row.id for row in rows if " " in row.id and row.id not in self._systems]
        years = self._calendar.labels if self._calendar and self._calendar.months == 12 else []
        self._pattern = re.compile(
            rf"(?<![\w-])(?:{_any_of(own)}|{_DATE}|(?P<whole_year>{_any_of(years)})"
            rf"|(?P<year>\d{{4}})-(?P<quarter>Q[1-4])"
            rf"|(?:(?P<count>\d[\d,]*) (?P<link>x|more|fewer) )?(?P<system>{_any_of(list(self._systems))}))"
            r"(?![\w-])"
        )

    def in_words(self, text: str) -> str:
        """The text with each period, system and count of units under its everyday name."""
        return self.product(text) if text in self._systems else self._pattern.sub(self._replacement, text)

    def product(self, system: str) -> str:
        """A system's product name, without the word for one unit of it."""
        name = self._systems.get(system, System()).display_name or system
        stem, _, last = name.rpartition(" ")
        return stem if stem and last in _NOUNS else name

    def noun(self, system: str) -> str:
        """The word for one unit of a system."""
        if (row := self._systems.get(system)) is None:
            return "unit"
        last = row.display_name.rpartition(" ")[2]
        return last if last in _NOUNS else "server" if row.max_units_per_rack > 1 else "rack"

    def units(self, amount: int, system: str, adjective: str = "") -> str:
        """So many units, as in `2 more GB300 NVL72 racks`."""
        noun, product = self.noun(system), self.product(system)
        if product == system:
            return f"{count(amount, f'{adjective} {noun}'.strip())} of {system}"
        return count(amount, f"{adjective} {product} {noun}".strip())

    def year(self, year: int | str) -> str:
        return f"FY{str(year)[-2:]}" if self._is_fiscal else str(year)

    def years(self) -> dict[int, str]:
        """The heading of each fiscal year of the horizon, which says if only some of it is covered."""
        assert self._calendar
        periods = Counter(map(self._calendar.year_of, range(self._calendar.periods)))
        months = {year: total * self._calendar.months for year, total in periods.items()}
        return {
            year: self.year(year) + (f" ({part} months)" if part < 12 else "")
            for year, part in months.items()
        }

    def _replacement(self, found: re.Match[str]) -> str:
        if found["whole_year"]:
            return self.year(found["whole_year"])
        if found["quarter"]:
            return f"{self.year(found['year'])} {found['quarter']}" if self._is_fiscal else found[0]
        if found["count"]:
            adjective = "" if found["link"] == "x" else found["link"]
            return self.units(int(found["count"].replace(",", "")), found["system"], adjective)
        is_a_plain_word = not found["system"] or found["system"].isalpha()  # As `air` is.
        return found[0] if is_a_plain_word else self.product(found["system"])


def _any_of(names: list[str]) -> str:
    """A pattern for any of these texts, the longest first. With none, it matches nothing."""
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
