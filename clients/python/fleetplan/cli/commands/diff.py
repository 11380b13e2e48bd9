"""`fleetplan diff`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fleetplan.cli.command import StudyCommand, command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags import argument, option, switch

if TYPE_CHECKING:
    from fleetplan.v1 import Version


@command("diff")
class DiffCommand(StudyCommand):
    """Show what changed in the inputs, the decisions and the cost.

    The exit status is that of B's plan.
    """

    before: Annotated[Path, argument("A", "The earlier saved plan, or problem.")]
    after: Annotated[Path, argument("B", "The later one.")]
    plans: Annotated[
        tuple[Path, Path] | None,
        option("PLAN_A PLAN_B", "The decisions for two problems.  [default: plan each]"),
    ] = None
    inputs_only: Annotated[bool, switch("--inputs-only", "Compare the inputs, and plan nothing.")] = False

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer

        if self.inputs_only and self.out:
            raise CommandError("--out writes the later plan, and --inputs-only makes none. Drop one of them.")
        inputs = read_inputs(self)
        request = v1.DiffPlansRequest(inputs_only=self.inputs_only)
        files = {"before": self.before, "after": self.after}
        for (side, file), plan in zip(files.items(), self.plans or (None, None), strict=True):
            inputs.other_files += self._read_side(file, plan, getattr(request, side))
            inputs.labels[side] = str(file)
            if plan:
                inputs.labels[f"{side}.plan"] = str(plan)
        return answer(self, request, inputs)

    def _read_side(self, file: Path, plan: Path | None, side: "Version") -> list[Path]:
        """Fills in one side from a saved plan, or from a problem and any decisions. Gives the files read."""
        from fleetplan.cli.planners import planner_for
        from fleetplan.cli.reading import read_inputs
        from fleetplan.files import read_plan
        from fleetplan.v1 import InvalidInputError

        with suppress(InvalidInputError):
            side.plan.CopyFrom(read_plan(file))
            if plan:
                raise CommandError(f"--plans goes with two problems, and {file} is a plan. Drop it.")
            return [file]
        inputs = read_inputs(self, file)
        with inputs.reporting_errors(), planner_for(self) as planner:
            if errors := planner.validate(inputs.problem, catalog=inputs.catalog).errors:
                raise InvalidInputError(errors)
        side.problem.CopyFrom(inputs.problem)
        if (decisions := inputs.read_decisions(plan)) is not None:
            side.plan.CopyFrom(decisions)
        return inputs.files
