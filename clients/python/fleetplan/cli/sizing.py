"""What `fleetplan size` does."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fleetplan.cli.exits import CommandError
from fleetplan.cli.planners import planner_at
from fleetplan.cli.sources import Sources
from fleetplan.cli.text.sizing import comparison
from fleetplan.files import read_measurements, read_model, to_json
from fleetplan.files.scalars import read_scalar
from fleetplan.v1 import DemandUnit, Diagnostic, Inference, InvalidInputError, SizeWorkloadRequest
from fleetplan.v1.schema import assign, fields_of, is_within, locate
from fleetplan.v1.words import count

_DEMANDS = {
    "requests_per_second": DemandUnit.DEMAND_UNIT_REQUESTS_PER_SECOND,
    "output_tokens_per_second": DemandUnit.DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND,
}
# Each flag's field. Those of inference are named as their fields are.
_SHARED = {
    "production_derating": "workload.production_derating",
    "electricity_price_per_kwh": "electricity_price_per_kwh",
}
_INFERENCE = {name: f"workload.inference.{name}" for name in fields_of(Inference())}
_TRAINING = {name: f"workload.training.{name}" for name in ("model", "precision")} | {
    f"train_{name}": f"workload.training.{name}" for name in ("tokens", "method", "sequence_tokens")
}


def size(
    flags: Mapping[str, Any],
    measurements: Path | None,
    catalog: Path | None,
    server: str | None,
    *,
    as_json: bool,
) -> None:
    given = {name: text for name, text in flags.items() if text is not None}
    paths, sources = _paths(given), Sources(None, catalog)
    request = SizeWorkloadRequest()
    errors = _fill(request, paths, given) + sources.errors()
    try:
        if _is_path(given["model"]):
            request.models.append(read_model(given["model"]))
            assign(*locate(request, f"request.{paths['model']}"), request.models[0].id)
        if measurements:
            request.measurements.extend(read_measurements(measurements))
    except InvalidInputError as invalid:
        raise CommandError("\n".join(error.description for error in invalid.errors)) from None
    if not errors:
        request.catalog.CopyFrom(sources.catalog)
        try:
            with planner_at(server) as planner:
                response = planner.size(request)
        except InvalidInputError as invalid:
            errors = invalid.errors
    wording = _Wording(paths, sources, measurements)
    if errors:
        raise CommandError("\n".join([*wording.lines(errors), f"{count(len(errors), 'error')}."]))
    print(
        to_json(response) if as_json else comparison(request, response, wording.with_flags, wording.flag_at)
    )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _is_path(model: str) -> bool:
    """A bare name is the catalog's, unless a config.json is there to be read."""
    return model.endswith(".json") or model.startswith((".", "/")) or Path(model, "config.json").is_file()


def _paths(given: Mapping[str, Any]) -> dict[str, str]:
    """The field of each flag that suits this kind of workload."""
    demands = [name for name in _DEMANDS if name in given]
    if len(demands) > 1:
        raise CommandError(f"Give {' or '.join(map(_flag, demands))}, not both.")
    serving = _INFERENCE | dict.fromkeys(demands, "workload.demand")
    training = "train_tokens" in given
    paths = _SHARED | (_TRAINING if training else serving)
    if stray := next((name for name in serving | _TRAINING if name in given and name not in paths), None):
        raise CommandError(
            f"{_flag(stray)} is for serving a model, and --train-tokens for training one. Drop one of them."
            if training
            else f"{_flag(stray)} is for a training run. Give --train-tokens too."
        )
    return paths


def _fill(
    request: SizeWorkloadRequest, paths: Mapping[str, str], given: Mapping[str, Any]
) -> list[Diagnostic]:
    """Returns what could not be read."""
    errors = []
    for name, path in paths.items():
        if name in given:
            row, field = locate(request, f"request.{path}")
            try:
                value = read_scalar(field, given[name])
                assign(row, field, [value] if field.is_repeated else value)
            except ValueError as error:
                errors.append(Diagnostic(field=path, description=str(error)))
            if name in _DEMANDS:
                request.workload.demand_unit = _DEMANDS[name]
    return errors


class _Wording:
    """Speaks of flags and files where the service speaks of fields."""

    def __init__(self, paths: Mapping[str, str], sources: Sources, measurements: Path | None) -> None:
        self._flags = {path: _flag(name) for name, path in paths.items()} | {"models": "--model"}
        self._sources, self._measurements = sources, measurements

    def flag_at(self, path: str) -> str | None:
        return next((flag for field, flag in self._flags.items() if is_within(path, field)), None)

    def with_flags(self, text: str) -> str:
        flags = {path.rpartition(".")[2]: flag for path, flag in self._flags.items() if "_" in path}
        return re.sub(r"`?\b(\w+_\w+)\b`?", lambda name: flags.get(name[1], name[0]), text)

    def lines(self, errors: Iterable[Diagnostic]) -> list[str]:
        lines = []
        for error in errors:
            if is_within(error.field, "catalog"):
                lines += self._sources.describe([error])
            elif row := re.fullmatch(r"measurements\[(\d+)\]\.?(.*)", error.field):
                place = (str(self._measurements), f"measurement {int(row[1]) + 1}", row[2], error.description)
                lines.append(": ".join(filter(None, place)))
            else:
                own = error.field.partition(".")[2] if is_within(error.field, "models") else ""
                place_of_flag = (self.flag_at(error.field), own, self.with_flags(error.description))
                lines.append(": ".join(filter(None, place_of_flag)))
        return lines
