"""Reads an exported model back, as another solver would."""

import subprocess
import tempfile
from pathlib import Path

import highspy

from fleetplan.solver import export_model
from tests.support.problems import message


def exported_optimum(problem, format="mps", *, reader="highs", relaxed=False):
    """None if the model is infeasible. `reader` is highs or cbc, and `relaxed` allows fractions."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"model.{format}"
        path.write_text(export_model(message(problem), format))
        return {"highs": _by_highs, "cbc": _by_cbc}[reader](path, relaxed)


def _by_highs(path, relaxed):
    reader = highspy.Highs()
    for option, value in {"output_flag": False, "mip_rel_gap": 0.0, "solve_relaxation": relaxed}.items():
        reader.setOptionValue(option, value)
    assert reader.readModel(str(path)) != highspy.HighsStatus.kError
    reader.run()
    return (
        reader.getObjectiveValue() if reader.getModelStatus() == highspy.HighsModelStatus.kOptimal else None
    )


def _by_cbc(path, relaxed):
    solution = path.with_suffix(".solution")
    command = ["cbc", path, "initialSolve" if relaxed else "solve", "solution", solution]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Now using default" not in log  # It does so when it cannot take the file's names.
    status, _, objective = solution.read_text().splitlines()[0].partition(" - objective value ")
    assert status in ("Optimal", "Infeasible", "Integer infeasible")
    return float(objective) if status == "Optimal" else None
