"""The benchmark rate of an inference job on a system: the user's, a published one, or the estimate."""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import geometric_mean
from typing import NamedTuple

from fleetplan.schema.words import count, number, percent
from fleetplan.solver.inputs.sizing.fitted import fitted
from fleetplan.solver.inputs.sizing.gpu import Gpu, format_on, missing_figures
from fleetplan.solver.inputs.sizing.measurements import (
    gaps,
    has_lengths_of,
    job_of,
    matching_round,
    nearest,
    with_curves_read,
)
from fleetplan.solver.inputs.sizing.refusals import Refusal, cannot_serve, lacks_figures
from fleetplan.solver.inputs.sizing.roofline import TIERS
from fleetplan.solver.inputs.sizing.serving import (
    Replica,
    ReplicaSearch,
    changed,
    replica_search,
    tpot_limit_ms,
)
from fleetplan.solver.inputs.sizing.shape import FP4, Shape, usual_kv_precision
from fleetplan.v1 import Basis, Catalog, Estimate, Inference, Measurement, Model, ReplicaSize, System

_SAME = 0.1  # A rate that the roofline moves by no more than this still counts as measured.


class Anchor(NamedTuple):
    """A measurement, and what the roofline makes of the same job."""

    row: Measurement
    system: System
    replica: Replica

    @property
    def factor(self) -> float:
        return self.row.output_tokens_per_second_per_gpu / self.replica.rate

    def is_of(self, system: System) -> bool:
        return self.system.id == system.id and Gpu.of(self.system) == Gpu.of(system)


