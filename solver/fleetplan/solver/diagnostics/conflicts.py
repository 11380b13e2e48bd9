"""Says why a problem is infeasible: what falls short, when, against which limits, and what would mend it."""

import math
from collections.abc import Iterator

import numpy as np

from fleetplan.schema.words import count, listing, number, percent
from fleetplan.solver.arrays import BLOCK, PERIOD, WORKLOAD, Bools, Floats, ratio
from fleetplan.solver.diagnostics.closest import NO_SHORTFALL, rough_share
from fleetplan.solver.diagnostics.fixes import Fix
from fleetplan.solver.diagnostics.levers import fullness
from fleetplan.solver.diagnostics.remedies import RemedySearch, TestedRemedy
from fleetplan.solver.inputs.resolve.demand import unit_of_demand
from fleetplan.solver.model import ANY_SHORTFALL, Formulation, Leeway
from fleetplan.solver.search import Clock
from fleetplan.solver.search.backends import Backend
from fleetplan.v1 import Change, Conflict, Outage, Remedy

_MOST_CONFLICTS = 4


def standing_conflict(formulation: Formulation, backend: Backend, clock: Clock) -> Conflict:
    """The conflict of a problem that has no plan even if nothing is served."""
    search = RemedySearch(formulation.inputs, Leeway(), backend, clock.share(0.8))
    remedies = search.single_remedies({}) or search.joint_remedies()
    if not remedies:
        search = RemedySearch(formulation.inputs, ANY_SHORTFALL, backend, clock)
        remedies = search.single_remedies({}) or search.joint_remedies()
    obligations = listing(formulation.model.obligations or ["its obligations"])
    cause = f"No plan can keep {obligations} within the limits, even if no demand is served."
    return _conflict(cause, remedies)


