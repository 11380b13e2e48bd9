"""Reads an exported model back, as another solver would."""

import tempfile
from pathlib import Path

import highspy

from fleetplan.solver import export_model
from tests.problems import message


def exported_optimum(problem, format="mps", *, relaxed=False):
    """None if the model is infeasible. `relaxed` allows fractions."""
    reader = highspy.Highs()
    for option, value in {"output_flag": False, "mip_rel_gap": 0.0, "solve_relaxation": relaxed}.items():
        reader.setOptionValue(option, value)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"model.{format}"
        path.write_text(export_model(message(problem), format))
        assert reader.readModel(str(path)) != highspy.HighsStatus.kError
    reader.run()
    return (
        reader.getObjectiveValue() if reader.getModelStatus() == highspy.HighsModelStatus.kOptimal else None
    )
