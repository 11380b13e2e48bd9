"""The benchmark rate of an inference job on a system: yours, else a published one, else the estimate."""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import geometric_mean

from fleetplan.solver.sizing.fitted import fitted
from fleetplan.solver.sizing.gpu import FIGURES, Gpu, format_on, missing_figures
from fleetplan.solver.sizing.measurements import gaps, job_of, matching_round, nearest
from fleetplan.solver.sizing.refusals import Refusal, cannot_serve, changed, lacks_figures
from fleetplan.solver.sizing.roofline import TIERS
from fleetplan.solver.sizing.serving import Replica, Server
from fleetplan.solver.sizing.shape import Shape
from fleetplan.v1 import Basis, Bound, Catalog, Estimate, Inference, Measurement, Model, System
from fleetplan.v1.words import count, number, percent

_SAME = 0.1  # A rate that the roofline moves by no more than this still counts as measured.


class InferenceRates:
    def __init__(self, model: Model, job: Inference, own: Sequence[Measurement], catalog: Catalog) -> None:
        self.shape, self.job, self.own, self.catalog = Shape.of(model), job, own, catalog
        self._replicas: dict[tuple[bytes, bytes, int], Replica | None] = {}
        self.far_from_estimate: dict[str, float] = {}  # By system, your measurement over the estimate.

    def on(self, system: System, gpus: int = 0) -> Estimate | Refusal:
        """`gpus` fixes the size of the replica."""
        job = changed(self.job, precision=format_on(system, self.job.precision))
        if (row := nearest(self.own, job, system)) and (yours := self._yours(system, job, gpus, row)):
            return yours
        if missing := missing_figures(system, job.precision):
            return lacks_figures(system, missing)
        if not (best := self._best(system, job, gpus)):
            return cannot_serve(self.shape, system, job, gpus)
        for entry, row, then in self._published:
            if entry.id == system.id and all(
                getattr(entry, name) == getattr(system, name) for name in FIGURES
            ):
                like = self._like(system, job, gpus, row)
                now = like if like and like.rate >= (1 - _SAME) * best.rate else best
                same = abs(now.rate / then.rate - 1) <= _SAME
                return self._carried(
                    system, job, row, then, now, Basis.BASIS_MEASURED if same else Basis.BASIS_ESTIMATED
                )
        return self._estimated(system, job, best)

    @cached_property
    def _published(self) -> list[tuple[System, Measurement, Replica]]:
        """Each matching measurement, with the roofline's replica for it."""
        if not any(
            Shape.of(model) == self.shape for model in self.catalog.models if model.id == self.job.model
        ):
            return []
        return [
            (system, row, then)
            for system, row in matching_round(self.catalog, self.job)
            if (then := self._best(system, job_of(row, system), row.gpus_per_replica))
        ]

    def _best(self, system: System, job: Inference, gpus: int) -> Replica | None:
        key = (repr([getattr(system, name) for name in FIGURES]).encode(), job.SerializeToString(), gpus)
        if key not in self._replicas and not missing_figures(system, job.precision):
            self._replicas[key] = Server(self.shape, Gpu.of(system), job, fitted().serving, gpus).best()
        return self._replicas.get(key)

    def _like(self, system: System, job: Inference, gpus: int, row: Measurement) -> Replica | None:
        """The job on a replica like the measured one, if it may have that."""
        cap = job.max_gpus_per_replica or math.inf
        if gpus or row.gpus_per_replica > cap:
            return None
        if 0 < row.max_gpus_per_replica < cap:
            job = changed(job, max_gpus_per_replica=row.max_gpus_per_replica)
        return self._best(system, job, row.gpus_per_replica)

    def _yours(self, system: System, job: Inference, gpus: int, row: Measurement) -> Estimate | None:
        measured = job_of(row, system)
        then = self._best(system, measured, row.gpus_per_replica)
        if then and (now := self._like(system, job, gpus, row) or self._best(system, job, gpus)):
            if abs((ratio := row.output_tokens_per_second_per_gpu / then.rate) - 1) > _band(then):
                self.far_from_estimate[system.id] = ratio
            return self._carried(system, job, row, then, now, Basis.BASIS_USER)
        # The roofline has nothing to say of it, so it serves only the job that was measured.
        in_time = (row.max_ttft_ms or math.inf) <= (job.max_ttft_ms or math.inf)
        small = row.gpus_per_replica <= (gpus or job.max_gpus_per_replica or math.inf)
        if then or max(gaps(row, job)) > 1e-6 or not (in_time and small):
            return None
        return Estimate(
            basis=Basis.BASIS_USER,
            benchmark_tokens_per_second_per_gpu=row.output_tokens_per_second_per_gpu,
            gpus_per_replica=gpus or row.gpus_per_replica,
            precision=job.precision,
            note=_cited(row),
        )

    def _carried(
        self,
        system: System,
        job: Inference,
        row: Measurement,
        then: Replica,
        now: Replica,
        basis: Basis.ValueType,
    ) -> Estimate:
        """A measurement, times the roofline's ratio between the job and what was measured."""
        ratio = now.rate / then.rate
        # The band widens with the distance carried, and is the estimate's from a factor of two on.
        carried = min(1, max(abs(math.log2(ratio)), *(gap / math.log(2) for gap in gaps(row, job)[:2])))
        least = 0 if basis == Basis.BASIS_USER else fitted().bands.measured
        note = _cited(row)
        if abs(ratio - 1) > 0.005 or carried > 0.05:
            note += (
                f" It gave {number(row.output_tokens_per_second_per_gpu)} tokens/s per GPU at "
                f"{number(row.input_tokens)} in and {number(row.output_tokens)} out on {count(then.gpus, 'GPU')}, "
                f"and the roofline carries it here by a factor of {ratio:.2f}."
            )
        band = least + carried * max(0, _band(now) - least)
        return self._estimate(
            system, job, now, row.output_tokens_per_second_per_gpu * ratio, basis, band, note
        )

    def _estimated(self, system: System, job: Inference, best: Replica) -> Estimate:
        """Where other systems were measured, the roofline's error on them is taken out, to rank them all alike."""
        peers = [peer for peer in self._published if format_on(peer[0], peer[1].precision) == job.precision]
        factor, note = 1.0, ""
        if peers := peers or self._published:
            factor = geometric_mean(
                row.output_tokens_per_second_per_gpu / then.rate for _, row, then in peers
            )
            note = f"Scaled by {factor:.2f}, to agree with the systems measured in {peers[0][1].benchmark_round}."
        return self._estimate(system, job, best, best.rate * factor, Basis.BASIS_ESTIMATED, _band(best), note)

    def _estimate(
        self,
        system: System,
        job: Inference,
        replica: Replica,
        rate: float,
        basis: Basis.ValueType,
        band: float,
        note: str,
    ) -> Estimate:
        gpu = Gpu.of(system)
        notes = [note]
        if (domains := gpu.domains(replica.gpus)) > 1:
            why = "It fits only by spanning" if replica.fewest > gpu.domain else "It spans"
            notes.append(
                f"{why} {domains} NVLink domains, and the rate bears the cost of the scale-out network."
            )
        if replica.offloaded:
            tier, speed = TIERS[job.kv_offload], TIERS[job.kv_offload].bandwidth / 1e9
            notes.append(
                f"KV cache spills to {tier.name} at {number(speed)} GB/s per GPU, which costs "
                f"{percent(replica.offloaded)} of the time."
            )
        return Estimate(
            basis=basis,
            benchmark_tokens_per_second_per_gpu=rate,
            error_band=band,
            bound=replica.bound,
            gpus_per_replica=replica.gpus,
            min_gpus_per_replica=replica.fewest,
            nvlink_domains=domains,
            disaggregated=replica.disaggregated,
            concurrent_requests=replica.requests,
            ttft_ms=replica.ttft * 1000,
            tpot_ms=replica.tpot * 1000,
            precision=job.precision,
            note=" ".join(filter(None, notes)),
        )


def _band(replica: Replica) -> float:
    bands = fitted().bands
    plain = replica.bound != Bound.BOUND_LATENCY and not replica.offloaded and not replica.disaggregated
    return bands.throughput if plain else max(bands.throughput, bands.latency_limited)


def _cited(row: Measurement) -> str:
    return f"{(row.citation or row.benchmark_round or 'Your measurement').rstrip('.')}."
