"""Given the decisions, finds the cheapest tail and writes its tables."""

from collections.abc import Iterator

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import listing, percent
from fleetplan.solver.arrays import PERIOD, Floats
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.tail.fleet import TailFleet
from fleetplan.solver.model.tail.sites import TailWorks
from fleetplan.solver.model.tail.value import ResidualValue, cheapest_tail
from fleetplan.solver.results.allocate import restated
from fleetplan.solver.results.disaggregate import Disaggregator
from fleetplan.solver.results.power import write_supplies
from fleetplan.solver.results.service_tables import write_allocations, write_serverless
from fleetplan.v1 import Problem, Tail, TailSource

_NOISE = 1e-9


def write_tail(tail: Tail, formulation: Formulation, residual: ResidualValue, x: Floats) -> None:
    """Solves for the tail, sets its columns of x, and writes its tables."""
    fleet, columns = residual.tail.fleet, residual.tail.columns
    label = formulation.inputs.calendar.label
    if len(columns):
        found = cheapest_tail(residual.tail.program(formulation.matrix, x))
        x[columns] = np.where(found > _NOISE, found, 0)
    disaggregator = Disaggregator(fleet, x)
    allocation = restated(fleet, x, [disaggregator.fill(step, {}) for step in range(len(fleet.steps))])
    formulation.model.complete(x)

    tail.first_period, tail.last_period = label(fleet.steps.first), label(fleet.steps.last_end - 1)
    tail.steps.extend(fleet.steps.axis.labels)
    tail.cost = float(residual.tail.cost.value(x))
    tail.cost_with_nothing_left = residual.cost_with_nothing_left
    tail.opening_value_in_use = residual.opening_value_in_use
    _write_works(tail, fleet, x)
    _write_sales(tail, fleet, x)
    _write_fleet(tail, fleet, x)
    _write_shortfalls(tail, fleet, x)
    write_allocations(tail.allocations, fleet, allocation)
    write_serverless(tail, fleet, x)
    write_supplies(tail, fleet, x)
    tail.assumption = assumption_of(formulation.inputs.problem, tail)


def assumption_of(problem: Problem, tail: Tail) -> str:
    """What the residual value assumes, in one sentence."""
    calendar, workloads = Calendar.of(problem.horizon), problem.workloads
    last = calendar.label(calendar.periods - 1)
    if any(row.later_demand or row.later_growth for row in workloads):
        world = f"demand follows the trend or forecast that you gave, under {last}'s limits and prices"
    elif any(row.seasonal for row in workloads):
        world = f"the last year's seasonal demand repeats, under {last}'s limits and prices"
    else:
        world = f"{last}'s demand, limits and prices go on"
    clauses = [f"{world} in each scenario" if problem.uncertainty.scenarios else world]
    if fall := problem.finance.obsolescence_per_year:
        clauses.append(f"prices then fall {percent(fall)} a year")
    if any(row.HasField("training") for row in workloads):
        clauses.append("no more training runs come")
    clauses += [f"{row.site} is built from {row.start_period}" for row in tail.builds]
    bought = (row for row in tail.power_purchases if row.start_period)
    clauses += [f"{row.power_option} is bought in {row.start_period}" for row in bought]
    resale = ", and what some of it will sell for" if tail.sales else ""
    return f"The residual value is the cost that what is left will save{resale}, if {listing(clauses)}."


def _cells(amounts: Linear, x: Floats) -> Iterator[tuple[list[int], float]]:
    """The place and value of each cell that is not 0, by the last axis first."""
    values = amounts.value(x)
    for place in sorted(np.argwhere(values > _NOISE).tolist(), key=lambda place: place[-1]):
        yield place, float(values[tuple(place)])


