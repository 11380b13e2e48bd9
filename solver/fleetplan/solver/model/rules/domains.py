"""Fitting replicas into NVLink domains. A replica that one domain can hold spans no two."""

import numpy as np

from fleetplan.solver.arrays import POOL, SOURCE
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.variables.fleet import Fleet


def fit_replicas_into_domains(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A size on a menu that takes most of an NVLink domain leaves a gap, which only small replicas can fill.

    For the domain's size, and each size g of replica that divides it, there must be enough slots of g:

    sum over a system's kinds of slots(size, g) * g * placed[kind, source, b, t] <= usable + spares   (GPUs)

    `slots` is size / g, rounded up for a size that takes most of a domain, and otherwise down.
    """
    replicas = fleet.service.replicas
    domains = inputs.systems.number("nvlink_domain_gpus").astype(int)
    domain = domains[replicas.system]
    takes_most = np.array([kind.takes_most_of_a_domain for kind in replicas.kinds], dtype=bool)
    installed = fleet.stocks.gpus + fleet.spare_gpus
    axes = (inputs.systems.axis, *replicas.axes[1:])
    for slot in sorted({*replicas.size.tolist(), *domain[takes_most].tolist()}):
        leaves_a_gap = takes_most & (domain % slot == 0) & (replicas.size % slot > 0)
        slots = replicas.size // slot + leaves_a_gap
        taken = (replicas.placed * (slots * slot)[:, None, None, None]).group(replicas.system, len(domains))
        binds = np.isin(np.arange(len(domains)), replicas.system[leaves_a_gap])[:, None, None, None]
        model.require(f"replicas_fit_slots_of_{slot}", axes, taken - installed, where=taken.varies() & binds)


def leave_gaps_in_domains(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A site's domain of D GPUs has floor(D / g) slots for a size g that does not divide it: 4 of 16 in 72.

    sum over a system's sizes of slots(size, g) * replicas[size, s, b, t] <= floor(D / g) * domains   (slots)

    It holds for the replicas of exact sizes, and again for those that are fitted to the fleet.
    """
    stocks, replicas = fleet.stocks, fleet.service.replicas
    exact = stocks.replicas.take(fleet.pools.of_source, axis=POOL)
    installed = stocks.gpus + fleet.spare_gpus
    axes = (inputs.systems.axis, *replicas.axes[1:])
    is_site = (np.arange(installed.shape[SOURCE]) < len(inputs.sites))[:, None, None]
    for k, slot in inputs.loads.uneven_kinds:
        domain = inputs.systems.rows[k].nvlink_domain_gpus
        placements = [("placed", replicas.placed, replicas.system, replicas.size)]
        if (k, slot) in inputs.loads.replica_kinds:
            placements.append(("exact", exact, stocks.system, stocks.size))
        for name, counts, system, size in placements:
            slots = (size // domain * (domain // slot) + size % domain // slot) * (system == k)
            taken = (counts * slots[:, None, None, None]).group(system, len(inputs.systems))
            excess = taken - installed * (domain // slot / domain)
            model.require(f"{name}_fit_gaps_{k}_{slot}", axes, excess, where=taken.varies() & is_site)


RULES = (fit_replicas_into_domains, leave_gaps_in_domains)
