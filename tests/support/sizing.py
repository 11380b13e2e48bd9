"""Short ways to state a workload and to size it."""

from fleetplan import solver
from fleetplan.v1 import SizeWorkloadRequest
from tests.support.problems import message

FP4, FP8, BF16 = "PRECISION_FP4", "PRECISION_FP8", "PRECISION_BF16"
NOBODY_WAITS = {"min_tokens_per_second_per_user": 0}
CATALOG = solver.get_catalog()
GIANT = {
    "id": "giant",
    "total_params_billions": 2000,
    "active_params_billions": 60,
    "layers": 80,
    "hidden_size": 8192,
    "attention_heads": 64,
    "mla_latent_dim": 576,
    "experts": 512,
    "experts_per_token": 8,
}


def job(model="llama3.1-70b", **fields):
    return {"model": model, "input_tokens": 2000, "output_tokens": 500} | fields


def size(workload, **request):
    return solver.size(message({"workload": workload} | request, SizeWorkloadRequest))


def sized(workload, **request):
    """Estimates and rejections, by system."""
    answer = size(workload, **request)
    return {row.system: row for row in (*answer.estimates, *answer.rejections)}


def served(*model, models=(), **fields):
    return sized({"inference": job(*model, **fields)}, models=list(models))


def rate(estimate):
    return estimate.benchmark_tokens_per_second_per_gpu


def benchmark_run(prompt, answer, *, tokens_per_second, **more):
    """The result of one run of 100 requests, as vLLM and SGLang save it."""
    totals = {"total_input_tokens": 100 * prompt, "total_output_tokens": 100 * answer}
    return {"completed": 100, "request_rate": "inf", "output_throughput": tokens_per_second} | totals | more
