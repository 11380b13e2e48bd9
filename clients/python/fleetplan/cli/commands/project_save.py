"""`fleetplan project-save`."""

from pathlib import Path
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command
from fleetplan.cli.exits import CommandError
from fleetplan.cli.flags import OutputFormat, argument, option, switch


@command("project-save")
class ProjectSaveCommand(CallsServer):
    """Save a problem, or a what-if, as a new version in a project, and start planning it."""

    project: flags.ProjectName
    file: Annotated[Path | None, argument("[FILE]", "The problem. Leave it out with --over.")] = None
    new: Annotated[bool, switch("--new", "Make the project first.")] = False
    case: flags.CaseName = ""
    after: flags.After = 0
    note: flags.Note = ""
    over: Annotated[str, option("VERSION", "Save --overlay and --set as a what-if over this version.")] = ""
    # The server lays these over the problem, and keeps them with a what-if.
    new_overlays: flags.Overlays = None
    new_settings: flags.Settings = None
    gap: flags.Gap = None
    time_limit: flags.TimeLimit = None
    server: flags.JobServer = flags.DEFAULT_SERVER
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> None:
        from fleetplan import v1
        from fleetplan.cli.projects import project_client, tell_saved
        from fleetplan.cli.reading import read_inputs, read_layers
        from fleetplan.cli.running import options_of

        if bool(self.file) == bool(self.over) or (self.over and not self.case):
            raise CommandError("Give a FILE, or else --over with a --case for the what-if.")
        inputs = read_inputs(self, self.file)
        inputs.labels |= {"case_name": "--case", "note": "--note", "name": "PROJECT", "project": "PROJECT"}
        request = v1.SaveVersionRequest(
            project=self.project,
            case_name=self.case,
            expected_version=self.after,
            note=self.note,
            options=options_of(self),
        )
        with project_client(self) as client, inputs.reporting_errors():
            if self.over:
                base = client.get_version(v1.GetVersionRequest(project=self.project, version=self.over))
                request.base_version = base.version.number
                inputs.problem.CopyFrom(base.problem)  # It gives an overlay's names their meaning.
            else:
                request.problem.CopyFrom(inputs.problem)
            for index, (label, overlay) in enumerate(
                read_layers(inputs, self.new_overlays, self.new_settings)
            ):
                request.overlays.append(overlay)
                inputs.labels |= {"overlays": label, f"overlays[{index}]": label}
            if self.new:
                if errors := client.validate(inputs.problem).errors:
                    raise v1.InvalidInputError(errors)
                client.create_project(v1.CreateProjectRequest(name=self.project))
            tell_saved(self, client.save_version(request).version)
