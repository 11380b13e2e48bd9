"""Shares the cost of the horizon's capacity, before tax, out over workloads, and again over supplies."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.categories import CAPEX, OPENING_VALUE, RESIDUAL_VALUE, TAX
from fleetplan.solver.model.tail.opening import opening_values
from fleetplan.solver.studies.accounts.usage import PERIOD, GpuUsage
from fleetplan.v1 import Accounts, LedgerCategory, LedgerLine, Plan, UnitCost

# What coming by a GPU costs, apart from running it.
_ACQUIRING = (
    *(*CAPEX, OPENING_VALUE, LedgerCategory.LEDGER_CATEGORY_ORDER),
    *(LedgerCategory.LEDGER_CATEGORY_LEASE, LedgerCategory.LEDGER_CATEGORY_RENTAL),
)
_PART = 0  # The axis of busy, buffer and idle costs.
_WORKLOAD, _SUPPLY = -2, -1  # The axes of costs and of hours that are summed over the periods.
_SITE = 0


class UnitCosts:
    """A plan's present cost by [workload, supply], with a last row and column for what has neither."""

    def __init__(self, formulation: Formulation, usage: GpuUsage, plan: Plan) -> None:
        self.usage = usage
        self.discount = usage.inputs.discount(usage.inputs.now)
        supplies, workloads = len(usage.supplies), len(usage.inputs.workloads)
        # [supply]: the cost of new units, that of running all units, and that of having existing ones.
        self.acquiring, self.running, self._existing = np.zeros((3, supplies))
        self._direct = np.zeros((workloads, supplies))
        self._overhead = 0.0
        self._allocated, self._busy = usage.allocated @ self.discount, usage.busy @ self.discount
        self.held = usage.held @ self.discount
        self.held_by_existing = usage.existing_hours(plan) @ self.discount
        lines = [line for line in plan.ledger if line.category != TAX and not _is_residual(line)]
        if not usage.inputs.values_what_is_left:
            lines += _owned_at_the_start(formulation)
        for line in lines:
            self._book(line, line.present_value * _share_used(usage.inputs, plan, line))
        self._carry_forward(plan)

    def _book(self, line: LedgerLine, value: float) -> None:
        usage, inputs = self.usage, self.usage.inputs
        supply = usage.supply_of(line.system, line.offer)
        if line.workload:
            w = inputs.workloads.index[line.workload]
            weights = self._allocated[w] if supply is None else np.arange(len(self.held)) == supply
            target = self._direct[w]
        else:
            is_later = line.period > inputs.periods.labels[-1]  # Labels sort as periods do.
            target = self.acquiring if line.category in _ACQUIRING or is_later else self.running
            if line.existing or line.memo == "existing":
                target = self._existing
            if supply is not None:
                weights = (np.arange(len(self.held)) == supply) * self.held
            elif line.site:
                weights = usage.site_kw[inputs.sites.index[line.site]]
            else:  # A power option serves all sites, and an unspent commitment no GPU.
                weights = usage.site_kw.sum(axis=_SITE) if line.power_option else np.zeros(len(self.held))
        if total := weights.sum():
            target += value * weights / total
        else:
            self._overhead += value

    def _carry_forward(self, plan: Plan) -> None:
        """Leave out what GPUs cost to come by, as far as their hours lie after the horizon."""
        later = self.usage.tail_hours(plan.tail)
        inside = np.array([self.held_by_existing, self.held - self.held_by_existing])
        of_existing, of_new = ratio(inside, later + inside, 1.0)
        self._existing *= of_existing
        self.acquiring *= of_new

    def write(self, accounts: Accounts) -> None:
        usage, parts = self.usage, self._parts()
        everyone, anywhere = (np.ones(size, dtype=bool) for size in parts.shape[1:])
        accounts.total.CopyFrom(self._row(parts, everyone, anywhere))
        for w, name in enumerate([*usage.inputs.workloads.axis.labels, ""]):
            if (row := self._row(parts, np.arange(len(everyone)) == w, anywhere)).cost or name:
                row.workload = name
                accounts.workloads.append(row)
        for j, (system, offer) in enumerate([*usage.supplies, ("", "")]):
            if (row := self._row(parts, everyone, np.arange(len(anywhere)) == j)).cost or row.gpu_hours:
                row.system, row.offer = system, offer
                row.ClearField("cost_per_demand_hour")
                accounts.systems.append(row)
        accounts.total.ClearField("cost_per_demand_hour")
        for rows in (accounts.workloads, accounts.systems):
            _add_up(list(rows), accounts.total.cost)

    def _parts(self) -> Floats:
        """The costs by [busy, buffer or idle; workload; supply]."""
        rate = ratio(self.acquiring + self.running + self._existing, self.held, 0.0)
        idle = np.maximum(self.held - self._allocated.sum(axis=_WORKLOAD), 0) * rate
        used = [self._busy * rate + self._direct, (self._allocated - self._busy) * rate]
        parts = np.pad([*used, np.zeros(self._direct.shape)], ((0, 0), (0, 1), (0, 1)))
        parts[2, :, :-1] = idle * self._shares()
        weights = np.abs(parts.sum(axis=_PART))
        is_owned = np.array([*(not supply.offer for supply in self.usage.supplies), False])
        if (weights * is_owned).any():  # What is rented then costs just its price.
            weights = weights * is_owned
        if not weights.any():
            weights[-1, -1] = 1
        parts[2] += self._overhead * weights / weights.sum()
        return parts

    def _shares(self) -> Floats:
        """Each workload's share of each supply's idle GPUs. Its users carry them, or else all who use any."""
        hours = np.pad(self._allocated, ((0, 1), (0, 0)))
        anyone = hours.sum(axis=_SUPPLY, keepdims=True)
        anyone[-1] = not anyone.any()
        hours = np.where(hours.any(axis=_WORKLOAD), hours, anyone)
        return np.asarray(hours / hours.sum(axis=_WORKLOAD))

    def _row(self, parts: Floats, workloads: Bools, supplies: Bools) -> UnitCost:
        usage, inside = self.usage, np.outer(workloads, supplies)
        busy_cost, buffer_cost, idle_cost = (round(float(part[inside].sum()), 2) + 0.0 for part in parts)
        row = UnitCost(busy_cost=busy_cost, buffer_cost=buffer_cost, idle_cost=idle_cost)
        row.cost = round(busy_cost + buffer_cost + idle_cost, 2)

        costs = (parts.sum(axis=_PART) * inside)[:, :-1]
        real = inside[:-1, :-1]  # Without the row and column for what has no workload or supply.
        carried = self._shares() * inside[:, :-1]
        row.gpu_hours = (carried * usage.held.sum(axis=PERIOD)).sum()
        row.energy_kwh = (carried * usage.energy.sum(axis=PERIOD)).sum()
        if held := (carried * self.held).sum():
            on_gpus = costs[:, self.held > 0].sum()
            row.utilization = usage.busy[real].sum() / row.gpu_hours
            row.cost_per_gpu_hour = on_gpus / held
            if busy := self._busy[real].sum():
                row.cost_per_busy_gpu_hour = on_gpus / busy
        served = (usage.served @ self.discount) * real
        if served.any():
            row.cost_per_demand_hour = costs.sum() / served.sum()
        counted = usage.tokens > 0
        tokens = usage.served.sum(axis=PERIOD) * real * usage.tokens[:, None]
        if tokens.any():
            row.tokens = tokens.sum()
            row.cost_per_million_tokens = (
                costs[:-1][counted].sum() / (served.sum(axis=_SUPPLY) @ usage.tokens) * 1e6
            )
            if kwh := (carried[:-1][counted] * usage.energy.sum(axis=PERIOD)).sum():
                row.tokens_per_kwh = tokens[:, usage.energy.any(axis=PERIOD)].sum() / kwh
        return row


