"""Writes a drafted mapping as YAML, with its doubts as comments."""

import json
import re
from collections.abc import Iterator

from fleetplan.files.mapping.draft import Draft, DraftEntry

DOUBT = "# CHECK:"
_NEEDS_NO_QUOTES = re.compile(r"(?!(null|Null|NULL)$)[\w$(](?:[\w ./%$€£()\[\]'&+-]*[\w%$)\]])?")
_OPENING = f"""\
# How to read a workbook as it is kept. Plan this file as any problem, and add other fields to it.
# After each heading stand its field and unit, or `unused`. Look at the lines that say {DOUBT[2:-1]}.
"""


def mapping_text(draft: Draft, workbook: str) -> str:
    """The problem file. `workbook` is the path of the workbook from that file's folder."""
    lines = [_OPENING]
    if not any(entry.heading_of("horizon.start") for entry in draft.entries):
        lines += [
            f"{DOUBT} the horizon is every whole quarter of the forecast. To choose your own, write as in:",
            "# horizon: {start: 2027-Q1, periods: 8}",
            "",
        ]
    if draft.quoted_systems:
        lines.append(
            "systems:  # Only quotes can be ordered. Remove `orderable` to offer the catalog's price too."
        )
        lines += [f"  - {{id: {system}, orderable: no}}" for system in draft.quoted_systems] + [""]
    lines += ["workbook:", f"  file: {_scalar(workbook)}", "  tables:"]
    for entry in draft.entries:
        lines += (f"    {line}" for line in _entry(entry))
    return "\n".join(lines) + "\n"


def _entry(entry: DraftEntry) -> Iterator[str]:
    yield f"- sheet: {_scalar(entry.sheet)}"
    yield f"  table: {entry.table}{_comment(entry.doubt)}"
    if entry.only_with:
        yield f"  only_with: {_scalar(entry.only_with)}"
    for name, value in entry.always.items():
        yield f"  always: {{{name}: {value}}}"
    yield "  rows:" if entry.runs_down else "  columns:"
    for heading, targets, doubt in entry.lines:
        listed = _scalar(targets[0]) if len(targets) == 1 else f"[{', '.join(targets)}]"
        yield f"    {_scalar(heading)}: {listed}{_comment(doubt)}"


def _scalar(text: str) -> str:
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else json.dumps(text, ensure_ascii=not text.isprintable())


def _comment(doubt: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in doubt)
    return f"  {DOUBT} {printable}" if doubt else ""
