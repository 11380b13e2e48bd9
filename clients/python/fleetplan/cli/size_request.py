"""Turns the flags of `fleetplan size` into a request, and what is said of its fields back into flags."""

import os
import re
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from fleetplan.cli.exits import CommandError
from fleetplan.cli.input_files import InputFiles
from fleetplan.files import read_model
from fleetplan.files.benchmark_results import RESULT_ENDINGS, read_results, result_files
from fleetplan.files.document import Document
from fleetplan.files.reading import FileError
from fleetplan.report.blocks import Section
from fleetplan.report.sections import sizing
from fleetplan.schema.fields import assign, default_of, fields_of, is_within, locate
from fleetplan.schema.scalars import read_scalar
from fleetplan.v1 import (
    Assumption,
    Catalog,
    DemandUnit,
    Diagnostic,
    Inference,
    InvalidInputError,
    Measurement,
    Origin,
    SizeWorkloadRequest,
    SizeWorkloadResponse,
)

_DEMANDS = {
    "requests_per_second": DemandUnit.DEMAND_UNIT_REQUESTS_PER_SECOND,
    "output_tokens_per_second": DemandUnit.DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND,
}
# Each flag's field. Those of inference are named as their fields are.
_SHARED = {
    "production_derating": "workload.production_derating",
    "electricity_price_per_kwh": "electricity_price_per_kwh",
}
_OF_RESULTS = {"measured_on": "system", "measured_gpus": "gpus_per_replica"}  # Fields of a measurement.
_INFERENCE = {name: f"workload.inference.{name}" for name in fields_of(Inference())}
_TRAINING = {name: f"workload.training.{name}" for name in ("model", "precision")} | {
    f"train_{name}": f"workload.training.{name}" for name in ("tokens", "method", "sequence_tokens")
}