class InferenceRates:
    """Rates one job on any system. `own` holds the user's measurements, which win over the catalog's."""

    def __init__(self, model: Model, job: Inference, own: Sequence[Measurement], catalog: Catalog) -> None:
        self.shape, self.job, self.catalog = Shape.of(model), job, catalog
        self.own = with_curves_read([row for row in own if row.model == job.model], job)
        self.far_from_estimate: dict[str, float] = {}  # By system, the user's figure over the estimate.
        self.unusable_on: list[str] = []  # The systems whose own measurement could not be used.

    def on(self, system: System, gpus: int = 0) -> Estimate | Refusal:
        """The rate on a system. `gpus` fixes the size of the replica."""
        job = changed(self.job, precision=format_on(system, self.job.precision))
        row = nearest(self.own, job, system)
        if row and (own := self._from_own_measurement(system, job, gpus, row)):
            return own
        if missing := missing_figures(system, job.precision):
            return lacks_figures(system, missing)
        if not (best := self._best(system, job, gpus)):
            return cannot_serve(self.shape, system, job, gpus)
        for anchor in self._published:
            if anchor.is_of(system) and format_on(system, anchor.row.precision) == job.precision:
                # A result on a small replica must not hold one system back while its rivals may grow.
                like = self._like_measured(system, job, gpus, anchor.row)
                as_asked = like if like and like.rate >= (1 - _SAME) * best.rate else best
                same = abs(as_asked.rate / anchor.replica.rate - 1) <= _SAME
                basis = Basis.BASIS_MEASURED if same else Basis.BASIS_ESTIMATED
                return self._scaled_measurement(anchor, job, as_asked, basis)
        return self._estimated(system, job, best)

    def for_demand(self, system: System, tokens_per_second: float) -> Estimate | Refusal:
        """The rate on a system, in a smaller replica if the best is more than the demand needs."""
        best = self.on(system)
        if isinstance(best, Refusal) or best.basis == Basis.BASIS_USER:
            return best

        def gpus_needed(row: Estimate) -> int:
            each = row.gpus_per_replica * row.benchmark_tokens_per_second_per_gpu
            return math.ceil(tokens_per_second / each) * row.gpus_per_replica

        sizes = range(best.min_gpus_per_replica, best.gpus_per_replica)
        if not 0 < tokens_per_second < best.gpus_per_replica * best.benchmark_tokens_per_second_per_gpu:
            return best
        smaller = (self.on(system, size) for size in Gpu.of(system).replica_sizes() if size in sizes)
        found = min(
            (best, *(row for row in smaller if isinstance(row, Estimate))),
            key=lambda row: (gpus_needed(row), -row.benchmark_tokens_per_second_per_gpu),
        )
        if found is not best:
            why = f"A replica of {best.gpus_per_replica} GPUs is faster, but more than the demand needs."
            found.note = f"{found.note} {why}".strip()
        return found

    def menu(self, system: System, largest: int) -> list[ReplicaSize]:
        """The sizes of replica up to the largest. It is empty if the user's measurement fixes the size."""
        job = changed(self.job, precision=format_on(system, self.job.precision))
        if (row := nearest(self.own, job, system)) and row.gpus_per_replica == largest:
            return []
        known = not missing_figures(system, job.precision)
        shares = self._search(system, job, 0).menu(largest) if known else {largest: 1}
        return [
            ReplicaSize(system=system.id, gpus=gpus, relative_throughput=share)
            for gpus, share in shares.items()
        ]

    @cached_property
    def published_rows(self) -> list[Measurement]:
        """The catalog's measurements of the model, unless its shape was changed."""
        if not any(Shape.of(row) == self.shape for row in self.catalog.models if row.id == self.job.model):
            return []
        return [row for row in self.catalog.measurements if row.model == self.job.model]

    @cached_property
    def _published(self) -> list[Anchor]:
        anchors = []
        for system, row in self._rows_to_anchor_on():
            precision = format_on(system, row.precision)
            plain = Inference(
                model=row.model, precision=precision, kv_precision=usual_kv_precision(precision)
            )
            if replica := self._best(system, job_of(row, plain), row.gpus_per_replica):
                anchors.append(Anchor(row, system, replica))
        return anchors

    def _rows_to_anchor_on(self) -> list[tuple[System, Measurement]]:
        """The matching round's rows. An erratic system that it lacks has its own nearest, at any limit."""
        found = matching_round(self.published_rows, self.catalog.systems, self.job)
        of_job = [row for row in self.published_rows if has_lengths_of(row, self.job)]
        for system in self.catalog.systems:
            is_lacking = fitted().is_erratic(system.id) and all(system.id != other.id for other, _ in found)
            if is_lacking and (row := nearest(with_curves_read(of_job, self.job), self.job, system)):
                found.append((system, row))
        return found

    def _best(self, system: System, job: Inference, gpus: int) -> Replica | None:
        return None if missing_figures(system, job.precision) else self._search(system, job, gpus).best()

    def _search(self, system: System, job: Inference, gpus: int) -> ReplicaSearch:
        return replica_search(self.shape, system, job, gpus)

    def _like_measured(self, system: System, job: Inference, gpus: int, row: Measurement) -> Replica | None:
        """The job on a replica like the measured one, if it may have that."""
        cap = job.max_gpus_per_replica or math.inf
        if gpus or row.gpus_per_replica > cap:
            return None
        if 0 < row.max_gpus_per_replica < cap:
            job = changed(job, max_gpus_per_replica=row.max_gpus_per_replica)
        return self._best(system, job, row.gpus_per_replica)

    def _from_own_measurement(
        self, system: System, job: Inference, gpus: int, row: Measurement
    ) -> Estimate | None:
        """The rate by the user's measurement. What that does not state is taken to be as in the job."""
        size = row.gpus_per_replica or (0 if row.max_gpus_per_replica else gpus)
        if as_measured := self._best(system, job_of(row, job), size):
            anchor = Anchor(row, system, as_measured)
            if max(anchor.factor, 1 / anchor.factor) > self._band(system):
                self.far_from_estimate[system.id] = anchor.factor
            as_asked = self._like_measured(system, job, gpus, row) or self._best(system, job, gpus)
            if as_asked is None:
                return None
            is_larger = not gpus and 0 < row.gpus_per_replica < as_asked.gpus
            if not is_larger:
                return self._scaled_measurement(anchor, job, as_asked, Basis.BASIS_USER)
            # A small replica says too little of a large one to raise its estimate.
            note = f"The {count(row.gpus_per_replica, 'GPU')} that you measured cannot serve this job."
            factor = min(anchor.factor, 1)
            return _estimate(system, job, as_asked, factor, Basis.BASIS_ESTIMATED, self._band(system), note)
        # The roofline has nothing to say of it, so it serves only the job that was measured.
        in_time = (row.max_ttft_ms or math.inf) <= (job.max_ttft_ms or math.inf)
        small = size <= (gpus or job.max_gpus_per_replica or math.inf)
        if max(gaps(row, job)) > 1e-6 or not (in_time and small):
            self.unusable_on.append(system.id)
            return None
        return Estimate(
            basis=Basis.BASIS_USER,
            benchmark_tokens_per_second_per_gpu=row.output_tokens_per_second_per_gpu,
            gpus_per_replica=gpus or size,
            precision=job.precision,
            note=_cited(row),
        )

    def _estimated(self, system: System, job: Inference, best: Replica) -> Estimate:
        """The roofline's rate, less its error on the systems that were measured, so that all rank alike."""
        itself = [row for row in self._published if row.is_of(system)]
        steady = [row for row in self._published if not fitted().is_erratic(row.system.id)]
        # The formats that a GPU has tell its generation, whose kernels it shares.
        alike = [row for row in steady if format_on(row.system, FP4) == format_on(system, FP4)]
        factor, note = 1.0, ""
        if anchors := itself or alike or steady:
            factor = geometric_mean(anchor.factor for anchor in anchors)
            note = f"Scaled by {factor:.2f}, to agree with the systems in {anchors[0].row.benchmark_round}."
        if system.id not in fitted().serving_factors:
            note = f"{note} No measurements of this system were fitted, so the rate is a cautious one."
        return _estimate(system, job, best, factor, Basis.BASIS_ESTIMATED, self._band(system), note.strip())

    def _band(self, system: System) -> float:
        return fitted().band_on(system.id, self.shape, 1000 / tpot_limit_ms(self.job))

    def _scaled_measurement(
        self, anchor: Anchor, job: Inference, as_asked: Replica, basis: Basis.ValueType
    ) -> Estimate:
        """A measurement, times the roofline's ratio between the job and what was measured."""
        row = anchor.row
        ratio = as_asked.rate / anchor.replica.rate
        # The band widens with the distance carried, and is the estimate's from a factor of two on.
        distance = min(1, max(abs(math.log(ratio)), *gaps(row, job)) / math.log(2))
        least = 1 if basis == Basis.BASIS_USER else fitted().bands["measured"]
        note = _cited(row)
        if distance > 0.01:
            note += (
                f" It gave {number(round(row.output_tokens_per_second_per_gpu, 1))} tokens/s per GPU at "
                f"{number(row.input_tokens)} in and {number(row.output_tokens)} out"
                f"{' on ' + count(row.gpus_per_replica, 'GPU') if row.gpus_per_replica else ''}. "
                f"The estimate carries it here, by a factor of {ratio:.2f}."
            )
        band = least + distance * max(0, self._band(anchor.system) - least)
        return _estimate(anchor.system, job, as_asked, anchor.factor, basis, band, note)


