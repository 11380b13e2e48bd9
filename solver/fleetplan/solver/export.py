"""Writes the model as an MPS or LP file, for any other solver to read."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from fleetplan.solver import highs
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.model import formulate
from fleetplan.solver.model.parts import Block
from fleetplan.solver.pipeline.scenarios.formulation import JointModel
from fleetplan.v1 import Problem

ModelFormat = Literal["mps", "lp"]
_Named = tuple[Matrix, list[str], list[str]]  # With the names of its columns and rows.
_LONGEST_NAME = 96  # CBC allows 100 characters, and HiGHS adds to the name of a row with two limits.


def model_text(filled: Problem, format: ModelFormat) -> str:
    """The text of a problem's model. Its objective is the plan's own, in the problem's currency."""
    matrix, columns, rows = _over_scenarios(filled) if filled.uncertainty.scenarios else _plain_model(filled)
    solver = highs.load(matrix.with_lazy_rows())
    for column, name in enumerate(columns):
        solver.passColName(column, _short(name, column))
    for row, name in enumerate(rows):
        solver.passRowName(row, _short(name, row))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"fleetplan.{format}"
        solver.writeModel(str(path))
        text = path.read_text(encoding="ascii")
    return _portable_lp(text, _short(columns[0], 0)) if format == "lp" else text


def _portable_lp(text: str, any_column: str) -> str:
    """HiGHS's LP text, in the form that other solvers read too.

    CBC takes the headings `bin`, `gen` and `semi` for variables, and so loses every integer. Neither CBC nor
    GLPK can read an objective or a row with no terms, or a model with no rows.
    """
    zero = f"0 {any_column}"
    changes = {
        r"^(bin|gen|semi)\n(?! )": "",  # A section with no entries, which would be indented.
        r"^bin$": "binary",
        r"^gen$": "general",
        r"^ obj: *\n(?=st$)": f" obj: {zero}\n",
        r"^( \S+:) +(?=[<>=])": rf"\1 {zero} ",
        r"^st\n(?! )": f"st\n no_limits: {zero} >= 0\n",
    }
    for pattern, replacement in changes.items():
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def _short(name: str, position: int) -> str:
    """A name that every solver can read. One that is too long has its position in place of its middle."""
    if len(name) <= _LONGEST_NAME:
        return name
    middle = f"~{position}~"
    kept = (_LONGEST_NAME - len(middle)) // 2
    return name[:kept] + middle + name[-kept:]


def _plain_model(filled: Problem) -> _Named:
    formulation = formulate(Inputs(filled))
    model = formulation.model
    return formulation.matrix, list(_names(model.column_blocks)), list(_names(model.row_blocks))


def _over_scenarios(filled: Problem) -> _Named:
    """The extensive form. What belongs to one scenario has that scenario's id after its name.

    What some scenarios share has the id of the first of them, and what all share has none.
    """
    joint = JointModel(filled)
    form = joint.extensive
    ids = _plain([scenario.id for scenario in joint.scenarios])
    columns, rows = [""] * form.columns, []
    sharers = np.bincount(np.concatenate(form.places))
    for label, formulation, places in zip(ids, joint.formulations, form.places, strict=True):
        rows += [f"{name}@{label}" for name in _names(formulation.model.row_blocks)]
        for name, place in zip(_names(formulation.model.column_blocks), places, strict=True):
            by_all = place < form.commitments and sharers[place] == len(ids)
            columns[place] = columns[place] or (name if by_all else f"{name}@{label}")
    if form.risk.weight:
        columns += ["tail_threshold", "tail_threshold_below_0", *(f"tail_excess@{label}" for label in ids)]
        rows += [f"tail_excess_needed@{label}" for label in ids]
    return form.matrix, columns, rows


def _names(blocks: list[Block]) -> Iterator[str]:
    """The name of each column or row, such as `order_lots(gb300,ohio,2027_Q1)`."""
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
