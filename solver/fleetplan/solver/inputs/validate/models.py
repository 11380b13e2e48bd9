"""Checks the fields of models, jobs, runs and measurements that must agree with each other."""

from collections.abc import Sequence

from fleetplan.schema.words import listing, nearest, number, quoted
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import Catalog, Measurement, Model, Problem, Workload

_NEEDED = ("total_params_billions", "layers", "hidden_size", "attention_heads")
_AT_MOST = (
    ("active_params_billions", "total_params_billions"),
    ("kv_heads", "attention_heads"),
    ("sliding_kv_heads", "attention_heads"),
    ("experts_per_token", "experts"),
)
_GOES_WITH = (
    ("experts", "experts_per_token"),
    ("experts", "active_params_billions"),
    ("experts_per_token", "experts"),
    ("sliding_layers", "sliding_window_tokens"),
    ("sparse_layers", "sparse_attended_tokens"),
    ("sparse_attended_tokens", "sparse_layers"),
    ("linear_layers", "linear_state_bytes"),
    ("linear_state_bytes", "linear_layers"),
)
_KINDS_OF_LAYER = ("sliding_layers", "sparse_layers", "linear_layers")


def check_models(problem: Problem, catalog: Catalog, prefix: str, findings: Findings) -> None:
    """Check the problem's models and measurements, once the models have taken the catalog's values."""
    for index, model in enumerate(problem.models):
        check_model(model, catalog, f"{prefix}models[{index}]", findings)
    check_measurements(problem.measurements, f"{prefix}measurements", findings)


def check_model(model: Model, catalog: Catalog, path: str, findings: Findings) -> None:
    if not findings.clean(path):
        return
    match = nearest(model.id, {known.id for known in catalog.models} - {model.id})
    hint = f" Or did you mean {quoted(match)}?" if match and not model.layers else ""
    for name in _NEEDED:
        if not getattr(model, name):
            description = f"The catalog has no {name} for {quoted(model.id)}. Add it.{hint}"
            findings.add("MISSING", f"{path}.{name}", description)
    for name, other in _GOES_WITH:
        if getattr(model, name) and not getattr(model, other):
            findings.add("MISSING", f"{path}.{other}", f"A model with {name} must give this too. Add it.")
    for name, other in _AT_MOST:
        if 0 < (most := getattr(model, other)) < getattr(model, name):
            description = f"It is more than {other}. Give {number(most)} or less."
            findings.add("CONTRADICTION", f"{path}.{name}", description)
    if findings.clean(path):
        _check_layers(model, path, findings)
        _check_active(model, path, findings)


def _check_layers(model: Model, path: str, findings: Findings) -> None:
    kinds = [name for name in _KINDS_OF_LAYER if getattr(model, name)]
    if (counted := sum(getattr(model, name) for name in kinds)) > model.layers:
        description = (
            f"The model has {model.layers} layers, and {counted} are counted in {listing(kinds)}. "
            "Count each layer once."
        )
        findings.add("CONTRADICTION", f"{path}.{kinds[-1]}", description)


def _check_active(model: Model, path: str, findings: Findings) -> None:
    total, active = model.total_params_billions, model.active_params_billions
    share = model.experts_per_token / model.experts if model.experts else 1
    if active and active < total * share:
        description = (
            f"With {model.experts_per_token} of {model.experts} experts, a token passes through at least "
            f"{number(total * share)} billion parameters. Correct this, or the experts."
            if model.experts
            else "All of a dense model is active. Add experts and experts_per_token, or remove this."
        )
        findings.add("CONTRADICTION", f"{path}.active_params_billions", description)


def check_measurements(rows: Sequence[Measurement], path: str, findings: Findings) -> None:
    for index, row in enumerate(rows):
        if 0 < row.max_gpus_per_replica < row.gpus_per_replica:
            description = "It is less than gpus_per_replica. Give one of the two."
            findings.add("CONTRADICTION", f"{path}[{index}].max_gpus_per_replica", description)


def check_work(workload: Workload, path: str, findings: Findings) -> None:
    job, run = workload.inference, workload.training
    if job.HasField("max_tpot_ms") and job.HasField("min_tokens_per_second_per_user"):
        description = "It sets the same limit as max_tpot_ms. Give one of the two."
        findings.add("CONTRADICTION", f"{path}.inference.min_tokens_per_second_per_user", description)
    if workload.HasField("training"):
        if run.HasField("tokens") and run.HasField("gpu_hours"):
            findings.add("CONTRADICTION", f"{path}.training.gpu_hours", "Give tokens or gpu_hours, not both.")
        elif not run.HasField("tokens") and not run.HasField("gpu_hours"):
            findings.add("MISSING", f"{path}.training.tokens", "Give the run's tokens, or its gpu_hours.")
        elif run.HasField("tokens") and not run.model:
            findings.add("MISSING", f"{path}.training.model", "A run in tokens needs its model. Add it.")
    if workload.production_derating and not (workload.HasField("inference") or run.HasField("tokens")):
        description = "Only a rate that is derived in tokens is derated. Remove this, and adjust the demand."
        findings.add("CONTRADICTION", f"{path}.production_derating", description)