def _estimate(
    system: System,
    job: Inference,
    replica: Replica,
    factor: float,
    basis: Basis.ValueType,
    band: float,
    note: str,
) -> Estimate:
    gpu = Gpu.of(system)
    notes = [note]
    if (domains := gpu.domains(replica.gpus)) > 1:
        why = " It fits no single one." if replica.fewest > gpu.domain else ""
        notes.append(f"It spans {domains} NVLink domains, over the scale-out network.{why}")
    if replica.offloading:
        tier = TIERS[job.kv_offload]
        notes.append(
            f"KV cache spills to {tier.name} at {number(tier.bandwidth / 1e9)} GB/s per GPU, which takes "
            f"{percent(replica.offloading)} of the time."
        )
    return Estimate(
        basis=basis,
        benchmark_tokens_per_second_per_gpu=replica.rate * factor,
        error_ratio=band,
        bound=replica.bound,
        gpus_per_replica=replica.gpus,
        min_gpus_per_replica=replica.fewest,
        nvlink_domains=domains,
        disaggregated=replica.disaggregated,
        draft_tokens=replica.layout.drafts,
        concurrent_requests=replica.requests * factor,
        ttft_ms=replica.ttft * 1000,
        tpot_ms=replica.tpot * 1000,
        precision=job.precision,
        note=" ".join(filter(None, notes)),
    )


def _cited(row: Measurement) -> str:
    return f"{(row.citation or row.benchmark_round or 'Your measurement').rstrip('.')}."
