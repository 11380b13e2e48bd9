"""A plan as JSON, and back."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from google.protobuf import json_format
from google.protobuf.message import Message

from fleetplan.files.saving import AnyPath
from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.schema.periods import Calendar, blocks_of
from fleetplan.schema.tables import table_names, table_rows
from fleetplan.schema.words import quoted
from fleetplan.v1 import Diagnostic, InvalidInputError, Plan, ScenarioPlan

# The periods of these tables, and of those within them, may lie outside the horizon.
_DATED_FREELY = ("orders", "builds", "rentals", "ledger", "tail")
_FURTHEST_PERIOD = 2400
_REMEDY = "Save one with `fleetplan plan FILE --out plan.json`."


def to_json(message: Message) -> str:
    """Protobuf JSON with the proto field names. A plan's zeros and empty tables are written out."""
    return json_format.MessageToJson(
        message,
        preserving_proto_field_name=True,
        always_print_fields_with_no_presence=isinstance(message, Plan),
    )


def read_plan(path: AnyPath) -> Plan:
    """Reads a plan's JSON, bare or in a server's answer, without auditing it. Raises InvalidInputError."""
    try:
        data = json.loads(Path(path).read_bytes())
        if not isinstance(data, dict) or not {"status", "plan"} & data.keys():
            raise ValueError("It has no status")
        plan = json_format.ParseDict(data["plan"] if data.keys() == {"plan"} else data, Plan())
        if fault := next(_faults(plan), None):
            raise ValueError(fault)
        return plan
    except OSError as error:
        description = f"The file cannot be read: {error.strerror}. Check its path."
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        description = f"This is not a saved plan, since it is not JSON. {_REMEDY}"
    except (ValueError, TypeError, json_format.ParseError) as error:
        description = f"This is not a saved plan. {str(error).splitlines()[0][:200].rstrip('.')}. {_REMEDY}"
    raise InvalidInputError([Diagnostic(code="BAD_FILE", field="plan", description=f"{path}: {description}")])


def _faults(plan: Plan) -> Iterator[str]:
    """The faults that show that no solve made a plan, and that would break its report."""
    if not plan.status or not 0 < plan.horizon.periods <= rule_of(fields_of(plan.horizon)["periods"]).max:
        yield "It needs a status and a horizon"
    if plan.cheaper_plan.HasField("cheaper_plan"):
        yield "Its cheaper plan holds another"
    calendar = Calendar.of(plan.horizon)
    labels = calendar.labels if plan.HasField("summary") else []
    parts: Sequence[Plan | ScenarioPlan] = plan.scenarios or [plan]
    if any([row.period for row in part.periods] != labels for part in parts):
        yield "It needs a summary and a row of `periods` for each period, or neither"
    if plan.discount_rate < 0:
        yield "Its discount rate is negative"
    if not all(calendar.window(row.first_period, row.last_period) for part in parts for row in part.budgets):
        yield "A budget has no periods"
    blocks = {"", *(block.label for block in blocks_of(plan.horizon))}
    known = {"period": {row.period for row in parts[0].periods}, "block": blocks}
    for name in table_names(plan):
        outermost = name.removeprefix("scenarios.").partition(".")[0]
        for number, row in enumerate(table_rows(plan, name), 1):
            for column, cell in row.items():
                if isinstance(cell, float) and not math.isfinite(cell):
                    yield f"Row {number} of `{name}` has {cell} for `{column}`"
                elif column.endswith("period") and outermost in _DATED_FREELY:
                    may_be_empty = column == "lease_last_period" or outermost == "tail"
                    if (cell or not may_be_empty) and abs(calendar.index(str(cell))) > _FURTHEST_PERIOD:
                        yield f"Row {number} of `{name}` lies too far from the horizon"
                elif column in known and not name.startswith("conflicts") and cell not in known[column]:
                    yield f"Row {number} of `{name}` has the unknown {column} {quoted(str(cell))}"
