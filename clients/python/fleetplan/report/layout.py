"""Lays out paragraphs, lists and tables as lines for a terminal."""

import textwrap
from collections.abc import Iterable, Sequence

WIDTH = 100
INDENT = "  "
NO_BREAK = "\xa0"  # A space at which a paragraph is not wrapped.
_NARROWEST_COLUMN = 8


def paragraph(text: str, indent: str = "", hang: str | None = None) -> list[str]:
    """Wrapped text. `hang` indents the lines after the first, if they differ from it."""
    later = indent if hang is None else hang
    lines = textwrap.wrap(text, WIDTH, initial_indent=indent, subsequent_indent=later, break_on_hyphens=False)
    return [line.replace(NO_BREAK, " ") for line in lines]


def bullets(texts: Sequence[str], most_lines: int | None = None) -> list[str]:
    """A list. With `most_lines` it has as many items as fit, but always the first."""
    lines: list[str] = []
    for shown, text in enumerate(texts):
        more = paragraph(text, "  - ", "    ")
        kept_for_the_count = 1 if shown + 1 < len(texts) else 0
        if lines and most_lines and len(lines) + len(more) + kept_for_the_count > most_lines:
            return [*lines, left_out(len(texts) - shown)]
        lines += more
    return lines


def left_out(rows: int) -> str:
    return f"  ... and {rows:,} more (see --details)"


def table(aligns: str, rows: Iterable[Sequence[str]], *, clip: bool = False, whole: int = 0) -> list[str]:
    """Rows in columns. `aligns` has `<` or `>` for each column.

    With `clip`, the widest text gives way to fit the screen, but not in the first `whole` columns.
    """
    cells = list(rows)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    clippable = [index for index in range(whole, len(widths)) if aligns[index] == "<"]
    while clip and clippable and sum(widths) + len(INDENT) * len(widths) > WIDTH:
        widest = max(clippable, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST_COLUMN:
            break
        widths[widest] -= 1
    return ["".join(map(_cell, row, aligns, widths)).rstrip() for row in cells]


def _cell(text: str, align: str, width: int) -> str:
    fitted = text if len(text) <= width else text[: width - 3] + "..."
    return f"{INDENT}{fitted:{align}{width}}"


def page(*parts: tuple[str, Sequence[str]]) -> str:
    """Each part that has lines, under its title."""
    return "\n\n".join("\n".join([title, *lines] if title else lines) for title, lines in parts if lines)
