"""Prints the command reference from the command's own help. Run it as `python -m tools.command_reference`."""

from collections import Counter
from dataclasses import dataclass

import typer
from typer.core import TyperGroup
from typer.main import get_command

from fleetplan.cli.main import app
from tools.markdown import paragraphs, table

# An option that at least this many commands describe alike is listed once, at the end of the page.
SHARED_BY = 6
HEADER = ("Argument or option", "Meaning")
INTRODUCTION = """# Command reference

`make generate` writes this page from the text that `fleetplan COMMAND --help` prints.
The guide lists [the exit statuses](../guide/plans.md#statuses)."""


@dataclass(frozen=True)
class ParameterHelp:
    """One argument or option, as `--help` describes it."""

    spelling: str
    meaning: str

    @property
    def name(self) -> str:
        return self.spelling.split()[0]

    @property
    def is_option(self) -> bool:
        return self.spelling.startswith("-")

    def row(self) -> tuple[str, str]:
        spelling = self.spelling if self.is_option else self.name
        # Markdown would take the stars in an example such as `workloads[*].demand*=1.2` for emphasis.
        return f"`{spelling}`", self.meaning.replace("*", r"\*")


@dataclass(frozen=True)
class CommandHelp:
    """One command, as `--help` describes it."""

    name: str
    usage: str
    description: str
    parameters: list[ParameterHelp]


def read_commands() -> list[CommandHelp]:
    group = get_command(app)
    assert isinstance(group, TyperGroup)
    commands = []
    for name, command in group.commands.items():
        context = typer.Context(command, info_name=name)
        records = [parameter.get_help_record(context) for parameter in command.params]
        usage = " ".join(["fleetplan", name, *command.collect_usage_pieces(context)])
        usage = usage.replace("{", "").replace("}", "")  # Typer puts braces around a required argument.
        parameters = [ParameterHelp(*record) for record in records if record]
        commands.append(CommandHelp(name, usage, paragraphs(command.help or ""), parameters))
    return commands


def section(command: CommandHelp, shared: list[ParameterHelp]) -> str:
    parts = [f"## {command.name}", f"```text\n{command.usage}\n```", command.description]
    if own_rows := [parameter.row() for parameter in command.parameters if parameter not in shared]:
        parts.append(table(HEADER, own_rows))
    if shared_names := [f"`{parameter.name}`" for parameter in command.parameters if parameter in shared]:
        parts.append(f"It also takes these [shared options](#shared-options): {', '.join(shared_names)}.")
    return "\n\n".join(parts)


def main() -> None:
    commands = read_commands()
    uses = Counter(parameter for command in commands for parameter in command.parameters)
    shared = [option for option, count in uses.items() if count >= SHARED_BY and option.is_option]
    contents = [(f"[`{each.name}`](#{each.name})", each.description.splitlines()[0]) for each in commands]
    parts = [
        INTRODUCTION,
        table(("Command", "What it does"), contents),
        *(section(command, shared) for command in commands),
        "## Shared options",
        table(("Option", "Meaning"), [option.row() for option in shared]),
    ]
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
