"""Writes a plan's energy and carbon, and how its campuses are supplied. The other tables must be there."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, SITE, Floats, tidy
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.variables.operations import Operations
from fleetplan.v1 import Plan, Tail


def write_power(plan: Plan, formulation: Formulation, x: Floats) -> None:
    inputs, power = formulation.inputs, formulation.fleet.power
    energy = power.drawn.value(x) * inputs.hours
    tonnes = power.site_tonnes.value(x)
    period_of = {label: period for period, label in enumerate(inputs.periods.labels)}
    site_kwh, site_tonnes = tidy(energy).tolist(), tidy(tonnes).tolist()
    for usage in plan.site_usage:
        s, period = inputs.sites.index[usage.site], period_of[usage.period]
        usage.energy_kwh, usage.carbon_tonnes = site_kwh[s][period], site_tonnes[s][period]
    emitted = formulation.fleet.tonnes.value(x)
    for row, kwh, its_tonnes in zip(plan.periods, tidy(energy.sum(axis=SITE)), tidy(emitted), strict=True):
        row.energy_kwh, row.carbon_tonnes = kwh, its_tonnes
    plan.summary.carbon_tonnes = round(emitted.sum(), 9)
    if len(inputs.campuses):
        _write_campuses(plan, formulation, x)


def _write_campuses(plan: Plan, formulation: Formulation, x: Floats) -> None:
    inputs, power = formulation.inputs, formulation.fleet.power
    added = power.added.group(power.option_campus, len(inputs.campuses)).value(x)
    capacity = inputs.campuses.series("grid_kw") + added
    allocated = power.allocated.value(x)
    capacity_kw, allocated_kw, free_kw = tidy(capacity), tidy(allocated), tidy(capacity - allocated)
    for period, label in enumerate(inputs.periods.labels):
        for c, campus in enumerate(inputs.campuses.axis.labels):
            plan.campus_usage.add(
                period=label,
                campus=campus,
                capacity_kw=capacity_kw[c, period],
                allocated_kw=allocated_kw[c, period],
                free_kw=free_kw[c, period],
            )
    write_supplies(plan, formulation.fleet, x)


def write_supplies(plan: Plan | Tail, fleet: Operations, x: Floats) -> None:
    inputs, supplied = fleet.inputs, fleet.power.supplied.value(x)
    for period, j, s in np.argwhere(np.moveaxis(supplied, PERIOD, 0)).tolist():
        plan.power_supplies.add(
            period=inputs.periods.labels[period],
            power_option=inputs.power_options.axis.labels[j],
            site=inputs.sites.axis.labels[s],
            mean_kw=supplied[j, s, period],
        )
