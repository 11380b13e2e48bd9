"""Says why a problem is infeasible: what falls short, when, against which limits, and what would mend it."""

import math
from collections.abc import Iterator

import numpy as np

from fleetplan.schema.words import count, listing, number, percent
from fleetplan.solver.arrays import Bools, Floats, ratio
from fleetplan.solver.diagnostics.closest import NO_SHORTFALL, rough_share
from fleetplan.solver.diagnostics.fixes import Fix
from fleetplan.solver.diagnostics.levers import fullness
from fleetplan.solver.diagnostics.remedies import RemedySearch, TestedRemedy
from fleetplan.solver.model import ANY_SHORTFALL, Formulation, Leeway
from fleetplan.solver.search import Clock
from fleetplan.solver.search.backends import Backend
from fleetplan.v1 import Change, Conflict, Outage, Problem, Remedy

_MOST_CONFLICTS = 4


def standing_conflict(formulation: Formulation, backend: Backend, clock: Clock) -> Conflict:
    """For a problem with no plan even if nothing is served."""
    mender = RemedySearch(formulation.inputs, Leeway(), backend, clock.share(0.8))
    ways = mender.single_ways({}) or mender.joint_ways()
    if not ways:
        mender = RemedySearch(formulation.inputs, ANY_SHORTFALL, backend, clock)
        ways = mender.single_ways({}) or mender.joint_ways()
    return _conflict(
        f"No plan can keep {listing(_obligations(formulation.inputs.problem))} within the limits, even if no "
        "demand is served.",
        ways,
    )


def _obligations(problem: Problem) -> list[str]:
    given = {
        "the open sites": any(not site.HasField("build") for site in problem.sites),
        "the existing fleet": problem.existing_fleet,
        "what is already signed": problem.signed_orders or problem.signed_rentals,
        "the works that have started": any(row.started for row in problem.power_options)
        or any(site.build.started for site in problem.sites),
        "what is promised to vendors": problem.cloud_commitments
        or any(row.min_total_units for row in problem.quotes),
        "the pins": problem.pins,
    }
    return [name for name, there in given.items() if there] or ["its obligations"]


