"""Drafts the mapping of a workbook, and marks what it is unsure of."""

import re
from collections.abc import Sequence
from contextlib import suppress

from fleetplan.files.mapping.draft.entry import DraftEntry
from fleetplan.files.mapping.draft.lists import as_list, signed_rentals
from fleetplan.files.mapping.draft.series import as_series
from fleetplan.files.mapping.draft.settings import as_settings
from fleetplan.files.mapping.draft.vocabulary import SYSTEM
from fleetplan.files.mapping.tables import KeptTable, tables_in
from fleetplan.files.products import product_named
from fleetplan.files.reading import FileError
from fleetplan.files.sheets.headings import is_note
from fleetplan.files.tables.cells import Sheet

_FISCAL_YEAR = re.compile(
    r"(?:fiscal|financial) year (?:starts|begins)\D{0,6}\d{0,2}\D{0,3}?"
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
    re.IGNORECASE,
)


class Draft:
    """The entries for a workbook's sheets, and what they suggest for the rest of the problem."""

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self.entries: list[DraftEntry] = []
        tables = []
        for sheet in sheets:
            if not sheet.is_hidden and not is_note(sheet.name):
                with suppress(FileError):  # A sheet of raw data may be too large to hold.
                    tables += tables_in(sheet)
        # The sites come first, since their names tell other columns apart.
        sites = [entry for table in tables if (entry := as_list(table, set())) and entry.table == "sites"]
        self._sites = {cell.text for entry in sites for cell in entry.cells_of("id")}
        for table in tables:
            self._add(table)
        remark = _FISCAL_YEAR.search(" ".join(table.title for table in tables))
        self.fiscal_year_starts = remark[1] if remark else ""

    def gives(self, setting: str) -> bool:
        return any(entry.heading_of(setting) for entry in self.entries)

    @property
    def quoted_systems(self) -> list[str]:
        """The catalog's systems that the workbook has quotes for."""
        cells = (cell for entry in self.entries if entry.table == "quotes" for cell in entry.cells_of(SYSTEM))
        return list(dict.fromkeys(filter(None, (product_named(SYSTEM, cell.text) for cell in cells))))

    def _add(self, table: KeptTable) -> None:
        listed = as_list(table, self._sites)
        series = as_series(table)
        settings = as_settings(table)
        if listed and len(listed.used_lines) >= len(settings.lines):
            self.entries += [listed, *signed_rentals(listed)]
            has_forecast_beside = series and listed.table == "workloads" and not series.heading_of("period")
            if series and has_forecast_beside:
                series.lines = series.used_lines
                listed.drop(series.heading_of("unit"))
                self.entries.append(series)
        elif series and len(settings.lines) < 2:
            self.entries.append(series)
        elif settings.lines:
            self._add_settings(settings)

    def _add_settings(self, settings: DraftEntry) -> None:
        """One entry holds all the settings of a sheet."""
        for earlier in self.entries:
            if earlier.table == "settings" and earlier.source.sheet is settings.source.sheet:
                earlier.lines += settings.lines
                return
        self.entries.append(settings)
