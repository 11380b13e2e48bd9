"""`fleetplan profile`."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import Command, command
from fleetplan.cli.exits import CommandError
from fleetplan.cli.flags import OutputFormat, argument, option, switch


@command("profile")
class ProfileCommand(Command):
    """Turn a request log or a history of rates into workloads, to paste into a problem."""

    file: Annotated[Path, argument("FILE", "A log, a history or a usage report, as CSV or JSON.")]
    model: Annotated[str | None, option("NAME", "The model that serves this traffic.")] = None
    peak_percentile: Annotated[float, option("P", "The percentile that is the peak.")] = 99
    peak_window: Annotated[
        float | None, option("SECONDS", "How long a peak lasts.  [default: a history's step; 60 for a log]")
    ] = None
    zeros_are_real: Annotated[
        bool, switch("--zeros-are-real", "Zeros, and a log's silences, are idle time, not gaps.")
    ] = False
    missing_is_zero: Annotated[bool, switch("--missing-is-zero", "So are missing rows and blanks.")] = False
    time_zone: Annotated[
        str | None, option("ZONE", "The daily shape's clock, as in Europe/Paris or +05:30.  [default: UTC]")
    ] = None
    file_time_zone: Annotated[
        str | None, option("ZONE", "The zone of times that state none.  [default: --time-zone]")
    ] = None
    start: Annotated[str | None, option("TIME", "When time 0 was, if times count from a start.")] = None
    kind: Annotated[
        str | None,
        option("KIND", "What rows hold: log, count, counter, per-second, per-minute, per-hour or per-day."),
    ] = None
    unit: Annotated[str | None, option("UNIT", "What is counted: requests or output-tokens.")] = None
    columns: Annotated[
        list[str] | None, option("NAME", "A column of demand. Repeatable.", name="--column")
    ] = None
    group_by: Annotated[list[str] | None, option("NAME", "A column that names series. Repeatable.")] = None
    time_column: Annotated[str | None, option("NAME", "The column of times.")] = None
    input_column: Annotated[str | None, option("NAME", "The column of input tokens.")] = None
    output_column: Annotated[str | None, option("NAME", "The column of output tokens.")] = None
    lengths: Annotated[str | None, option("sums|means", "What those two hold in a history.")] = None
    time_unit: Annotated[
        str | None, option("UNIT", "Of times that are numbers: ns, us, ms, s, min, h, d or excel.")
    ] = None
    date_order: Annotated[str | None, option("dmy|mdy|ymd", "How to read 01/02/27.")] = None
    decimal_mark: Annotated[str | None, option("point|comma", "How to read 1,234.")] = None
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> None:
        from fleetplan.cli.profile_text import workloads_yaml
        from fleetplan.files import to_json
        from fleetplan.files.traffic import ProfileOptions, profile_traffic
        from fleetplan.v1 import InvalidInputError

        given = {each.name: getattr(self, each.name) for each in fields(ProfileOptions)}
        options = ProfileOptions(**{name: value for name, value in given.items() if value is not None})
        try:
            profiles = profile_traffic(self.file, options)
        except InvalidInputError as invalid:
            raise CommandError("\n".join(error.description for error in invalid.errors)) from None
        if self.as_json:
            rows = [asdict(each) | {"workload": json.loads(to_json(each.workload))} for each in profiles]
            print(json.dumps({"profiles": rows}, indent=2))
        else:
            print(workloads_yaml(profiles))