class Shortfalls:
    """What the closest plan misses, of what must be held. Arrays are [workload, block, period], in GPUs."""

    def __init__(self, formulation: Formulation, x: Floats) -> None:
        self._formulation, self._inputs = formulation, formulation.inputs
        self._loads, service = formulation.inputs.loads, formulation.fleet.service
        self._fullness = fullness(formulation, x)
        total = (service.unserved + service.missing_buffer).value(x)
        buffer = service.kept(service.required - service.demand).value(x)
        unserved = np.minimum(np.maximum(total - buffer, 0), service.unserved.value(x))
        self._unserved = unserved * service.must_serve
        self._missing = (total - unserved) * service.must_buffer
        self._gpus = self._unserved + self._missing
        self._needed = np.where(service.must_buffer, self._loads.required, self._loads.demand)
        self._doubt = rough_share(formulation.matrix) * self._gpus.sum()
        self.short: Bools = self._gpus > NO_SHORTFALL

    def conflicts(self, backend: Backend, clock: Clock) -> list[Conflict]:
        """The conflicts: one if one change can mend everything, and otherwise one for each shortfall."""
        groups = list(self._groups())
        search = self._remedy_search(self.short, backend, clock.share(1 if len(groups) == 1 else 0.5))
        if (remedies := search.single_remedies(self._fullness)) or len(groups) == 1:
            return [self._explain(self.short, search, remedies)]
        conflicts = []
        for position, group in enumerate(groups):
            search = self._remedy_search(group, backend, clock.share(1 / (len(groups) - position)))
            conflicts.append(self._explain(group, search, search.single_remedies(self._fullness)))
        return conflicts

    def in_brief(self) -> Conflict:
        """All that falls short, with no remedy that would need a solve."""
        workloads, periods = _extent(self.short)
        return Conflict(
            description=self._describe(self.short, workloads, periods),
            workloads=[self._inputs.workloads.axis.labels[w] for w in workloads],
            periods=[self._inputs.periods.labels[period] for period in periods],
        )

    def _remedy_search(self, group: Bools, backend: Backend, clock: Clock) -> RemedySearch:
        """A search for remedies for one group of shortfalls, which lets the others stand."""
        others = self.short & ~group
        margin = 1 + 1e-9
        leeway = Leeway(self._unserved * others * margin, self._missing * others * margin)
        return RemedySearch(self._inputs, leeway, backend, clock)

    def _groups(self) -> Iterator[Bools]:
        """The separate shortfalls: workloads that compete for GPUs, over unbroken runs of periods."""
        from scipy.sparse.csgraph import connected_components  # It would slow every start by 0.1 s.

        pools = self._formulation.fleet.pools.may_use
        serves = self._loads.throughput > 0
        affected = np.asarray(self.short.any(axis=(BLOCK, PERIOD)))
        compete = (pools @ pools.T) & (serves @ serves.T) & affected & affected[:, None]
        _, rivals = connected_components(compete)
        groups = []
        for label in np.unique(rivals[affected]):
            cells = self.short & (rivals == label)[:, None, None]
            periods = cells.any(axis=(WORKLOAD, BLOCK))
            run = np.cumsum(~periods)
            groups += [cells & (run == number) for number in np.unique(run[periods])]
        # A closest plan that is only roughly so may fall a little short where it need not.
        groups.sort(key=lambda cells: -self._gpus[cells].sum())
        while len(groups) > 1 and self._gpus[groups[-1]].sum() < self._doubt:
            groups[0] |= groups.pop()
        groups.sort(key=lambda cells: int(cells.any(axis=(WORKLOAD, BLOCK)).argmax()))
        yield from groups[: _MOST_CONFLICTS - 1]
        if rest := groups[_MOST_CONFLICTS - 1 :]:
            yield np.logical_or.reduce(rest)

    def _explain(self, group: Bools, search: RemedySearch, remedies: list[TestedRemedy]) -> Conflict:
        remedies = remedies or search.joint_remedies()
        workloads, periods = _extent(group)
        causes = [self._describe(group, workloads, periods), self._too_soon(periods[0])]
        if search.fits_in_fractions():
            causes.append("The limits would allow it in fractions, but units, racks and rentals come whole.")
        causes += self._one_place(workloads)
        conflict = _conflict(" ".join(filter(None, causes)), remedies)
        conflict.remedies.append(self._settle_for_less(group, workloads))
        conflict.workloads.extend(self._inputs.workloads.axis.labels[w] for w in workloads)
        conflict.periods.extend(self._inputs.periods.labels[period] for period in periods)
        return conflict

    def _describe(self, group: Bools, workloads: list[int], periods: list[int]) -> str:
        inputs, loads = self._inputs, self._loads
        names = self._inputs.workloads.axis.labels
        served = self._unserved[group].max() <= NO_SHORTFALL
        opening = "The buffer of {} cannot be held in {}." if served else "{} cannot be served in full in {}."
        w, b, period = (int(index) for index in np.unravel_index((self._gpus * group).argmax(), group.shape))
        short = self._gpus[w, b, period] * loads.best_rate[w, 0, period]
        needed = self._needed[w, b, period]
        when = f"{inputs.periods.labels[period]} {loads.blocks.labels[b]}".strip()
        if loads.is_run[w]:
            amount = f"leaves {percent(short / needed)} of {names[w]} undone at its deadline"
        else:
            whole = f"{number(max(needed, short))} {unit_of_demand(inputs.problem.workloads[w])}".strip()
            amount = f"is short by {number(short)} of the {whole} required"
            if group.sum() > 1 or loads.day_is_cut:
                amount += f" for {names[w]} in {when}"
        gpus = count(math.ceil(self._gpus[w, b, period] - NO_SHORTFALL), "GPU")
        how_long = " for one period" if loads.is_run[w] else ""
        fastest = inputs.systems.axis.labels[int(loads.throughput[w].argmax())]
        if loads.throughput[w].any():
            amount += f", the work of {gpus} of {fastest}{how_long}"
        opening = opening.format(listing([names[w] for w in workloads]), inputs.calendar.span(periods))
        return f"{opening} The closest plan {amount}."

    def _one_place(self, workloads: list[int]) -> Iterator[str]:
        """Sentences on what restricts where these workloads may run."""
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
        """The least cut in a workload's demand, in whole percents, at which the closest plan would do."""
        inputs, workload = self._inputs, self._inputs.workloads.rows[w]
        periods: list[int] = np.flatnonzero(short.any(axis=BLOCK)).tolist()
        lacking = np.maximum(self._gpus[w] - NO_SHORTFALL / 2, 0) * self._loads.best_rate[w]
        lacking /= self._formulation.fleet.service.replicas.unrounded[w]  # The allowance shrinks with demand.
        needed = self._loads.peak[w] if self._loads.outage[w] else self._needed[w]
        shares = ratio(lacking, needed * (self._loads.owned_share[w] or 1), 0.0).max(axis=BLOCK)
        # What is missed in a block with no demand is missed of the utilization target's mean.
        if self._loads.day_is_cut and self._formulation.fleet.service.must_buffer[w]:
            mean_lack = (lacking * self._loads.share).sum(axis=BLOCK)
            mean_need = (self._loads.steady[w] * self._loads.share).sum(axis=BLOCK)
            shares = np.maximum(shares, ratio(mean_lack, mean_need, 0.0))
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
        changes = []
        for field in ("demand", "peak_demand"):
            path = f"problem.workloads[{w}].{field}"
            series = inputs.workloads.series(field)[w]
            for period, cut in zip(periods, cuts, strict=True):
                change = Change(field=path, subject=workload.id, period=inputs.periods.labels[period])
                change.current, change.needed = series[period], series[period] * (1 - cut)
                changes.append(change)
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


def _extent(cells: Bools) -> tuple[list[int], list[int]]:
    """The workloads and the periods that have any of these cells."""
    workloads, _, periods = np.nonzero(cells)
    return np.unique(workloads).tolist(), np.unique(periods).tolist()


def _remedy(remedy: TestedRemedy) -> Remedy:
    return Remedy(
        description=listing([fix.words for fix in remedy.fixes]),
        changes=[change for fix in remedy.fixes for change in fix.changes],
        least=remedy.least,
    )


def _conflict(cause: str, remedies: list[TestedRemedy]) -> Conflict:
    remedies = [remedy for remedy in remedies if remedy.fixes]
    if titles := list(dict.fromkeys(fix.title for remedy in remedies for fix in remedy.fixes)):
        cause += f" It runs into {listing(titles)}."
    return Conflict(description=cause, remedies=map(_remedy, remedies))
