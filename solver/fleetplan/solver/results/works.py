"""Writes the decisions on sites: which to build, supply with power, and leave."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import Floats
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.variables.works import CapitalWorks
from fleetplan.v1 import Plan


def write_works(plan: Plan, formulation: Formulation, x: Floats) -> None:
    inputs, sites = formulation.inputs, formulation.fleet.sites
    for name, terms, figures in _chosen(sites.builds, inputs.calendar, x):
        plan.builds.add(site=name, replaces=terms.replaces, **figures)
    for name, terms, figures in _chosen(formulation.fleet.power_options, inputs.calendar, x):
        plan.power_purchases.add(power_option=name, campus=terms.campus, power_kw=terms.power_kw, **figures)
    is_over, exit_fee = sites.term_is_over.value(x) > 0.5, sites.contracts.series("exit_fee")
    for period, s in np.argwhere(sites.leaving.value(x).T > 0.5).tolist():
        site, early = inputs.sites.rows[s], not is_over[s, period]
        fee = exit_fee[s, period] if early else site.contract.end_fee
        plan.exits.add(site=site.id, period=inputs.periods.labels[period], early=early, fee=round(fee, 2))


def _chosen(works: CapitalWorks, calendar: Calendar, x: Floats) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """Each one's id, terms and figures, by start."""
    for start, row in np.argwhere(works.newly_chosen.value(x).T > 0.5).tolist():
        terms, ready = works.terms.rows[row], calendar.label(int(works.due[row, start] + works.delay[row, 0]))
        figures = {"start_period": calendar.label(start), "ready_period": ready, "cost": round(terms.cost, 2)}
        yield works.terms.axis.labels[row], terms, figures
