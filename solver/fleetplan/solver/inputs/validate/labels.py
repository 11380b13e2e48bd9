"""Checks labels, which become columns of a plan's tables and are copied to each line of its ledger."""

import re

from fleetplan.schema.fields import entry_path, rows_with
from fleetplan.schema.words import quoted
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import Problem

MAX_KEYS = 30
MAX_KEY_LENGTH = 60
MAX_VALUE_LENGTH = 100
_KEY = re.compile(r"\w+([ ./-]\w+)*")


def check_labels(problem: Problem, findings: Findings) -> None:
    spellings: dict[str, str] = {}
    for path, row in rows_with(problem, "labels"):
        for key, value in sorted(row.labels.items()):
            if findings.clean(place := entry_path(f"{path}.labels", key)):
                _check_label(key, value, place, spellings, findings)


def _check_label(key: str, value: str, path: str, spellings: dict[str, str], findings: Findings) -> None:
    if len(key) > MAX_KEY_LENGTH or not _KEY.fullmatch(key):
        description = (
            f"{quoted(key)} cannot name a label. Use up to {MAX_KEY_LENGTH} letters and digits, "
            "as in cost_centre."
        )
        findings.add("BAD_TEXT", path, description)
    elif len(value) > MAX_VALUE_LENGTH:
        description = f"{quoted(value)} is too long. Cut it to {MAX_VALUE_LENGTH} characters."
        findings.add("BAD_TEXT", path, description)
    elif len(spellings) == MAX_KEYS and key.casefold() not in spellings:
        findings.add("TOO_LARGE", path, f"A problem may have {MAX_KEYS} kinds of label. Remove this one.")
    elif (first := spellings.setdefault(key.casefold(), key)) != key:
        findings.add("CONTRADICTION", path, f"Elsewhere this label is {quoted(first)}. Spell both alike.")
