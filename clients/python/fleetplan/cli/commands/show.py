"""`fleetplan show`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import WritesFiles, command
from fleetplan.cli.exits import Exit
from fleetplan.cli.flags import OutputFormat, argument
from fleetplan.schema.words import count


@command("show")
class ShowCommand(WritesFiles):
    """Print a saved plan, or write its workbook or report.

    The exit status is the one that `plan` gave, or 5 if the plan no longer passes the audit.
    """

    file: Annotated[Path, argument("PLAN", "A plan that was saved as JSON.")]
    details: flags.Details = False
    out: flags.Out = None
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> Exit:
        from fleetplan.cli.input_files import read_saved_plan
        from fleetplan.cli.output import check_out, present
        from fleetplan.schema.warning_codes import WarningCode
        from fleetplan.solver.pipeline.recheck import rechecked
        from fleetplan.v1 import Diagnostic

        plan = read_saved_plan(self.file)
        check_out(self, [self.file])
        faults, unaudited = rechecked(plan)
        if unaudited:
            print(f"{self.file}: Only its sums were checked again, since {unaudited}.", file=sys.stderr)
        warnings = [row for row in plan.warnings if row.code != WarningCode.FAILS_AUDIT]
        if faults:  # The screen, the report and the workbook all open with this warning.
            warnings.insert(
                0, Diagnostic(code=WarningCode.FAILS_AUDIT, field="plan", description=_warning(faults))
            )
        del plan.warnings[:]
        plan.warnings.extend(warnings)
        status = present(self, plan, [self.file])
        return Exit.UNPROVEN if faults and status in (Exit.OK, Exit.CUT_SHORT) else status


def _warning(faults: Sequence[str]) -> str:
    more = f" The audit finds {count(len(faults) - 1, 'more fault')}." if len(faults) > 1 else ""
    return (
        "Do not act on this plan: it no longer passes the audit, so it was changed after it was made. "
        f"First fault: {faults[0][:300]}{more} Price its decisions again with `fleetplan evaluate`."
    )
