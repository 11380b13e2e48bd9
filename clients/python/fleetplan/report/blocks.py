"""The vocabulary in which everything is reported: sections of paragraphs, lists, tables and charts.

A block says what to tell, and each renderer decides how it looks. A block or a column with nothing in it
is left out, and so is a section with no blocks left, so no caller needs to check for that.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum, Flag, auto
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from google.protobuf.message import Message

from fleetplan.report.charts import Chart


class Medium(Flag):
    """Where a block or a column is shown."""

    SCREEN = auto()  # What a command prints by default.
    DETAILS = auto()  # What it prints with `--details`.
    PAGE = auto()
    WORKBOOK = auto()
    TEXT = SCREEN | DETAILS
    FILES = PAGE | WORKBOOK
    DATA = DETAILS | WORKBOOK  # For tables that are too long for a page.
    ALL = TEXT | FILES


class Tone(Flag):
    """How much prose stands out, in a page or a workbook."""

    PLAIN = 0
    HEADLINE = auto()
    NOTE = auto()
    CAUTION = auto()
    ALERT = auto()


class CellType(Enum):
    """What a column holds. The module `column` describes each type, and makes columns of it."""

    TEXT = auto()
    PROSE = auto()
    COUNT = auto()
    NUMBER = auto()
    DECIMAL = auto()
    SHARE = auto()
    ERROR_BAND = auto()
    MONEY = auto()
    PRICE = auto()
    CHANGE = auto()


@dataclass(frozen=True)
class Quantity:
    """A number in a cell that needs more than its value.

    A workbook gets the `formula`, and saves `value` with it. A formula names cells in braces: `{Net}` is
    this row's cell in the column Net, and `{Net:all}` is the whole column. After the colon may also come
    `first`, `above`, or the first cell of a row, as in `{Net:Total}`. `{Ledger!Amount:all}` is in the table
    whose sheet or title is Ledger. No user's text may go into a formula.
    """

    value: float
    formula: str = ""
    type: CellType | None = None  # In place of the column's.
    range: tuple[float | None, float | None] | None = None  # None is an end that is unknown.
    input_name: str = ""  # Makes it a cell for the reader to change, which formulas call by this name.


CellValue: TypeAlias = str | float | Quantity | None


@dataclass(frozen=True)
class Column:
    """A table's column.

    `source` gives its cell from a record: a function, or the path of an attribute such as `variant.capex`.
    By default it is the heading in snake case. An optional field that is unset gives an empty cell.
    """

    type: CellType
    heading: str
    source: str | Callable[[Any], CellValue] = ""
    media: Medium = Medium.ALL
    marked: str = ""  # Cells with this text stand out.

    @property
    def is_number(self) -> bool:
        return self.type not in (CellType.TEXT, CellType.PROSE)

    @property
    def field(self) -> str:
        """The heading in snake case."""
        return self.heading.lower().replace(" ", "_")

    def cell(self, record: Any) -> CellValue:
        if callable(self.source):
            return self.source(record)
        for name in (self.source or self.field).split("."):
            is_optional = isinstance(record, Message) and record.DESCRIPTOR.fields_by_name[name].has_presence
            if is_optional and not record.HasField(name):
                return None
            record = getattr(record, name)
        return record  # type: ignore[no-any-return]


class TotalRow(NamedTuple):
    """A row under a table: a label for the first column, and other cells by their heading."""

    label: str
    cells: Mapping[str, CellValue]


class Link(NamedTuple):
    """A sentence that is followed by "See `label`.", which a page links to the section with this anchor."""

    text: str
    label: str
    anchor: str

    def __str__(self) -> str:
        return f"{self.text} See {self.label}.".strip()


@dataclass(frozen=True, kw_only=True)
class BaseBlock:
    """What every block has. A workbook holds a block only if the block or its section names a sheet."""

    media: Medium = Medium.ALL
    sheet: str = ""


@dataclass(frozen=True)
class Paragraph(BaseBlock):
    """Running text, after a `lead` in bold."""

    text: str = ""
    tone: Tone = Tone.PLAIN
    lead: str = ""


@dataclass(frozen=True)
class Bullets(BaseBlock):
    """A list of sentences. A page shows the first `most`."""

    title: str
    items: Sequence[str | Link]
    tone: Tone = Tone.PLAIN
    numbered: bool = False
    most: int | None = None


@dataclass(frozen=True)
class Preformatted(BaseBlock):
    """Lines that are already laid out for a terminal. A page or a workbook leaves them out."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Charts(BaseBlock):
    """Charts of one kind, with one legend. `intro` says how to read them, and `note` what they leave out."""

    charts: Sequence[Chart]
    _: KW_ONLY
    title: str = ""
    intro: str = ""
    note: str = ""
    height: float = 1.1  # Inches for each, in a page.
    sheet: str = "Charts"


