"""Reads a plan's decisions: from YAML or JSON, a workbook or CSV, alone or in a whole saved plan."""

import json
import os
from contextlib import suppress
from pathlib import Path

from google.protobuf import json_format

from fleetplan.files.document import Document
from fleetplan.files.reading import FileError, Place
from fleetplan.files.saving import AnyPath
from fleetplan.files.sheets.decisions import DecisionSheets
from fleetplan.files.tables.opening import CSV_ENDINGS, OTHER_ENDINGS, WORKBOOK_ENDINGS
from fleetplan.files.yaml_reader import YamlReader
from fleetplan.schema.decisions import DECISION_TABLES, has_decisions
from fleetplan.v1 import Plan, Problem


class DecisionsFile(Document[Plan]):
    """A file of decisions. `problem` tells what the dates and names in a sheet mean."""

    def __init__(self, path: AnyPath, problem: Problem) -> None:
        self._problem = problem
        super().__init__(path, Plan(), beside=[problem])

    def _read(self, path: Path, table: str | None) -> None:
        if os.path.isdir(path) or path.suffix.lower() in CSV_ENDINGS + WORKBOOK_ENDINGS + OTHER_ENDINGS:  # noqa: PTH112
            sheets = DecisionSheets(self.message, self._problem, self._reading)
            sheets.read(path)
            if not sheets.is_whole_plan:
                self._refuse_if_empty("give one row with a count of 0")
        elif not self._read_saved(path):
            reader = YamlReader(self._reading, self._assigner)
            reader.read(self.message)
            if any(error.field == "plan.workloads" for error in self.errors):
                self.errors.clear()
                remedy = "Give the problem first, and then the plan."
                raise FileError(f"This is a problem, not a plan. {remedy}", Place(str(path)))
            for name, place, _ in reader.pointers:
                description = f"Write the rows of {name} here, or give a workbook or a folder of CSV files."
                self._reading.fail("BAD_VALUE", f"plan.{name}", place, description)
            if not self._reading.emptied & {f"plan.{table.name}" for table in DECISION_TABLES}:
                self._refuse_if_empty("write `orders: []`")

    def _refuse_if_empty(self, how_to_say_nothing: str) -> None:
        """Refuses a file with no decisions, which is likelier a failed export than a plan to do nothing."""
        if not (self.errors or has_decisions(self.message) or self.message.HasField("summary")):
            remedy = f"Add its decisions, or {how_to_say_nothing} if you mean to order nothing."
            raise FileError(f"The plan is empty. {remedy}", Place(self._reading.file), "MISSING")

    def _read_saved(self, path: Path) -> bool:
        """Whether the file is a saved plan. If so it is read here, being too large for the YAML reader."""
        if path.suffix.lower() != ".json":
            return False
        with suppress(OSError, ValueError, TypeError, RecursionError, json_format.ParseError):
            data = json.loads(path.read_bytes()) if path.is_file() else None
            if isinstance(data, dict) and ("status" in data or data.keys() == {"plan"}):
                self.message.CopyFrom(json_format.ParseDict(data.get("plan", data), Plan()))
                if not self.message.status:
                    self._refuse_if_empty('write {"orders": []}')
                return True
        return False


def read_decisions(path: AnyPath, problem: Problem) -> Plan:
    """The decisions to price for a problem. Raises InvalidInputError."""
    return DecisionsFile(path, problem).checked()
