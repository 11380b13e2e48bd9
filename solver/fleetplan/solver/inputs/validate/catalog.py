"""Checks a catalog that a user lays over another."""

from fleetplan.schema.fields import rule_of
from fleetplan.schema.words import quoted, suggest
from fleetplan.solver.inputs.validate.fields import FieldChecker
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.models import check_measurements, check_model
from fleetplan.v1 import Catalog, Model, System
from fleetplan.v1.field_rule_pb2 import REFERENCE_MODEL, REFERENCE_SYSTEM


def check_catalog(overlay: Catalog, base: Catalog, findings: Findings) -> None:
    names: dict[int, set[str]] = {
        REFERENCE_SYSTEM: {system.id for system in (*overlay.systems, *base.systems)},
        REFERENCE_MODEL: {model.id for model in (*overlay.models, *base.models)},
    }
    FieldChecker(findings, names=names).check(overlay, "catalog")
    beneath = {model.id: model for model in base.models}
    for index, upper in enumerate(overlay.models):
        model = Model()
        for layer in (beneath.get(upper.id, upper), upper):
            model.MergeFrom(layer)
        check_model(model, base, f"catalog.models[{index}]", findings)
    check_measurements(overlay.measurements, "catalog.measurements", findings)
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
