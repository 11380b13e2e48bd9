"""What `fleetplan show` does."""

import sys
from collections.abc import Sequence
from pathlib import Path

from fleetplan.cli.commands import check_out, present, read_saved
from fleetplan.cli.exits import Exit
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import count
from fleetplan.solver.pipeline.recheck import rechecked
from fleetplan.v1 import Diagnostic, Plan


def show(file: Path, *, as_json: bool, details: bool, out: Sequence[str]) -> Exit:
    saved = read_saved(file)
    check_out(out, [file])
    faults, unaudited = rechecked(saved)
    if unaudited:
        print(f"{file}: Only its sums were checked again, since {unaudited}.", file=sys.stderr)
    _note_faults(saved, faults)
    status = present(saved, as_json=as_json, details=details, out=out, inputs=[file])
    return Exit.UNPROVEN if faults and status in (Exit.OK, Exit.CUT_SHORT) else status


def _note_faults(plan: Plan, faults: Sequence[str]) -> None:
    """As a warning, with which the screen, the report and the workbook all open."""
    warnings = [row for row in plan.warnings if row.code != WarningCode.FAILS_AUDIT]
    if faults:
        more = f" The audit finds {count(len(faults) - 1, 'more fault')}." if faults[1:] else ""
        description = (
            "Do not act on this plan: it no longer passes the audit, so it was changed after it was made. "
            f"First fault: {faults[0][:300]}{more} Price its decisions again with `fleetplan evaluate`."
        )
        warnings.insert(0, Diagnostic(code=WarningCode.FAILS_AUDIT, field="plan", description=description))
    del plan.warnings[:]
    plan.warnings.extend(warnings)
