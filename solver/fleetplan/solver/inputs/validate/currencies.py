"""Checks currency codes and exchange rates, and finds the money that they apply to."""

import re
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from fleetplan.schema.fields import default_of, entry_path, fields_of, is_map, rows_with, rule_of
from fleetplan.schema.words import number, quoted
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import Problem

_RATES = "problem.finance.exchange_rates"


def is_money(field: FieldDescriptor) -> bool:
    return rule_of(field).unit.startswith("money")


def money_in(row: Message, path: str) -> Iterator[tuple[str, Message, FieldDescriptor, Any]]:
    """The path, holder, field and value of all money that a row gives, at any depth."""
    for field, value in row.ListFields():
        if is_money(field):
            yield f"{path}.{field.name}", row, field, value
        elif isinstance(value, Message):
            yield from money_in(value, f"{path}.{field.name}")
        elif field.message_type and not is_map(field):
            for index, inner in enumerate(value):
                yield from money_in(inner, f"{path}.{field.name}[{index}]")


def rate_of(problem: Problem, code: str) -> float:
    """What one unit of a currency costs in the problem's, or 0 if it has no rate. No code gives 1."""
    return 1 if code in ("", _own_code(problem)) else problem.finance.exchange_rates.get(code, 0)


def usd_rate(problem: Problem) -> float:
    """What a dollar of the catalog costs in the problem's currency, or 0 if that is not known."""
    return rate_of(problem, "USD")


def check_currencies(problem: Problem, findings: Findings) -> None:
    own = _own_code(problem)
    if not _check_code(own, "problem.currency_code", findings):
        return
    for code, rate in sorted(problem.finance.exchange_rates.items()):
        if _check_code(code, entry_path(_RATES, code), findings) and code == own and rate != 1:
            description = (
                f"{own} is the problem's own currency. Remove this, and give what one unit of each other "
                f"currency costs in {own}."
            )
            findings.add("CONTRADICTION", entry_path(_RATES, code), description)
    for path, row in rows_with(problem, "currency_code"):
        code = row.currency_code
        if not _check_code(code, f"{path}.currency_code", findings) or code == own:
            continue
        if code not in problem.finance.exchange_rates:
            description = (
                f"{code} has no rate. Give what one {code} costs in {own}, in finance.exchange_rates."
            )
            findings.add("MISSING", f"{path}.currency_code", description)
        elif findings.clean(path, entry_path(_RATES, code)):
            _check_converted(row, path, rate_of(problem, code), findings)


def _own_code(problem: Problem) -> str:
    return problem.currency_code or str(default_of(fields_of(problem)["currency_code"]))


def _check_code(code: str, path: str, findings: Findings) -> bool:
    if findings.clean(path) and not re.fullmatch("[A-Z]{3}", code):
        findings.add("BAD_TEXT", path, f"{quoted(code)} is not a currency. Use a code such as USD or EUR.")
    return findings.clean(path)


def _check_converted(row: Message, path: str, rate: float, findings: Findings) -> None:
    for place, _, field, value in money_in(row, path):
        amounts = value.values() if is_map(field) else value
        most = rate * (max(amounts) if field.is_repeated else value)
        if most > (limit := rule_of(field).max):
            description = (
                f"Converted, it is {number(most)}, and the limit is {number(limit)}. Check it, and the rate."
            )
            findings.add("OUT_OF_RANGE", place, description)
