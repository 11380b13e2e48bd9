"""Reads the files of measurements, and finds the catalog's model, system and format for a row."""

import csv
from pathlib import Path

from fleetplan.solver import get_catalog
from fleetplan.solver.inputs.sizing.gpu import Gpu
from fleetplan.solver.inputs.sizing.shape import BF16, FP4, FP8, Shape
from fleetplan.v1 import Precision

CATALOG = get_catalog()
SHAPES = {model.id: Shape.of(model) for model in CATALOG.models}
SYSTEMS = {system.id: system for system in CATALOG.systems}
GPUS = {name: Gpu.of(system) for name, system in SYSTEMS.items()}

_FORMATS = {"fp4": FP4, "fp8": FP8, "bf16": BF16, "int4": BF16}  # 4-bit integers are unpacked to 16 bits.
_SPELLINGS = {
    "llama-3.1-70b": "llama3.3-70b",  # The latency curves give this name to InferenceX's Llama 3.3.
    "llama3-70b": "llama3.1-70b",
    "llama-3.1-8b": "llama3.1-8b",
    "llama3-8b": "llama3.1-8b",
    "deepseek-v3": "deepseek-r1",
    "deepseekv3": "deepseek-r1",
}

Record = dict[str, str]


def read(path: Path) -> list[Record]:
    """The rows whose model, system and precision are known, with the catalog's `model` and `system`."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = [
            row | {"model": _model(row), "system": (row.get("system") or row["gpu"]).lower()}
            for row in csv.DictReader(file)
        ]
    return [row for row in rows if row["model"] and format_of(row) and row["system"] in SYSTEMS]


def format_of(row: Record) -> Precision.ValueType:
    found = (precision for name, precision in _FORMATS.items() if name in row["precision"].lower())
    return next(found, Precision.PRECISION_UNSPECIFIED)


def _model(row: Record) -> str:
    name = row["model"].lower().replace("_", "-").replace(" ", "-")
    names = {model: model for model in SHAPES} | _SPELLINGS
    return names.get(max((start for start in names if name.startswith(start)), key=len, default=""), "")
