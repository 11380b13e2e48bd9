"""Writes a drafted mapping as YAML, with its doubts as comments."""

import json
import re
from collections.abc import Iterator

from fleetplan.files.mapping.draft import Draft
from fleetplan.files.mapping.draft.entry import DraftEntry

DOUBT = "# CHECK:"
_NEEDS_NO_QUOTES = re.compile(r"(?!(null|Null|NULL)$)[\w$(](?:[\w ./%$€£()\[\]'&+-]*[\w%$)\]])?")
_OPENING = f"""\
# How to read a workbook as it is kept. Plan this file as any problem, and add other fields to it.
# After each heading stand its field and unit, or `unused`. Look at the lines that say {DOUBT[2:-1]}.
"""


def mapping_text(draft: Draft, workbook: str) -> str:
    """The problem file. `workbook` is the path of the workbook from that file's folder."""
    lines = [_OPENING]
    if not draft.gives("horizon.start"):
        lines += [
            f"{DOUBT} the horizon is every whole quarter of the forecast. To choose your own, write as in:",
            "# horizon: {start: 2027-Q1, periods: 8}",
            "",
        ]
    if draft.fiscal_year_starts and not draft.gives("horizon.fiscal_year_start_month"):
        remark = _comment("as a title says. A fiscal year is named for the year in which it ends")
        lines += [f"horizon: {{fiscal_year_start_month: {draft.fiscal_year_starts}}}{remark}", ""]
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
    yield f"- sheet: {_scalar(entry.source.sheet.name)}"
    yield f"  table: {entry.table}{_comment(entry.doubt)}"
    if entry.only_with:
        yield f"  only_with: {_scalar(entry.only_with)}"
    if entry.exceptions:
        yield f"  except: {_one_or_more(entry.exceptions)}"
    for name, value in entry.always.items():
        yield f"  always: {{{name}: {value}}}"
    yield "  rows:" if entry.runs_down else "  columns:"
    for line in entry.lines:
        yield f"    {_scalar(line.heading)}: {_one_or_more(line.written)}{_comment(line.doubt)}"


def _one_or_more(texts: list[str]) -> str:
    if len(texts) == 1:
        return _scalar(texts[0])
    return f"[{', '.join(json.dumps(text) if '[' in text else _scalar(text) for text in texts)}]"


def _scalar(text: str) -> str:
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else json.dumps(text, ensure_ascii=not text.isprintable())


def _comment(doubt: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in doubt)
    return f"  {DOUBT} {printable}" if doubt else ""
