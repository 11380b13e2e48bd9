"""Paragraphs, lists and tables."""

import textwrap
from collections.abc import Iterable, Sequence

Sections = list[tuple[str, list[str]]]  # Each has a title and lines.

WIDTH = 100
_LEAST_COLUMN = 8


def paragraph(text: str, indent: str = "", hang: str | None = None) -> list[str]:
    later = indent if hang is None else hang
    return textwrap.wrap(text, WIDTH, initial_indent=indent, subsequent_indent=later, break_on_hyphens=False)


def bullets(texts: Sequence[str], most_lines: int | None = None) -> list[str]:
    """With `most_lines`, as many as fit, but always the first."""
    lines: list[str] = []
    for shown, text in enumerate(texts):
        more = paragraph(text, "  - ", "    ")
        if lines and most_lines and len(lines) + len(more) + (shown + 1 < len(texts)) > most_lines:
            return [*lines, left_out(len(texts) - shown)]
        lines += more
    return lines


def left_out(rows: int) -> str:
    return f"  ... and {rows:,} more (see --details)"


def table(aligns: str, rows: Iterable[Sequence[str]], *, clip: bool = False, whole: int = 0) -> list[str]:
    """`aligns` has `<` or `>` for each column.

    With `clip`, the widest text gives way to fit the screen, but not in the first `whole` columns.
    """
    cells = list(rows)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    while clip and sum(widths) + 2 * len(widths) > WIDTH:
        widest = max(range(whole, len(widths)), key=lambda column: widths[column] * (aligns[column] == "<"))
        if widths[widest] <= _LEAST_COLUMN:
            break
        widths[widest] -= 1
    return [
        "".join(
            f"  {cell if len(cell) <= width else cell[: width - 3] + '...':{align}{width}}"
            for cell, align, width in zip(row, aligns, widths, strict=True)
        ).rstrip()
        for row in cells
    ]


def page(*sections: tuple[str, list[str]]) -> str:
    """Each section that has lines, under its title."""
    return "\n\n".join("\n".join([title, *lines] if title else lines) for title, lines in sections if lines)