def _is_residual(line: LedgerLine) -> bool:
    """The residual value, or the part of the opening value that only offsets it."""
    return line.category == RESIDUAL_VALUE or (line.category == OPENING_VALUE and line.memo == "use")


def _owned_at_the_start(formulation: Formulation) -> Iterator[LedgerLine]:
    """The lines of the opening value, for a ledger that has none because nothing is valued at the end."""
    for memo, axis, values in opening_values(formulation.inputs, formulation.fleet):
        for row in np.flatnonzero(values).tolist():
            named: dict[str, Any] = dict(axis.ids(row))
            yield LedgerLine(category=OPENING_VALUE, memo=memo, present_value=values[row], **named)


def _share_used(inputs: Inputs, plan: Plan, line: LedgerLine) -> float:
    """The share of a payment for a site, its works or its pods that the horizon uses up.

    It is 1 for any other line, and for every line if nothing is valued at the end.
    """
    if not inputs.values_what_is_left or line.system or line.offer:
        return 1
    index = inputs.calendar.index
    if line.category not in (*CAPEX, OPENING_VALUE):
        return index(line.period) < inputs.horizon
    if line.equipment:
        life = inputs.service_life(inputs.equipment)[inputs.equipment.index[line.equipment]]
        ready = index(line.period)
    elif line.power_option:
        life = inputs.service_life(inputs.power_options)[inputs.power_options.index[line.power_option]]
        ready = sum(
            index(row.ready_period) for row in plan.power_purchases if row.power_option == line.power_option
        )
    else:
        life = inputs.service_life(inputs.sites.part("build"))[inputs.sites.index[line.site]]
        ready = sum(index(row.ready_period) for row in plan.builds if row.site == line.site)
    service = inputs.discount(np.arange(ready, ready + life))
    return float(service[: max(inputs.horizon - ready, 0)].sum() / service.sum())


def _add_up(rows: list[UnitCost], total: float) -> None:
    """Make the rows add up to the total. The largest part of the largest row takes the odd cents."""
    if rows and (rest := round(total - sum(row.cost for row in rows), 2)):
        row = max(rows, key=lambda row: abs(row.cost))
        part = max(("busy_cost", "buffer_cost", "idle_cost"), key=lambda name: abs(getattr(row, name)))
        for name in ("cost", part):
            setattr(row, name, round(getattr(row, name) + rest, 2))