class SizeRequestBuilder:
    """The `request` that the given flags make, and the `errors` that were found in making it."""

    def __init__(self, given: Mapping[str, Any], measurements: Path | None, catalog: Path | None) -> None:
        self._paths = _paths(given)
        self._inputs = InputFiles(None, catalog)
        self.request = SizeWorkloadRequest(catalog=self._inputs.catalog)
        self.errors = self._inputs.errors()
        for name in self._paths:
            if name in given:
                self._set(name, given[name])
        if _is_path(given["model"]):
            try:
                self.request.models.append(read_model(given["model"]))
                self._set("model", self.request.models[0].id)
            except InvalidInputError as invalid:
                self.errors.append(Diagnostic(field="models", description=invalid.errors[0].description))
        self._measured: Document[Catalog] | None = None
        self._results: list[Path] = []
        if measurements and ("measured_on" in given or measurements.suffix.lower() in RESULT_ENDINGS):
            self._add_results(measurements, given)
        elif stray := next((name for name in _OF_RESULTS if name in given), None):
            raise CommandError(f"{_flag(stray)} is for a benchmark's results. Give them with --measurements.")
        elif measurements:
            self._measured = Document(measurements, Catalog(), table="measurements")
            self.request.measurements.extend(self._measured.message.measurements)
            self.errors += self._measured.errors

    def _add_results(self, path: Path, given: Mapping[str, Any]) -> None:
        """Add a benchmark's runs, as measurements of the workload's model and precision."""
        if "measured_on" not in given:
            raise CommandError("A benchmark's results do not name the system. Give it with --measured-on.")
        job = self.request.workload.inference
        precision = job.precision or default_of(fields_of(job)["precision"])
        stated = Measurement(model=job.model, precision=precision)
        for name in _OF_RESULTS.keys() & given.keys():
            field = fields_of(stated)[_OF_RESULTS[name]]
            try:
                assign(stated, field, read_scalar(field, given[name]))
            except ValueError as error:
                raise CommandError(f"{_flag(name)}: {error}") from None
        try:
            self._results = result_files(path)
            self.request.measurements.extend(read_results(path, stated))
        except FileError as error:
            description = error.diagnostic("").description
            raise CommandError(description.replace("gpus_per_replica", "--measured-gpus")) from None

    @property
    def files(self) -> list[Path]:
        """The files that were read."""
        return [*self._inputs.files, *self._results, *(self._measured.files if self._measured else ())]

    def _set(self, name: str, text: str) -> None:
        row, field = locate(self.request, f"request.{self._paths[name]}")
        try:
            value = read_scalar(field, text)
            assign(row, field, [value] if field.is_repeated else value)
        except ValueError as error:
            self.errors.append(Diagnostic(field=self._paths[name], description=str(error)))
        if name in _DEMANDS:
            self.request.workload.demand_unit = _DEMANDS[name]

    def sections_of(self, response: SizeWorkloadResponse, catalog: Catalog) -> list[Section]:
        response = deepcopy(response)
        for rejection in response.rejections:
            rejection.description = self._with_flags(rejection.description)
        return sizing.sections(
            self.request.workload,
            response,
            catalog,
            warnings=[
                *map(self.describe, [*self._inputs.warnings, *response.warnings]),
                *(self._measured.warning_lines() if self._measured else ()),
            ],
            assumed=[
                self._as_flag(row) for row in response.assumptions if row.origin == Origin.ORIGIN_DEFAULT
            ],
        )

    def describe(self, row: Diagnostic) -> str:
        """An error or a warning as a line that names the flag or the file at fault."""
        parts: tuple[object, ...]
        if self._measured and row in self._measured.errors:
            parts = self._measured.place(row), row.description
        elif self._measured and is_within(row.field, "measurements"):
            place = self._measured.place(Diagnostic(field=f"catalog.{row.field}"))
            parts = place, row.field.partition(".")[2], row.description
        elif is_within(row.field, "measurements"):
            named = [name for name, field in _OF_RESULTS.items() if row.field.endswith(f".{field}")]
            parts = _flag(named[0] if named else "measurements"), row.description
        elif is_within(row.field, "catalog"):
            return self._inputs.describe([row])[0]
        elif is_within(row.field, "models"):
            parts = "--model", row.field.partition(".")[2], row.description
        else:
            parts = self._flag_at(row.field), self._with_flags(row.description)
        return ": ".join(str(part) for part in parts if part)

    def _flag_at(self, path: str) -> str | None:
        return next((_flag(name) for name, field in self._paths.items() if is_within(path, field)), None)

    def _with_flags(self, text: str) -> str:
        flags = {path.rpartition(".")[2]: _flag(name) for name, path in self._paths.items()}
        named = re.sub(r"`?\b(\w+_\w+)\b`?", lambda name: flags.get(name[1], name[0]), text)
        named = re.sub(r"\b(precision fp\d|serving together)\b", r"--\1", named)
        return named.replace("This field", "This flag")

    def _as_flag(self, row: Assumption) -> tuple[str, str]:
        """An assumed value as it would be typed, such as `--precision` and `fp8`."""
        value = row.value.rpartition("_")[2].lower()
        return self._flag_at(row.field) or row.field.rpartition(".")[2], value


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _is_path(model: str) -> bool:
    """Whether `--model` is a path. A bare name is the catalog's, unless it is a folder with a config.json."""
    has_config = os.path.isfile(Path(model, "config.json"))  # noqa: PTH113 (Path's own raises on a long name)
    return has_config or model.endswith(".json") or model.startswith((".", "/"))


def _paths(given: Mapping[str, Any]) -> dict[str, str]:
    """The field of each flag that suits this kind of workload."""
    demands = [name for name in _DEMANDS if name in given]
    if len(demands) > 1:
        raise CommandError(f"Give {' or '.join(map(_flag, demands))}, not both.")
    serving = _INFERENCE | dict.fromkeys(demands, "workload.demand")
    training = "train_tokens" in given
    paths = (_TRAINING if training else serving) | _SHARED
    if stray := next((name for name in serving | _TRAINING if name in given and name not in paths), None):
        raise CommandError(
            f"{_flag(stray)} is for serving a model, and --train-tokens for training one. Drop one of them."
            if training
            else f"{_flag(stray)} is for a training run. Give --train-tokens too."
        )
    return paths
