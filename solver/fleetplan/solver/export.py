"""Writes the model as an MPS or LP file, for any other solver to read."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from fleetplan.solver.formulate import formulate
from fleetplan.solver.formulate.parts import Block
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.solver.search.backends import highs
from fleetplan.v1 import Problem

ModelFormat = Literal["mps", "lp"]


def model_text(filled: Problem, format: ModelFormat) -> str:
    """The objective is the plan's own, in the problem's currency."""
    formulation = formulate(Inputs(filled))
    solver = highs.load(formulation.matrix)
    for column, name in enumerate(_names(formulation.model.column_blocks)):
        solver.passColName(column, name)
    for row, name in enumerate(_names(formulation.model.row_blocks)):
        solver.passRowName(row, name)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"fleetplan.{format}"
        solver.writeModel(str(path))
        return path.read_text(encoding="ascii")


def _names(blocks: list[Block]) -> Iterator[str]:
    """Such as `order_lots(gb300,hall_a,2027_Q1)`."""
    for block in blocks:
        if not block.axes:
            yield block.name
            continue
        labels = [_plain(axis.labels) for axis in block.axes]
        for indexes in zip(*block.indexes, strict=True):
            place = (names[i] for names, i in zip(labels, indexes, strict=True))
            yield f"{block.name}({','.join(filter(None, place))})"


def _plain(labels: Sequence[str]) -> list[str]:
    """The labels in characters that both formats allow, and still distinct."""
    names: dict[str, None] = {}
    for position, label in enumerate(labels):
        name = re.sub("[^A-Za-z0-9]", "_", label)[:48]
        names[f"{name}.{position}" if name in names else name] = None
    return list(names)
