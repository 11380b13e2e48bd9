"""Derives what one GPU of a system does for a workload stated as a model. See docs/guide/sizing.md."""

from fleetplan.solver.inputs.sizing.cost import owning_cost_per_gpu_hour, usual_pue
from fleetplan.solver.inputs.sizing.gpu import FIGURES
from fleetplan.solver.inputs.sizing.workload import Sizing, WorkloadSizer, counts_tokens, is_derived, model_of

__all__ = [
    "FIGURES",
    "Sizing",
    "WorkloadSizer",
    "counts_tokens",
    "is_derived",
    "model_of",
    "owning_cost_per_gpu_hour",
    "usual_pue",
]