@dataclass(frozen=True)
class Table(BaseBlock):
    """A row for each record. A record that is a list holds its cells in order.

    A table that names a sheet opens that sheet, with filters and a frozen header.
    """

    title: str
    records: Sequence[Any]
    columns: Sequence[Column]
    _: KW_ONLY
    totals: Sequence[TotalRow] = ()
    intro: str = ""
    note: str = ""
    most: int = 20  # Rows in a page.
    most_on_screen: int | None = None
    key_columns: int = 0  # How many columns name a row. A sheet keeps them in view.
    clip_keys: bool = True  # Whether the screen may shorten those to fit.
    to_the_cent: bool = False  # Whether text gives money in full.
    keep_empty: bool = False
    strong_rows: Sequence[str] = ()  # The first cells of rows that stand out, such as subtotals.

    @classmethod
    def for_sheet(
        cls, sheet: str, records: Sequence[Any], columns: Sequence[Column], note: str, **options: Any
    ) -> "Table":
        """A table that only a workbook has, on a sheet of its own."""
        return cls("", records, columns, note=note, media=Medium.WORKBOOK, sheet=sheet, **options)

    @cached_property
    def rows(self) -> list[list[CellValue]]:
        return [
            record if isinstance(record, list) else [column.cell(record) for column in self.columns]
            for record in self.records
        ]

    def shown_in(self, medium: Medium) -> tuple["Table", int]:
        """The table with only the rows and columns that a medium shows, and the count of rows left out."""
        most = {Medium.SCREEN: self.most_on_screen, Medium.PAGE: self.most}.get(medium)
        rows = self.rows[:most]
        kept = [
            index
            for index, column in enumerate(self.columns)
            if medium in column.media and (not rows or any(row[index] not in (None, "") for row in rows))
        ]
        records = [[row[index] for index in kept] for row in rows]
        shown = replace(self, records=records, columns=[self.columns[index] for index in kept])
        return shown, len(self.rows) - len(rows)

    def total_rows(self) -> list[list[CellValue]]:
        return [
            [row.label, *(row.cells.get(each.heading) for each in self.columns[1:])] for row in self.totals
        ]

    def with_range_rows(self) -> "Table":
        """The table with two more rows under each row that has ranges: their low ends, and their high."""
        records = []
        for row in self.rows:
            records.append(row)
            if any(isinstance(cell, Quantity) and cell.range for cell in row):
                for end, label in enumerate(("  at least", "  at most")):
                    records.append([label, *(_end_of_range(cell, end) for cell in row[1:])])
        return replace(self, records=records)


def _end_of_range(cell: CellValue, end: int) -> CellValue:
    if not isinstance(cell, Quantity) or not cell.range:
        return None
    value = cell.range[end]
    return "unknown" if value is None else Quantity(value, type=cell.type)


class KeyFigures(Table):
    """A table of one row, which a page shows as tiles."""


AnyBlock: TypeAlias = Paragraph | Bullets | Preformatted | Charts | Table


@dataclass(frozen=True)
class Section:
    """Blocks under a heading, or under none."""

    title: str
    blocks: Sequence[AnyBlock]
    _: KW_ONLY
    anchor: str = ""
    sheet: str = ""  # For those of its blocks that name none.
    caution: str | Link = ""  # What must be known before signing. A file lists it among the risks.
    fine_print: bool = False
    in_paper: bool = False  # Whether a page has it in the board paper, and not in the appendix.


def shown_in(sections: Iterable[Section], medium: Medium) -> list[Section]:
    """The sections with only the blocks that a medium shows, less any that are empty."""
    kept = []
    for section in sections:
        blocks = [block for block in section.blocks if medium in block.media and _has_content(block)]
        if blocks:
            kept.append(replace(section, blocks=blocks))
    return kept


def _has_content(block: AnyBlock) -> bool:
    match block:
        case Paragraph():
            return bool(block.lead or block.text)
        case Bullets():
            return bool(block.items)
        case Preformatted():
            return bool(block.lines)
        case Charts():
            return bool(block.charts)
    return bool(block.records) or block.keep_empty
