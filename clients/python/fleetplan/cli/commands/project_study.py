"""`fleetplan project-study`."""

from enum import StrEnum
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command
from fleetplan.cli.flags import argument, option


class StudyName(StrEnum):
    """A study by its command. Each member's name is the study's own."""

    make_pack = "pack"
    explain_plan = "why"
    find_alternatives = "alternatives"
    run_what_ifs = "what-if"
    stress_test_plan = "stress"
    diff_plans = "diff"


@command("project-study")
class ProjectStudyCommand(CallsServer):
    """Start a study whose findings are added to a version's plan, and print its job's id."""

    project: flags.ProjectName
    version: flags.VersionName
    study: Annotated[StudyName, argument("STUDY", "pack, why, alternatives, what-if, stress or diff.")]
    against: Annotated[
        str, option("VERSION", "For diff, the earlier version.  [default: the approved one]")
    ] = ""
    growth_spread: Annotated[
        float | None, option("SHARE", "For stress, how far off yearly growth may be.")
    ] = None
    server: flags.JobServer = flags.DEFAULT_SERVER

    def run(self) -> None:
        from fleetplan import v1
        from fleetplan.cli.projects import project_client

        request = v1.StudyVersionRequest(
            project=self.project, version=self.version, against_version=self.against
        )
        getattr(request.study, self.study.name).SetInParent()
        if self.study is StudyName.stress_test_plan and self.growth_spread is not None:
            request.study.stress_test_plan.demand_spreads.add(growth_spread=self.growth_spread)
        with project_client(self) as client:
            studies = client.study_version(request).version.studies
        print(next(study.job.id for study in studies if study.job.kind == self.study.name))