def _write_works(tail: Tail, fleet: TailFleet, x: Floats) -> None:
    label, sites = fleet.inputs.calendar.label, fleet.sites

    def chosen(later: TailWorks) -> Iterator[tuple[int, dict[str, str]]]:
        for (row, year), _ in _cells(later.newly_chosen, x):
            ready, wait = int(later.opens[row, year]), int((later.works.lead + later.works.delay)[row, 0])
            yield row, {"start_period": label(ready - wait), "ready_period": label(ready)}

    def wearing_out(later: TailWorks, amounts: Linear) -> Iterator[tuple[int, str]]:
        for row, choice in np.argwhere((amounts.value(x) > 0.5) & later.wears).tolist():
            yield row, label(max(int(later.worn_out[row, choice]), fleet.steps.first))

    options = fleet.power_options
    renewed = wearing_out(options, options.done - options.lapsed)
    renewals = [(j, {"ready_period": period}) for j, period in renewed]
    for s, dates in chosen(sites.builds):
        site = fleet.inputs.sites.rows[s]
        tail.builds.add(site=site.id, cost=site.build.cost, replaces=site.build.replaces, **dates)
    for j, dates in (*chosen(options), *renewals):
        option = fleet.inputs.power_options.rows[j]
        figures = {"campus": option.campus, "power_kw": option.power_kw, "cost": option.cost}
        tail.power_purchases.add(power_option=option.id, **figures, **dates)
    for (s, year), _ in _cells(sites.leaving, x):
        site = fleet.inputs.sites.rows[s]
        tail.exits.add(site=site.id, period=fleet.steps.years.labels[year], fee=site.contract.end_fee)
    for s, period in wearing_out(sites.builds, sites.builds.lapsed):
        tail.exits.add(site=fleet.inputs.sites.rows[s].id, period=period)


def _write_sales(tail: Tail, fleet: TailFleet, x: Floats) -> None:
    inputs = fleet.inputs
    for (r, _), units in _cells(fleet.sold_existing, x):
        row = fleet.horizon.existing.table.rows[r]
        tail.sales.add(system=row.system, site=row.site, existing=row.id, units=units)
    for (k, s, life), units in _cells(fleet.sold_units, x):
        last = inputs.calendar.label(fleet.steps.first + life - 1)
        tail.sales.add(
            system=inputs.systems.rows[k].id, site=inputs.sites.rows[s].id, last_period=last, units=units
        )


def _write_fleet(tail: Tail, fleet: TailFleet, x: Floats) -> None:
    inputs = fleet.inputs
    left, fresh = TailSource.TAIL_SOURCE_LEFT, TailSource.TAIL_SOURCE_FRESH
    systems, sites, steps = (axis.labels for axis in fleet.unit_axes)
    for source, amounts in ((TailSource.TAIL_SOURCE_EXISTING, fleet.old_units), (left, fleet.left_units)):
        for (k, s, j), units in _cells(amounts, x):
            tail.units.add(period=steps[j], site=sites[s], system=systems[k], source=source, units=units)
    for (q, s, j), units in _cells(fleet.fresh_units, x):
        quote = inputs.quotes.rows[q]
        tail.units.add(
            period=steps[j], site=sites[s], system=quote.system, quote=quote.id, source=fresh, units=units
        )
    for source, amounts in ((left, fleet.left_pods), (fresh, fleet.fresh_pods)):
        for (e, s, j), pods in _cells(amounts, x):
            kind = inputs.equipment.rows[e].id
            tail.pods.add(period=steps[j], site=sites[s], equipment=kind, source=source, pods=pods)
    for (c, j), gpus in _cells(fleet.left_gpus, x):
        tail.rentals.add(period=steps[j], offer=inputs.offers.rows[c].id, source=left, gpus=gpus)
    for (c, b, j), gpus in _cells(fleet.fresh_gpus, x):
        offer = inputs.offers.rows[c]
        block = inputs.loads.blocks.labels[b] if offer.hourly else ""
        tail.rentals.add(period=steps[j], offer=offer.id, block=block, source=fresh, gpus=gpus)


def _write_shortfalls(tail: Tail, fleet: TailFleet, x: Floats) -> None:
    service, rate = fleet.service, fleet.inputs.loads.best_rate
    workloads, blocks, steps = (axis.labels for axis in service.axes)
    unserved, missing = service.unserved.value(x) * rate, service.missing_buffer.value(x) * rate
    for j, w, b in np.argwhere(np.moveaxis(unserved + missing, PERIOD, 0)).tolist():
        tail.shortfalls.add(
            period=steps[j],
            workload=workloads[w],
            block=blocks[b],
            unserved_demand=unserved[w, b, j],
            missing_buffer=missing[w, b, j],
            unserved_price=service.prices.unserved[w, 0, j],
            missing_buffer_price=service.prices.thin_buffer[w, 0, j],
        )
