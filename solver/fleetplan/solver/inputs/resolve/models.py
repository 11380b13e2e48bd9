"""Fills in what a workload leaves unsaid of its model, and copies that model from the catalog."""

from collections.abc import Sequence

from fleetplan.solver.inputs.resolve.assumptions import Assumptions
from fleetplan.solver.inputs.sizing import model_of
from fleetplan.solver.inputs.sizing.serving import USUAL_TOKENS_PER_SECOND_PER_USER
from fleetplan.solver.inputs.sizing.shape import usual_kv_precision
from fleetplan.v1 import Catalog, Model, Problem, ServerlessOffer, Source, Speculation, Workload

_INFERENCE_DERATING = 0.3
_TRAINING_DERATING = 0.1
_USUAL_EQUIVALENT = "h100"


def serves(offer: ServerlessOffer, workload: Workload) -> bool:
    """Whether a workload may use a serverless offer."""
    return (
        workload.inference.model == offer.model
        and (not offer.workloads or workload.id in offer.workloads)
        and (not workload.regions or offer.region in workload.regions)
    )


def fill_work(workload: Workload, models: Sequence[Model], path: str, assumed: Assumptions) -> None:
    """Fill in the defaults of a workload's job or run. The `models` must be filled already."""
    job, run, subject = workload.inference, workload.training, workload.id
    if workload.HasField("inference"):
        assumed.defaults(job, f"{path}.inference", subject)
        assumed.fill(job, "kv_precision", usual_kv_precision(job.precision), f"{path}.inference", subject)
        if not job.HasField("max_tpot_ms"):
            speed = USUAL_TOKENS_PER_SECOND_PER_USER
            assumed.fill(job, "min_tokens_per_second_per_user", speed, f"{path}.inference", subject)
        can_draft = any(model.draft_layers for model in models if model.id == job.model)
        speculation = Speculation.SPECULATION_ON if can_draft else Speculation.SPECULATION_OFF
        assumed.fill(job, "speculation", speculation, f"{path}.inference", subject)
        assumed.fill(workload, "production_derating", _INFERENCE_DERATING, path, subject)
    elif run.HasField("tokens"):
        assumed.defaults(run, f"{path}.training", subject)
        assumed.fill(workload, "production_derating", _TRAINING_DERATING, path, subject)
    elif run.HasField("gpu_hours"):
        assumed.fill(workload, "gpu_equivalent", _USUAL_EQUIVALENT, path, subject)


def fill_models(problem: Problem, catalog: Catalog, prefix: str, assumed: Assumptions) -> None:
    """Copy each named model from the catalog, as one assumption, since its figures have one source."""
    known = {model.id: model for model in catalog.models}
    listed = {model.id for model in problem.models}
    used = dict.fromkeys(model_of(workload) for workload in problem.workloads)
    named = [row.model for row in problem.measurements] + [row.model for row in problem.serverless_offers]
    for name in used | dict.fromkeys(named):
        if name in known and name not in listed:
            problem.models.add(id=name)
    for index, model in enumerate(problem.models):
        if entry := known.get(model.id):
            given = {field.name for field, _ in model.ListFields()}
            taken = {field.name: value for field, value in entry.ListFields() if field.name not in given}
            for name, value in taken.items():
                setattr(model, name, value)
            if (fields := [name for name in taken if name != "citation"]) and model.id in used:
                source = Source(fields=fields, citation=entry.citation or catalog.version)
                assumed.note(f"{prefix}models[{index}]", model.id, "the catalog's shape", source)
