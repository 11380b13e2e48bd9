"""`fleetplan pack`."""

from pathlib import Path
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import StudyCommand, command
from fleetplan.cli.exits import Exit
from fleetplan.cli.flags import option


@command("pack")
class PackCommand(StudyCommand):
    """Make the board paper and its workbook, with the studies that they need."""

    file: flags.ProblemFile
    plan: flags.GivenPlan = None
    own_plan: Annotated[
        Path | None, option("PLAN", "What you would otherwise have decided, to say what the plan saves.")
    ] = None
    company: Annotated[str, option("TEXT", "The company that signs.", name="--company")] = ""
    name: Annotated[str, option("TEXT", "The scenario's name.  [default: the file's]", name="--name")] = ""
    author: Annotated[str, option("TEXT", "Who wrote the paper.", name="--author")] = ""
    date: Annotated[str, option("DATE", "Its date, as in 2027-01-31.  [default: today]", name="--date")] = ""
    pack_folder: Annotated[
        Path, option("FOLDER", "Where the paper, the workbook and the plan go.", name="--to")
    ] = Path("pack")
    best_effort: flags.BestEffort = False
    thorough: flags.Thorough = False
    overlays: flags.Overlays = None
    settings: flags.Settings = None

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer

        inputs = read_inputs(self, self.file)
        name = self.name or Path(self.file).stem
        request = v1.MakePackRequest(
            plan=inputs.read_decisions(self.plan),
            own_plan=inputs.read_decisions(self.own_plan),
            cover=v1.Cover(company=self.company, name=name, author=self.author, date=self.date),
            thorough=self.thorough,
        )
        inputs.labels |= {"cover.date": "--date", "own_plan": str(self.own_plan)}
        return answer(self, request, inputs)
