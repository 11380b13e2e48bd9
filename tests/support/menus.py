"""Adds menus of replica sizes to seeded problems. They are coarse, so that many fleets fail the fit."""

from copy import deepcopy
from random import Random

from tests.support.problems import menu


def with_menus(problem, seed):
    """The first workload gets menus, and the others may. A size that is given stays, on some systems."""
    problem, random = deepcopy(problem), Random(seed)
    for index, workload in enumerate(row for row in problem["workloads"] if "training" not in row):
        if index and random.random() < 0.4:
            continue
        given, sizes = workload.get("gpus_per_replica", {}), []
        for system in workload["throughput_per_gpu"]:
            if not sizes or random.random() < 0.7:
                given.pop(system, None)
                offered = random.choice([{4: 1}, {2: 0.6, 4: 1}, {3: 0.8, 5: 1}, {1: 0.3, 4: 0.9, 8: 1}])
                sizes += menu(offered, system)
        workload["replica_sizes"] = sizes
    allowance = {"rounding_allowance": random.choice([0, 0.03, 0.1])}
    for system in problem["systems"]:
        system["nvlink_domain_gpus"] = random.choice([4, 6, 8])
    return problem | {"policy": problem.get("policy", {}) | allowance}
