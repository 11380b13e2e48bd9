"""A problem as grids of text to edit, which are its sheets, and the files that edited grids make."""

from dataclasses import dataclass, field
from functools import cached_property

from fleetplan import v1
from fleetplan.files.sheets.formatting import Content, format_number
from fleetplan.files.sheets.help_text import about, summary_of
from fleetplan.files.sheets.output import OutputSheet, OutputSheets
from fleetplan.files.writing import csv_of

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
# Fields that get a column although no row gives them.
_SPARE = (
    *("sites.id", "sites.it_power_kw", "sites.rack_positions", "sites.liquid_cooling"),
    *("quotes.id", "quotes.system", "quotes.unit_price", "quotes.lead_time_months", "quotes.max_deliveries"),
    *("finance.budgets.amount", "finance.budgets.first_period", "finance.budgets.last_period"),
)
_SPARE_IF_LISTED = ("systems.unit_price", "systems.lead_time_months", "systems.delivery_delay_months")
_GROUPED_FROM = 1e6  # A smaller number with a comma could be taken for a decimal.


@dataclass
class Grid:
    """One sheet. Its first row is its header."""

    name: str
    about: str
    hints: list[str]  # What each column means.
    rows: list[list[str]]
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
        return [min(max(4, *map(len, cells)), 40) for cells in zip(*self.rows[1:], strict=True)]


def grids_of(problem: v1.Problem) -> list[Grid]:
    """The grids, each with an empty row to fill in."""
    # To list one system is to take the catalog's others off the market, so no empty list invites that.
    output = OutputSheets(problem, _SPARE + (_SPARE_IF_LISTED if problem.systems else ()))
    grids = []
    for sheet in output.sheets:
        rows = [list(map(_text, line)) for line in output.lines(sheet)]
        grids.append(
            Grid(sheet.name, about(sheet.topic), _hints(sheet, len(rows[0])), [*rows, [""] * len(rows[0])])
        )
    order = list(_MAIN)
    return sorted(grids, key=lambda grid: order.index(grid.name) if grid.name in order else len(order))


def files_of(grids: list[Grid]) -> list[v1.UploadedFile]:
    return [v1.UploadedFile(name=f"{grid.name}.csv", content=csv_of(grid.rows)) for grid in grids]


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
