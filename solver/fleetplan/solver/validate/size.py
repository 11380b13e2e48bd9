"""Refuses a problem that is too large, before anything is built from it."""

from google.protobuf.message import Message

from fleetplan.solver.validate.findings import Findings
from fleetplan.v1 import Problem
from fleetplan.v1.schema import rule_of

MAX_BYTES = 4 * 2**20
MAX_MODEL_CELLS = 20_000_000


def check_size(message: Message, path: str, findings: Findings) -> None:
    if (size := message.ByteSize()) > MAX_BYTES:
        description = f"It takes {size:,} bytes, and the limit is {MAX_BYTES:,}. Merge rows that are alike."
        findings.add("TOO_LARGE", path, description)
    _check_rows(message, path, findings)


def _check_rows(message: Message, path: str, findings: Findings) -> None:
    for field, value in message.ListFields():
        most = rule_of(field).max_items
        if isinstance(value, Message):
            _check_rows(value, f"{path}.{field.name}", findings)
        elif most and len(value) > most:
            description = f"It has {len(value):,} rows, and the limit is {most:,}. Merge rows that are alike."
            findings.add("TOO_LARGE", f"{path}.{field.name}", description)
        elif most:
            for index, row in enumerate(value):
                _check_rows(row, f"{path}.{field.name}[{index}]", findings)


def check_model_size(problem: Problem, findings: Findings) -> None:
    """Bound the model's two largest parts: each purchase in each period, and each possible allocation."""
    systems, periods = len(problem.systems), problem.horizon.periods
    regions = {site.region for site in problem.sites} | {offer.region for offer in problem.cloud_offers}
    blocks = len(problem.horizon.block_start_hours) or 1
    sources, workloads = len(problem.sites) + len(problem.cloud_offers), len(problem.workloads)
    holdings = (systems * len(problem.sites) + len(problem.cloud_offers)) * periods**2 * blocks
    allocations = (
        workloads * (systems * (len(regions) + 1) + len(problem.serverless_offers)) * periods * blocks
    )
    runs = sum(workload.HasField("training") for workload in problem.workloads)
    stocks = {pair for workload in problem.workloads for pair in workload.gpus_per_replica.items()}
    allocations += (runs * systems + len(stocks)) * sources * periods * blocks
    if (cells := holdings + allocations) > MAX_MODEL_CELLS:
        findings.add(
            "TOO_LARGE",
            "problem",
            f"Its model would have {cells:,} cells, and the limit is {MAX_MODEL_CELLS:,}. "
            "Use longer periods or fewer blocks of hours, or merge sites or workloads that are alike.",
        )
