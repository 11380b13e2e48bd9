"""Problems from YAML, JSON, workbooks and CSV, and plans as tables, workbooks and reports.

A reader raises InvalidInputError, with lines or cells, for a malformed file. Planning checks the values.
A sheet or a column that it leaves out unasked gets a UserWarning.
"""

from collections.abc import Collection

from fleetplan.files.actuals import read_deliveries, read_history, read_spending
from fleetplan.files.decisions import read_decisions
from fleetplan.files.document import Document
from fleetplan.files.model_config import read_model
from fleetplan.files.overlay import OverlayFile
from fleetplan.files.plan_writing import write_plan
from fleetplan.files.saved_plans import read_plan, to_json
from fleetplan.files.saving import AnyPath, Replace, SaveError
from fleetplan.files.writing import write_message
from fleetplan.schema.tables import table_csv, table_dataframe, table_names, table_rows
from fleetplan.v1 import Catalog, Measurement, Overlay, Problem

__all__ = [
    "Replace",
    "SaveError",
    "read_catalog",
    "read_decisions",
    "read_deliveries",
    "read_history",
    "read_measurements",
    "read_model",
    "read_overlay",
    "read_plan",
    "read_problem",
    "read_spending",
    "table_csv",
    "table_dataframe",
    "table_names",
    "table_rows",
    "to_json",
    "write_plan",
    "write_problem",
]


def read_problem(path: AnyPath, catalog: Catalog | None = None) -> Problem:
    """Reads a problem from YAML, JSON, a workbook or a folder of CSV files.

    Give your own `catalog`, so that none of its ids is taken for another name of a built-in product.
    """
    return Document(path, Problem(), beside=[catalog] if catalog else []).checked()


def read_overlay(path: AnyPath, base: Problem | None = None) -> Overlay:
    """Reads part of a problem, in any form that a problem may have. YAML and JSON may add a list `set`.

    The `base` problem gives the meaning of its names, its periods and its units of demand.
    """
    file = OverlayFile(path, base) if base else OverlayFile(path)
    file.checked()
    return file.overlay


def read_catalog(path: AnyPath) -> Catalog:
    """Reads an overlay for the built-in catalog, in any form that a problem may have."""
    return Document(path, Catalog()).checked()


def read_measurements(path: AnyPath) -> list[Measurement]:
    """Reads measurements from CSV, `FILE.xlsx#SHEET`, or a workbook's only or `measurements` sheet."""
    return list(Document(path, Catalog(), table="measurements").checked().measurements)


def write_problem(
    problem: Problem, path: AnyPath, *, inputs: Collection[AnyPath] = (), replace: Replace = Replace.ALIKE
) -> None:
    """Writes .yaml, .json, .xlsx or a folder of CSV files, and never over `inputs`. Raises SaveError."""
    write_message(problem, path, inputs, replace=replace)
