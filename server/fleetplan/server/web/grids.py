"""A problem as grids of text to edit, which are its sheets, and the files that edited grids make."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from fleetplan import v1
from fleetplan.files.sheets.formatting import Content, format_number
from fleetplan.files.sheets.help_text import about, summary_of
from fleetplan.files.sheets.output import OutputSheet, OutputSheets
from fleetplan.files.writing import csv_of
from fleetplan.report.facts.names import heading

# The sheets that most edits are in. They come first, and open.
_MAIN = {
    "demand": "Demand",
    "workloads": "Workloads",
    "sites": "Halls",
    "quotes": "Quotes",
    "systems": "Systems",
    "cloud_offers": "Cloud offers",
    "budgets": "Budgets",
}
_ABOUT = {
    "demand": "The mean rate in each period. A workload that gives one figure has it under Workloads.",
    "systems": "The hardware that may be bought. An empty cell takes the catalog's figure.",
    "sites": "Each hall's power, cooling and costs.",
    "quotes": "Each vendor's price and terms for a system.",
}
# Fields that get a column although no row gives them.
_SPARE = (
    *("sites.id", "sites.it_power_kw", "sites.rack_positions", "sites.liquid_cooling"),
    *("quotes.id", "quotes.system", "quotes.unit_price", "quotes.lead_time_months", "quotes.max_deliveries"),
    *("finance.budgets.amount", "finance.budgets.first_period", "finance.budgets.last_period"),
)
_SPARE_IF_LISTED = ("systems.unit_price", "systems.lead_time_months", "systems.delivery_delay_months")
_WITH_DEFAULTS = ("systems", "sites", "quotes", "cloud_offers")
_GROUPED_FROM = 1e6  # A smaller number with a comma could be taken for a decimal.


@dataclass
class Grid:
    """One sheet. Its first row is its header."""

    name: str
    about: str
    headings: list[str]  # As a page shows them.
    hints: list[str]  # What each column means.
    rows: list[list[str]]
    defaults: dict[tuple[str, str], str]  # What an empty cell stands for, by its row's id and its header.
    faults: dict[tuple[int, int], list[str]] = field(default_factory=dict)  # By row and column, from 1.

    @property
    def title(self) -> str:
        return _MAIN.get(self.name) or self.name.replace("_", " ").replace(".", ": ").capitalize()

    @property
    def is_open(self) -> bool:
        return self.name in _MAIN or bool(self.faults)

    @cached_property
    def widths(self) -> list[int]:
        """The letters that each column's cells need room for."""
        least = (max(len(heading) // 3, 4) for heading in self.headings)  # For a heading of three lines.
        columns = zip(least, *self.rows[1:], strict=True)
        return [min(max(letters, *map(_room_for, cells)), 40) for letters, *cells in columns]


def grids_of(problem: v1.Problem, filled: v1.Problem) -> list[Grid]:
    """The grids, each with an empty row to fill in. `filled` has the defaults, if a plan shows them."""
    assumed = OutputSheets(filled)
    defaults = {
        sheet.name: _by_id(assumed.lines(sheet)) for sheet in assumed.sheets if sheet.name in _WITH_DEFAULTS
    }
    # To list one system is to take the catalog's others off the market, so no empty list invites that.
    output = OutputSheets(problem, _SPARE + (_SPARE_IF_LISTED if problem.systems else ()))
    grids = []
    for sheet in output.sheets:
        header, *rows = (list(map(_text, line)) for line in output.lines(sheet))
        grids.append(
            Grid(
                sheet.name,
                _ABOUT.get(sheet.name) or about(sheet.topic).partition(". ")[0].removesuffix(".") + ".",
                header if sheet.topic.column else list(map(_heading, header)),
                _hints(sheet, len(header)),
                [header, *rows, [""] * len(header)],
                defaults.get(sheet.name, {}),
            )
        )
    order = list(_MAIN)
    return sorted(grids, key=lambda grid: order.index(grid.name) if grid.name in order else len(order))


def files_of(grids: list[Grid]) -> list[v1.UploadedFile]:
    return [v1.UploadedFile(name=f"{grid.name}.csv", content=csv_of(grid.rows)) for grid in grids]


def _room_for(cell: str) -> int:
    """The letters of a cell that are worth showing. A converted figure may have a dozen decimals."""
    return len(cell) if not re.fullmatch(r"[1-9]\d*\.\d{4,}", cell) else cell.index(".") + 3


def _by_id(lines: list[list[Content]]) -> dict[tuple[str, str], str]:
    header, *rows = lines
    return {
        (str(row[0]), str(name)): _text(cell) for row in rows for name, cell in zip(header, row, strict=True)
    }


def _heading(text: str) -> str:
    """A column's heading in words, as `Rent per kW month (USD per kW-month)` is. A period or a key stays."""
    name, bracket, unit = text.partition(" (")
    if not re.fullmatch("[a-z_.]+", name):
        return text
    return heading(name.removeprefix("inference.")) + bracket + unit


def _hints(sheet: OutputSheet, width: int) -> list[str]:
    if sheet.topic.column or sheet.topic.table.parent is None:
        return [""] * width
    return [summary_of(slot.column.field) if slot.column else "" for slot in sheet.slots]


def _text(content: Content) -> str:
    if isinstance(content, str):
        return content
    return (
        f"{content:,.0f}"
        if content.is_integer() and _GROUPED_FROM <= content < 1e15
        else format_number(content)
    )
