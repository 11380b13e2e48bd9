"""Fills in what each workload demands, and the margins that it holds."""

from fleetplan.solver.resolve.filler import Filler
from fleetplan.v1 import Problem


def fill_demand(problem: Problem, filler: Filler) -> None:
    for index, workload in enumerate(problem.workloads):
        path = f"problem.workloads[{index}]"
        filler.fill(workload, "peak_demand", workload.demand, path, workload.id, shown="the same as demand")
        for name in ("target_utilization", "spike_buffer"):
            filler.fill(workload, name, getattr(problem.policy, name), path, workload.id)
        if workload.HasField("unserved_cost_per_demand_hour"):
            price = workload.unserved_cost_per_demand_hour
            filler.fill(workload, "thin_buffer_cost_per_demand_hour", price, path, workload.id)
