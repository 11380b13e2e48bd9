"""What each workload requires in each block of hours, and what a GPU does for it."""

import math
from typing import NamedTuple

import numpy as np

from fleetplan.schema.periods import HOURS_PER_DAY, Calendar, blocks_of
from fleetplan.solver.arrays import BLOCK, ON_SYSTEM, PERIOD, Axis, Bools, Floats, Ints
from fleetplan.solver.inputs.resolve.table import InputTable
from fleetplan.v1 import Horizon, System, Workload


class ReplicaKind(NamedTuple):
    """One way to run a workload: a system, a size of replica, and its rate as a share of the best."""

    workload: int
    system: int
    gpus: int  # 0 for loose GPUs.
    relative_rate: float
    takes_most_of_a_domain: bool = False  # Over half of an NVLink domain, and not all. Only on a menu.


class Loads:
    """The workloads' demand, buffers, rates and replica sizes, as arrays.

    A training run's demand is the rate that would do all its work in the period of its deadline.
    """

    def __init__(self, workloads: InputTable, systems: InputTable, horizon: Horizon, hours: int) -> None:
        calendar, blocks = Calendar.of(horizon), blocks_of(horizon)
        self.blocks = Axis("block", [block.label for block in blocks])
        self.share: Floats = np.array([[block.share] for block in blocks])  # [block, 1]
        self.day_is_cut = len(blocks) > 1

        self.is_run = workloads.given("training")
        self.window: Bools = np.zeros((len(workloads), calendar.periods), dtype=bool)  # When a run may go.
        self.deadline: Ints = np.zeros(len(workloads), dtype=np.int64)
        mean = workloads.series("demand")
        for w in np.flatnonzero(self.is_run):
            run = workloads.rows[w].training
            window = calendar.window(run.earliest_start, run.deadline)
            self.window[w, list(window)] = True
            self.deadline[w] = window[-1]
            mean[w, window[-1]] = (run.gpu_hours or run.tokens / 3600) / hours

        # [workload, block, period]
        shape = np.array([_by_hour(workload) for workload in workloads.rows])
        usual = np.stack([shape[:, block.hours].mean(axis=1) for block in blocks], axis=1)
        busiest = np.stack([shape[:, block.hours].max(axis=1) for block in blocks], axis=1)
        top = shape.max(axis=1, keepdims=True)
        self.demand: Floats = usual[..., None] * mean[:, None]
        peak = np.maximum(workloads.series("peak_demand"), mean * top)
        self.peak: Floats = (busiest / top)[..., None] * peak[:, None]
        # What the utilization target asks. Where the day is cut, that binds only the mean over the blocks.
        self.steady: Floats = self.demand / workloads.number("target_utilization")[:, None, None]
        spike = self.peak * (1 + workloads.number("spike_buffer")[:, None, None])
        self.required: Floats = spike if self.day_is_cut else np.maximum(self.steady, spike)

        self.mean_steady: Floats = (self.steady * self.share).sum(axis=BLOCK)  # [workload, period]
        # [workload, period]: the capacity that would do, if it were held all day.
        self.needed: Floats = np.maximum(self.required.max(axis=BLOCK), self.mean_steady)

        self.is_batch: Bools = np.array([workload.batch for workload in workloads.rows], dtype=bool)
        # [workload, period]: the most capacity that it could want in one block, which is the shortest.
        whole_day = np.where(self.is_batch[:, None], self.needed, self.mean_steady) / self.share.min()
        self.most_at_once: Floats = np.maximum(self.required.max(axis=BLOCK), whole_day)

        # [workload]
        self.outage: Ints = np.array([workload.survives_loss_of for workload in workloads.rows])
        self.owned_share = workloads.number("min_owned_share")
        self.is_resilient: Bools = (self.outage > 0) | (self.owned_share > 0)

        # [workload, system]. The throughput is that of the first period, and 0 where a system cannot serve.
        names = systems.axis.labels
        rates = [dict(workload.throughput_per_gpu) for workload in workloads.rows]
        self.throughput: Floats = np.array([[rate.get(name, 0.0) for name in names] for rate in rates])
        self.throughput *= 1 + workloads.number("software_gain_so_far")[:, None]
        self.throughput /= 1 + workloads.number("compliance_overhead")[:, None]
        sizes = [dict(workload.gpus_per_replica) for workload in workloads.rows]
        replica = np.array([[size.get(name, 0) for name in names] for size in sizes])
        self.replica: Ints = np.maximum(replica, self.is_run[:, None]) * (self.throughput > 0)  # 0 for none.

        # Each system and size of replica that a workload other than a run has.
        rows = self.replica[~self.is_run].tolist()
        self.replica_kinds: list[tuple[int, int]] = sorted(
            {kind for row in rows for kind in enumerate(row) if kind[1]}
        )

        self._list_menus(workloads, systems)
        self.uneven_kinds = self._uneven_kinds(systems)

        years = np.arange(calendar.periods) * calendar.months / 12
        gain = np.power(1 + workloads.number("software_gain_per_year")[:, None], years)
        self.rate: Floats = self.throughput[..., None] * gain[:, None]  # [workload, system, period]
        # [workload, 1, period]: dividing by it turns any workload's unit into GPUs, to compare them.
        # One that only serverless offers can serve counts as one GPU at its largest.
        best = self.rate.max(axis=ON_SYSTEM, keepdims=True)
        largest = self.required.max(axis=(BLOCK, PERIOD), keepdims=True)
        self.best_rate: Floats = np.where(best > 0, best, np.where(largest > 0, largest, 1))

    def smallest_replica(self, workload: int) -> int:
        """The fewest GPUs in a replica, on any system that can serve it, or 0 if one takes loose GPUs."""
        sizes = [kind.gpus for kind in self.placed_kinds if kind.workload == workload]
        return int(min(sizes or self.replica[workload, self.throughput[workload] > 0], default=0))

    def _uneven_kinds(self, systems: InputTable) -> list[tuple[int, int]]:
        """Each system and size of replica that leaves a gap in every NVLink domain.

        A system is left out if all such sizes are on menus and take most of a domain, which has its own rule.
        """
        kinds = {*self.replica_kinds, *((kind.system, kind.gpus) for kind in self.placed_kinds)}
        uneven = {(k, size) for k, size in kinds if _is_uneven(systems.rows[k], size)}
        take_most = {(kind.system, kind.gpus) for kind in self.placed_kinds if kind.takes_most_of_a_domain}
        affected = {k for k, _ in uneven - take_most.difference(self.replica_kinds)}
        return sorted((k, size) for k, size in uneven if k in affected)

    def _list_menus(self, workloads: InputTable, systems: InputTable) -> None:
        menus: dict[tuple[int, int], list[ReplicaKind]] = {}
        for w, workload in enumerate(workloads.rows):
            for row in workload.replica_sizes:
                k = systems.index[row.system]
                if self.throughput[w, k]:
                    takes_most = row.gpus < systems.rows[k].nvlink_domain_gpus < 2 * row.gpus
                    kind = ReplicaKind(w, k, row.gpus, row.relative_throughput, takes_most)
                    menus.setdefault((w, k), []).append(kind)
        self.has_menu: Bools = np.isin(np.arange(len(workloads)), [w for w, _ in menus])  # [workload]
        self.has_allowance: Bools = self.has_menu & ~self.replica.any(axis=ON_SYSTEM)  # For rounding.
        # Every way in which a workload other than a run can be placed, if any has a menu.
        served = np.argwhere((self.throughput > 0) & ~self.is_run[:, None]).tolist() if menus else []
        self.placed_kinds: list[ReplicaKind] = [
            kind
            for w, k in served
            for kind in menus.get((w, k), [ReplicaKind(w, k, int(self.replica[w, k]), 1.0)])
        ]
        # [workload, system]: the GPUs that a replica of the best size may keep from other uses, and what each
        # of them does against the best rate.
        self.best_replica: Ints = self.replica.copy()
        self.best_replica_rate: Floats = np.ones(self.replica.shape)
        exact = np.argwhere(self.replica * ~self.is_run[:, None]).tolist()
        best = [ReplicaKind(w, k, int(self.replica[w, k]), 1.0) for w, k in exact]
        best += [max(menu, key=lambda kind: kind.relative_rate) for menu in menus.values()]
        for w, k, size, relative_rate, _ in best:
            gpus = _with_its_gap(size, systems.rows[k].nvlink_domain_gpus)
            self.best_replica[w, k] = gpus
            self.best_replica_rate[w, k] = relative_rate * size / gpus


def _with_its_gap(size: int, domain: int) -> int:
    """The GPUs of a replica, with its share of what such replicas leave unused in their NVLink domains."""
    if not domain:
        return size
    return math.ceil(domain / (domain // size)) if size < domain else math.ceil(size / domain) * domain


def _is_uneven(system: System, size: int) -> bool:
    """Whether a system's units are whole NVLink domains, which replicas of this size fit and cannot fill."""
    domain = system.nvlink_domain_gpus
    return 0 < size < domain and domain % size > 0 and system.gpus_per_unit % domain == 0


def _by_hour(workload: Workload) -> Floats:
    """A workload's daily shape for each hour, with a mean of 1."""
    steps = np.array(workload.daily_shape or [1.0])
    return np.repeat(steps / steps.mean(), HOURS_PER_DAY // len(steps))
