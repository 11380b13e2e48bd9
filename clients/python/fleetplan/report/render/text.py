"""Renders sections as plain text, 100 columns wide."""

import math
from collections.abc import Iterable

from fleetplan.report import blocks, layout
from fleetplan.report.blocks import AnyBlock, CellType, CellValue, Column, Medium, Section, Table
from fleetplan.report.charts import FanChart, Tornado
from fleetplan.report.column import in_words, signed
from fleetplan.report.layout import INDENT
from fleetplan.schema.words import money

_LONGEST_HEADING = 11
_FAN_ROWS = 6
_FAN_WIDTH = 56
_TORNADO_WIDTH = 14  # Letters on each side.


def render(sections: Iterable[Section], currency: str = "USD", medium: Medium = Medium.SCREEN) -> str:
    """The text of some sections. A block goes under its own title, or else, if first, under its section's."""
    parts = []
    for section in blocks.shown_in(sections, medium):
        pending_title = section.title
        for block in section.blocks:
            title, lines = _block(block, INDENT if section.title else "", currency, medium)
            if lines:
                parts.append((title or pending_title, lines))
                pending_title = ""
    return layout.page(*parts)


def _block(block: AnyBlock, indent: str, currency: str, medium: Medium) -> tuple[str, list[str]]:
    match block:
        case blocks.Paragraph():
            return "", layout.paragraph(f"{block.lead} {block.text}".strip(), indent)
        case blocks.Bullets():
            return block.title, layout.bullets([str(item) for item in block.items])
        case blocks.Preformatted():
            return "", list(block.lines)
        case Table():
            return block.title, _table(block, currency, medium)
        case blocks.Charts(charts=[FanChart() as fan, *_]):
            return fan.title, _fan(fan, currency)
        case blocks.Charts(charts=[Tornado() as tornado, *_]):
            return tornado.title, _tornado(tornado, currency)
    return "", []


def _table(whole: Table, currency: str, medium: Medium) -> list[str]:
    """A table's figures in columns, and then its prose as a list."""
    table, left_out = whole.shown_in(medium)
    table = table.with_range_rows()
    cells_by_column = zip(*table.rows, *table.total_rows(), strict=True)
    grid, prose = [], []
    for column, cells in zip(table.columns, cells_by_column, strict=False):
        words = _cells(column, cells, currency, table.to_the_cent)
        if column.type is CellType.PROSE:
            prose.append(words)
        else:
            grid.append((column, words))
    lines = _grid(grid, clip=medium is Medium.SCREEN, whole=0 if table.clip_keys else table.key_columns)
    if left_out:
        lines.append(layout.left_out(left_out))
    sentences = [" ".join(filter(None, row)) for row in zip(*prose, strict=True)]
    listed = [f"{row[0]}: {text}" for row, text in zip(table.rows, sentences, strict=False) if text]
    if listed:
        lines += ["", *layout.bullets(listed), *([""] if table.note else [])]
    intro = [*layout.paragraph(table.intro, INDENT), ""] if table.intro else []
    return intro + lines + layout.paragraph(table.note, INDENT)


def _cells(column: Column, cells: tuple[CellValue, ...], currency: str, to_the_cent: bool) -> list[str]:
    if not to_the_cent or column.type not in (CellType.MONEY, CellType.PRICE):
        return [in_words(cell, column.type, currency) for cell in cells]
    amounts = [cell if isinstance(cell, int | float) else None for cell in cells]
    cents = any(round(amount, 2) % 1 for amount in amounts if amount)
    return ["" if each is None else money(each, currency, exact=True, always_cents=cents) for each in amounts]


def _grid(grid: list[tuple[Column, list[str]]], *, clip: bool, whole: int) -> list[str]:
    """Columns under their headings. Long headings take two lines if that narrows a table that is too wide."""
    headings = [column.heading for column, _ in grid]
    aligns = "".join(">" if column.is_number else "<" for column, _ in grid)
    body = list(zip(*(cells for _, cells in grid), strict=True))
    on_one_line = [tuple(headings)]
    on_two_lines = list(zip(*map(_two_lines, headings), strict=True))
    wide, narrow = (max(map(len, layout.table(aligns, each + body))) for each in (on_one_line, on_two_lines))
    header = on_two_lines if wide > layout.WIDTH and narrow < wide else on_one_line
    return layout.table(aligns, [*filter(any, header), *body], clip=clip, whole=whole)


def _two_lines(heading: str) -> tuple[str, str]:
    words = heading.split() if len(heading) > _LONGEST_HEADING else [heading]
    cuts = [(" ".join(words[:at]), " ".join(words[at:])) for at in range(len(words))]
    return min(cuts, key=lambda lines: max(map(len, lines)))


def _fan(fan: FanChart, currency: str) -> list[str]:
    """A bar for each of a few periods, at even steps back from the last."""
    line = fan.lines
    lowest, low, middle, high, highest = line
    key = f"Key: - is {lowest} to {highest}, = and the figures are {low} to {high}, o is {middle}"
    layers = [("-", line[lowest], line[highest]), ("=", line[low], line[high])]
    if fan.reference:
        key += f", | is {fan.reference.label.lower()}"
        reference = [value or 0 for value in fan.reference.values]
        layers.append(("|", reference, reference))
    layers.append(("o", line[middle], line[middle]))
    peak = max(max(highs) for _, _, highs in layers)
    if peak <= 0:
        return []
    step = math.ceil(len(fan.periods) / _FAN_ROWS)
    cell_type = CellType.MONEY if fan.is_money else CellType.NUMBER
    rows = []
    for period in reversed(range(len(fan.periods) - 1, -1, -step)):
        bar = [" "] * _FAN_WIDTH
        for mark, *ends in layers:
            first, last = (round(max(end[period], 0) / peak * (_FAN_WIDTH - 1)) for end in ends)
            bar[first : last + 1] = mark * (last + 1 - first)
        figures = (in_words(line[name][period], cell_type, currency) for name in (low, high))
        rows.append((fan.periods[period], "".join(bar), " to ".join(figures)))
    return layout.table("<<>", rows) + layout.paragraph(key, INDENT)


def _tornado(tornado: Tornado, currency: str) -> list[str]:
    """Bars of # on either side of zero. One row alone has nothing to be compared with, and is not drawn."""
    peak = max(abs(end) for row in tornado.rows for end in row.ends)
    if len(tornado.rows) < 2 or not peak:
        return []
    rows = []
    for row in tornado.rows:
        left, right = ("#" * round(_TORNADO_WIDTH * abs(end) / peak) for end in row.ends)
        least, most = (signed(end, currency) if end else "" for end in row.ends)
        rows.append((row.name, least, f"{left:>{_TORNADO_WIDTH}}|{right:<{_TORNADO_WIDTH}}", most))
    return layout.table("<>><", rows, clip=True)
