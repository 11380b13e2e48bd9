"""Writes the Markdown that the generated reference pages share."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table, with each cell on one line and any bar in it escaped."""
    lines = []
    for row in (header, ["---"] * len(header), *rows):
        cells = [" ".join(cell.split()).replace("|", r"\|") for cell in row]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def paragraphs(text: str) -> str:
    """A wrapped comment or docstring, with each of its paragraphs on one line."""
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n"))
