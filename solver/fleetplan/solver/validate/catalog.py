"""Checks a catalog that a user lays over another."""

from fleetplan.solver.validate.fields import FieldChecker
from fleetplan.solver.validate.findings import Findings
from fleetplan.v1 import Catalog, System
from fleetplan.v1.field_rule_pb2 import REFERENCE_SYSTEM
from fleetplan.v1.schema import rule_of
from fleetplan.v1.words import quoted, suggest


def check_catalog(overlay: Catalog, base: Catalog, findings: Findings) -> None:
    known = {system.id for system in (*overlay.systems, *base.systems)}
    FieldChecker(findings, names={REFERENCE_SYSTEM: known}).check(overlay, "catalog")
    field_names = [field.name for field in System.DESCRIPTOR.fields]
    for index, system in enumerate(overlay.systems):
        path = f"catalog.systems[{index}]"
        for field, value in system.ListFields():
            if rule_of(field).deal_term:
                description = "This is a term of one deal, not a fact of the hardware. Set it in the problem."
                findings.add("DEAL_TERM", f"{path}.{field.name}", description)
            elif rule_of(field).series and len(value) > 1:
                description = "A catalog has no horizon. Give one value here, or the series in the problem."
                findings.add("WRONG_LENGTH", f"{path}.{field.name}", description)
        for row, source in enumerate(system.sources):
            for place, name in enumerate(source.fields):
                if name not in field_names:
                    description = f"{quoted(name)} is not a field of a system. {suggest(name, field_names)}"
                    findings.add("UNKNOWN_FIELD", f"{path}.sources[{row}].fields[{place}]", description)