class Shortfalls:
    """What the closest plan misses, of what must be held. Arrays are [workload, block, period], in GPUs."""

    def __init__(self, formulation: Formulation, x: Floats) -> None:
        self._formulation, self._inputs = formulation, formulation.inputs
        self._loads, service = formulation.inputs.loads, formulation.fleet.service
        self._fullness = fullness(formulation, x)
        total = (service.unserved + service.missing_buffer).value(x)
        buffer = service.kept(service.required - service.demand).value(x)
        unserved = np.minimum(np.maximum(total - buffer, 0), service.unserved.value(x))
        self._unserved, self._missing = (
            unserved * service.must_serve,
            (total - unserved) * service.must_buffer,
        )
        self._gpus = self._unserved + self._missing
        self._needed = np.where(service.must_buffer, self._loads.required, self._loads.demand)
        self._doubt = rough_share(formulation.matrix) * self._gpus.sum()
        self.short: Bools = self._gpus > NO_SHORTFALL

    def conflicts(self, backend: Backend, clock: Clock) -> list[Conflict]:
        """One conflict if one change can mend everything. Otherwise one for each separate shortfall."""
        groups = list(self._groups())
        mender = self._mender(self.short, backend, clock.share(1 if len(groups) == 1 else 0.5))
        if (ways := mender.single_ways(self._fullness)) or len(groups) == 1:
            return [self._explain(self.short, mender, ways)]
        conflicts = []
        for position, group in enumerate(groups):
            mender = self._mender(group, backend, clock.share(1 / (len(groups) - position)))
            conflicts.append(self._explain(group, mender, mender.single_ways(self._fullness)))
        return conflicts

    def in_brief(self) -> Conflict:
        """All that falls short, with no remedy that would need a solve."""
        periods: list[int] = np.flatnonzero(self.short.any(axis=(0, 1))).tolist()
        workloads: list[int] = np.flatnonzero(self.short.any(axis=(1, 2))).tolist()
        return Conflict(
            description=self._describe(self.short, workloads, periods),
            workloads=[self._inputs.workloads.axis.labels[w] for w in workloads],
            periods=[self._inputs.periods.labels[period] for period in periods],
        )

    def _mender(self, group: Bools, backend: Backend, clock: Clock) -> RemedySearch:
        others = self.short & ~group
        margin = 1 + 1e-9
        leeway = Leeway(self._unserved * others * margin, self._missing * others * margin)
        return RemedySearch(self._inputs, leeway, backend, clock)

    def _groups(self) -> Iterator[Bools]:
        """Workloads that compete for the same GPUs, over unbroken runs of periods."""
        from scipy.sparse.csgraph import connected_components  # It would slow every start by 0.1 s.

        pools, serves = self._formulation.fleet.pools.may_use, self._loads.throughput > 0
        affected = np.asarray(self.short.any(axis=(1, 2)))
        compete = (pools @ pools.T) & (serves @ serves.T) & affected & affected[:, None]
        _, rivals = connected_components(compete)
        groups = []
        for label in np.unique(rivals[affected]):
            cells = self.short & (rivals == label)[:, None, None]
            periods = cells.any(axis=(0, 1))
            run = np.cumsum(~periods)
            groups += [cells & (run == number) for number in np.unique(run[periods])]
        # A closest plan that is only roughly so may fall a little short where it need not.
        groups.sort(key=lambda cells: -self._gpus[cells].sum())
        while len(groups) > 1 and self._gpus[groups[-1]].sum() < self._doubt:
            groups[0] |= groups.pop()
        groups.sort(key=lambda cells: int(cells.any(axis=(0, 1)).argmax()))
        yield from groups[: _MOST_CONFLICTS - 1]
        if rest := groups[_MOST_CONFLICTS - 1 :]:
            yield np.asarray(np.any(rest, axis=0))

    def _explain(self, group: Bools, mender: RemedySearch, ways: list[TestedRemedy]) -> Conflict:
        ways = ways or mender.joint_ways()
        periods: list[int] = np.flatnonzero(group.any(axis=(0, 1))).tolist()
        workloads: list[int] = np.flatnonzero(group.any(axis=(1, 2))).tolist()
        causes = [self._describe(group, workloads, periods), self._too_soon(periods[0])]
        if mender.fits_in_fractions():
            causes.append("The limits would allow it in fractions, but units, racks and rentals come whole.")
        causes += self._one_place(workloads)
        conflict = _conflict(" ".join(filter(None, causes)), ways)
        conflict.remedies.append(self._settle_for_less(group, workloads))
        conflict.workloads.extend(self._inputs.workloads.axis.labels[w] for w in workloads)
        conflict.periods.extend(self._inputs.periods.labels[period] for period in periods)
        return conflict

    def _describe(self, group: Bools, workloads: list[int], periods: list[int]) -> str:
        inputs, loads, names = self._inputs, self._loads, self._inputs.workloads.axis.labels
        served = self._unserved[group].max() <= NO_SHORTFALL
        opening = "The buffer of {} cannot be held in {}." if served else "{} cannot be served in full in {}."
        w, b, period = (int(index) for index in np.unravel_index((self._gpus * group).argmax(), group.shape))
        short, needed = self._gpus[w, b, period] * loads.best_rate[w, 0, period], self._needed[w, b, period]
        when = f"{inputs.periods.labels[period]} {loads.blocks.labels[b]}".strip()
        if loads.is_run[w]:
            amount = f"leaves {percent(short / needed)} of {names[w]} undone at its deadline"
        else:
            amount = f"is short by {number(short)} of the {number(max(needed, short))} required"
            amount += f" for {names[w]} in {when}" if group.sum() > 1 or loads.day_is_cut else ""
        gpus = count(math.ceil(self._gpus[w, b, period] - NO_SHORTFALL), "GPU")
        how_long = " for one period" if loads.is_run[w] else ""
        fastest = inputs.systems.axis.labels[int(loads.throughput[w].argmax())]
        amount += f", the work of {gpus} of {fastest}{how_long}" if loads.throughput[w].any() else ""
        opening = opening.format(listing([names[w] for w in workloads]), inputs.calendar.span(periods))
        return f"{opening} The closest plan {amount}."

    def _one_place(self, workloads: list[int]) -> Iterator[str]:
        loads = self._loads
        for w in workloads[:_MOST_CONFLICTS]:
            name = self._inputs.workloads.axis.labels[w]
            if loads.is_run[w]:
                yield f"{name} must stay on one system in one site or offer."
            if loads.outage[w]:
                place = "region" if loads.outage[w] == Outage.OUTAGE_REGION else "site or offer"
                yield f"{name} must survive the loss of any one {place}."
            if loads.owned_share[w]:
                yield f"{name} must keep {percent(loads.owned_share[w])} of its capacity in your own sites."
            if (least := loads.smallest_replica(w)) > 1:
                yield f"A replica of {name} takes at least {least} GPUs in one site or offer."

    def _too_soon(self, period: int) -> str:
        bought = self._formulation.fleet.purchases
        arrivals = np.broadcast_to(bought.delivery, bought.useful_lots.shape)[bought.useful_lots > 0]
        if len(arrivals) and period < arrivals.min():
            return f"No order can arrive before {self._inputs.calendar.label(int(arrivals.min()))}."
        return ""

    def _less_demand(self, w: int, short: Bools) -> Fix:
        inputs, workload = self._inputs, self._inputs.workloads.rows[w]
        periods: list[int] = np.flatnonzero(short.any(axis=0)).tolist()
        lacking = np.maximum(self._gpus[w] - NO_SHORTFALL / 2, 0) * self._loads.best_rate[w]
        lacking /= self._formulation.fleet.service.replicas.unrounded[w]  # The allowance shrinks with demand.
        needed = self._loads.peak[w] if self._loads.outage[w] else self._needed[w]
        shares = ratio(lacking, needed * (self._loads.owned_share[w] or 1), 0.0).max(axis=0)
        # What is missed in a block with no demand is missed of the utilization target's mean.
        means = [(part * self._loads.share).sum(axis=0) for part in (lacking, self._loads.steady[w])]
        if self._loads.day_is_cut and self._formulation.fleet.service.must_buffer[w]:
            shares = np.maximum(shares, ratio(means[0], means[1], 0.0))
        cuts = np.minimum(np.ceil(shares[periods] * 100 - 1e-9) / 100, 1)
        if self._loads.is_run[w]:
            field = "tokens" if workload.training.HasField("tokens") else "gpu_hours"
            current = getattr(workload.training, field)
            path = f"problem.workloads[{w}].training.{field}"
            change = Change(field=path, subject=workload.id, current=current, needed=current * (1 - cuts[0]))
            if cuts[0] == 1:  # A run cannot be of size 0, so it is given up by pricing it at nothing.
                path = f"problem.workloads[{w}].unserved_cost_per_demand_hour"
                return Fix("demand", f"no {workload.id}", [Change(field=path, subject=workload.id, needed=0)])
            return Fix("demand", f"{percent(cuts[0])} less {workload.id}", [change])
        changes = [
            Change(
                field=f"problem.workloads[{w}].{field}",
                subject=workload.id,
                period=inputs.periods.labels[period],
                current=current,
                needed=current * (1 - cut),
            )
            for field in ("demand", "peak_demand")
            for period, current, cut in zip(
                periods, inputs.workloads.series(field)[w, periods], cuts, strict=True
            )
        ]
        amount = ("up to " if cuts.min() < cuts.max() else "") + percent(cuts.max())
        return Fix("demand", f"{amount} less {workload.id} in {inputs.calendar.span(periods)}", changes)

    def _settle_for_less(self, group: Bools, workloads: list[int]) -> Remedy:
        fixes = [self._less_demand(w, group[w]) for w in workloads]
        price = "thin_buffer" if self._unserved[group].max() <= NO_SHORTFALL else "unserved"
        return Remedy(
            description=f"plan for {listing([fix.words for fix in fixes], most=3)} "
            f"(or price the shortfall with {price}_cost_per_demand_hour)",
            changes=[change for fix in fixes for change in fix.changes],
        )


def _remedy(way: TestedRemedy) -> Remedy:
    return Remedy(
        description=listing([fix.words for fix in way.fixes]),
        changes=[change for fix in way.fixes for change in fix.changes],
        least=way.least,
    )


def _conflict(cause: str, ways: list[TestedRemedy]) -> Conflict:
    ways = [way for way in ways if way.fixes]
    if titles := list(dict.fromkeys(fix.title for way in ways for fix in way.fixes)):
        cause += f" It runs into {listing(titles)}."
    return Conflict(description=cause, remedies=map(_remedy, ways))
