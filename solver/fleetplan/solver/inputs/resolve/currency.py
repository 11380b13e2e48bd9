"""Brings all money into the problem's currency, so that no later step knows of another."""

from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from fleetplan.schema.fields import assign, is_map, rows_with
from fleetplan.solver.inputs.resolve.assumptions import Assumptions
from fleetplan.solver.inputs.validate.currencies import money_in, rate_of
from fleetplan.v1 import ExistingUnits, Origin, Problem


def convert_rows(problem: Problem, assumed: Assumptions) -> None:
    """Convert each row that names another currency. Do so before any row takes a price from elsewhere."""
    for path, row in rows_with(problem, "currency_code"):
        code = row.currency_code
        rate = rate_of(problem, code)
        row.ClearField("currency_code")
        if rate and code != problem.currency_code:
            for _, holder, field, value in list(money_in(row, path)):
                assign(holder, field, converted(field, value, rate))
            subject = row.id or (f"{row.system} in {row.site}" if isinstance(row, ExistingUnits) else "")
            value = f"{code}, converted at {rate:.10g}"
            assumed.note(f"{path}.currency_code", subject, value, origin=Origin.ORIGIN_EXCHANGE_RATE)


def converted(field: FieldDescriptor, value: Any, rate: float) -> Any:
    if is_map(field):
        return {key: _times(amount, rate) for key, amount in value.items()}
    return [_times(amount, rate) for amount in value] if field.is_repeated else _times(value, rate)


def _times(amount: float, rate: float) -> float:
    """The product, rounded so that 100 at 1.1 is 110, and not 110.00000000000001."""
    return float(f"{amount * rate:.15g}")
