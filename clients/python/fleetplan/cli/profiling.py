"""What `fleetplan profile` does."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fleetplan.cli.exits import CommandError
from fleetplan.cli.profile_text import workloads_yaml
from fleetplan.files import to_json
from fleetplan.files.traffic import ProfileOptions, profile_traffic
from fleetplan.v1 import InvalidInputError


def profile(file: Path, flags: Mapping[str, Any], *, as_json: bool) -> None:
    given = {option.name: flags[option.name] for option in dataclasses.fields(ProfileOptions)}
    options = ProfileOptions(**{name: value for name, value in given.items() if value is not None})
    try:
        profiles = profile_traffic(file, options)
    except InvalidInputError as invalid:
        raise CommandError("\n".join(error.description for error in invalid.errors)) from None
    if as_json:
        rows = [
            dataclasses.asdict(each) | {"workload": json.loads(to_json(each.workload))} for each in profiles
        ]
        print(json.dumps({"profiles": rows}, indent=2))
    else:
        print(workloads_yaml(profiles))
