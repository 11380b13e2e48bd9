"""Rates one workload on each system, in production and in the workload's own unit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import number
from fleetplan.solver.inputs.sizing.cost import metered_kw_per_gpu, owning_cost_per_gpu_hour, usual_pue
from fleetplan.solver.inputs.sizing.fitted import fitted
from fleetplan.solver.inputs.sizing.inference import InferenceRates
from fleetplan.solver.inputs.sizing.refusals import Refusal
from fleetplan.solver.inputs.sizing.shape import NAMES
from fleetplan.solver.inputs.sizing.training import equivalents, training_rate
from fleetplan.v1 import (
    Availability,
    Basis,
    Catalog,
    DemandUnit,
    Diagnostic,
    Estimate,
    Problem,
    Rejection,
    System,
    Workload,
)

_RULED_OUT = Refusal("RULED_OUT", "Its throughput_per_gpu is given as 0.")


def is_derived(workload: Workload) -> bool:
    """Whether a workload is stated in a way from which its rates can be derived."""
    return workload.HasField("inference") or workload.HasField("training") or bool(workload.gpu_equivalent)


def counts_tokens(workload: Workload) -> bool:
    return workload.HasField("inference") or workload.training.HasField("tokens")


def model_of(workload: Workload) -> str:
    return workload.inference.model or workload.training.model


@dataclass
class Sizing:
    estimates: list[Estimate] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)


class WorkloadSizer:
    """Rates one workload on any system. `need` is the most capacity that it ever requires, in its own unit.

    The problem must be filled, and valid as far as this workload, its model and its systems go.
    """

    def __init__(
        self, workload: Workload, problem: Problem, catalog: Catalog, need: float = math.inf
    ) -> None:
        self.workload, self.problem, self.need = workload, problem, need
        requests = workload.demand_unit == DemandUnit.DEMAND_UNIT_REQUESTS_PER_SECOND
        self.tokens_per_unit = (workload.inference.output_tokens or 1) if requests else 1
        self.refusals: dict[str, Refusal] = {}
        if counts_tokens(workload):
            self.model = next(model for model in problem.models if model.id == model_of(workload))
        if workload.HasField("inference"):
            self.serving = InferenceRates(self.model, workload.inference, problem.measurements, catalog)

    def size(self, systems: Sequence[System], path: str, electricity_price_per_kwh: float) -> Sizing:
        sizing = Sizing()
        for system in systems:
            found = self._rate(system)
            if isinstance(found, Refusal):
                self.refusals[system.id] = found
                rejection = Rejection(code=found.code, description=found.description)
                rejection.workload, rejection.system = self.workload.id, system.id
                sizing.rejections.append(rejection)
            else:
                found.workload, found.system = self.workload.id, system.id
                found.error_ratio = max(found.error_ratio, 1)
                found.error_band = found.error_ratio - 1
                self._add_menu(found, system)
                self._price(found, system, electricity_price_per_kwh)
                sizing.estimates.append(found)
        if self.workload.HasField("inference"):
            sizing.warnings += self._warnings(f"{path}.inference")
        return sizing

    def benchmark(self, system: System) -> Estimate | Refusal:
        workload = self.workload
        gpus = workload.gpus_per_replica.get(system.id, self._largest_on_menu(system))
        if workload.HasField("inference"):
            if gpus or system.id in workload.throughput_per_gpu:
                return self.serving.on(system, gpus)
            tokens = self.need * self.tokens_per_unit / (1 - workload.production_derating)
            return self.serving.for_demand(system, tokens)
        if counts_tokens(workload):
            return training_rate(self.model, workload.training, system, gpus)
        reference = next(row for row in self.problem.systems if row.id == workload.gpu_equivalent)
        return equivalents(reference, system)

    def _largest_on_menu(self, system: System) -> int:
        return max((row.gpus for row in self.workload.replica_sizes if row.system == system.id), default=0)

    def _rate(self, system: System) -> Estimate | Refusal:
        workload = self.workload
        found = self.benchmark(system)
        if (given := workload.throughput_per_gpu.get(system.id)) is not None:
            sizes = found if isinstance(found, Estimate) else Estimate()
            stated = Estimate(
                basis=Basis.BASIS_USER,
                throughput_per_gpu=given,
                tokens_per_second_per_gpu=given * self.tokens_per_unit if counts_tokens(workload) else None,
                gpus_per_replica=workload.gpus_per_replica.get(system.id, sizes.gpus_per_replica),
                min_gpus_per_replica=sizes.min_gpus_per_replica,
                nvlink_domains=sizes.nvlink_domains,
                note="Given in throughput_per_gpu.",
            )
            return stated if given else _RULED_OUT
        if isinstance(found, Refusal):
            return found
        if counts_tokens(workload):
            kept = 1 - workload.production_derating
            found.tokens_per_second_per_gpu = found.benchmark_tokens_per_second_per_gpu * kept
            found.throughput_per_gpu = found.tokens_per_second_per_gpu / self.tokens_per_unit
        else:
            found.gpus_per_replica = workload.gpus_per_replica.get(system.id, 0)
        asked = workload.inference.precision or workload.training.precision
        if found.precision and found.precision != asked:
            widened = f"It has no {NAMES[asked]}, so it runs in {NAMES[found.precision]}."
            found.note = f"{widened} {found.note}".strip()
        is_announced = system.availability == Availability.AVAILABILITY_ANNOUNCED
        if is_announced and found.basis == Basis.BASIS_ESTIMATED:
            found.error_ratio = fitted().widest_band
            found.note = f"{found.note} Its figures are only announced.".strip()
        return found

    def _add_menu(self, estimate: Estimate, system: System) -> None:
        workload = self.workload
        if given := [row for row in workload.replica_sizes if row.system == system.id]:
            estimate.replica_sizes.extend(given)
        elif (
            workload.HasField("inference")
            and estimate.gpus_per_replica
            and system.id not in workload.gpus_per_replica
        ):
            estimate.replica_sizes.extend(self.serving.menu(system, estimate.gpus_per_replica))

    def _price(self, estimate: Estimate, system: System, electricity_price_per_kwh: float) -> None:
        hourly = estimate.tokens_per_second_per_gpu * 3600
        pue = usual_pue(system)
        if not (hourly and system.gpus_per_unit and system.power_kw):
            return
        if kw := metered_kw_per_gpu(system, pue):
            estimate.tokens_per_kwh = hourly / kw
        cost = owning_cost_per_gpu_hour(
            system,
            electricity_price_per_kwh=electricity_price_per_kwh,
            pue=pue,
            discount_rate=self.problem.finance.discount_rate,
        )
        if cost is not None:
            estimate.cost_per_million_tokens = cost / hourly * 1e6

    def _warnings(self, path: str) -> Iterator[Diagnostic]:
        job = self.workload.inference
        if 0 < self.model.max_context_tokens < (length := job.input_tokens + job.output_tokens):
            description = (
                f"A request has {number(length)} tokens, and {job.model} was released for "
                f"{number(self.model.max_context_tokens)}. Check the lengths."
            )
            yield Diagnostic(
                code=WarningCode.CONTEXT_TOO_LONG, field=f"{path}.input_tokens", description=description
            )
        for system, ratio in self.serving.far_from_estimate.items():
            description = (
                f"Your measurement of {job.model} on {system} is {ratio:,.3g} times the estimate. Check "
                "that it counts output tokens for one GPU. If so, measure the other systems too, or "
                "they will be ranked unfairly against it."
            )
            yield Diagnostic(
                code=WarningCode.MEASUREMENT_FAR_FROM_ESTIMATE, field=path, description=description
            )
        for system in self.serving.unusable_on:
            description = (
                f"Your measurement of {job.model} on {system} was not used. It is of another job, and the "
                "estimate cannot reproduce it. Check it and the system's figures, or measure this job."
            )
            yield Diagnostic(code=WarningCode.MEASUREMENT_UNUSED, field=path, description=description)
