"""Equipment that is bought by the pod. e is a kind of it."""

import numpy as np

from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.table import InputTable
from fleetplan.solver.model import categories
from fleetplan.solver.model.assets import Asset
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.parts import ONCE
from fleetplan.solver.model.variables.fleet import Fleet


def equip_units(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A site's pods serve all its new GPUs. A site and its retrofits count as one.

    sum_k gpus_per_unit[k] * new_units[k, s, t] <= gpus_per_pod[e] * pods[e, s, t]   (GPUs)
    """
    pods = fleet.pods
    lack = pods.load - pods.in_service * (pods.gpus_per_pod * pods.applies)
    model.require("equipped", pods.axes, fleet.sites.of_family(lack))


def pay_for_pods(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A pod is paid for when it is installed.

    paid in t = cost[e] * bought[e, s, t]                                            (money)
    """
    pods, equipment = fleet.pods, inputs.equipment
    cost = equipment.number("cost")
    months = inputs.depreciation_months(equipment)
    value = pods.bought * cost[:, None, None]
    model.spend(categories.EQUIPMENT, pods.axes, value)
    model.sign(value, capex=True)
    fleet.books.own(Asset("pods", pods.axes, value, inputs.now, pods.life, months[:, None, None]))
    for e, kind in enumerate(equipment.rows):
        dated = [row for row in kind.installed if row.since]
        rows = InputTable("site", dated, inputs.calendar, [row.site for row in dated])
        axes = (equipment.axis.take(np.array([e])), rows.axis, ONCE)
        value = Linear.constant(rows.number("pods")[None, :, None] * cost[e])
        since = rows.period("since")[:, None]
        fleet.books.own(Asset("pods", axes, value, since, pods.life[e], months[e : e + 1]))


RULES = (equip_units, pay_for_pods)
