"""Refuses a problem that is too large, before anything is built from it."""

from collections import Counter

from google.protobuf.message import Message

from fleetplan.solver.validate.findings import Findings
from fleetplan.v1 import Outage, Problem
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
        elif most and not field.message_type:
            if len(value) > most:
                description = f"It has {len(value):,} values, and the limit is {most:,}. Remove the rest."
                findings.add("TOO_LARGE", f"{path}.{field.name}", description)
        elif most and len(value) > most:
            description = f"It has {len(value):,} rows, and the limit is {most:,}. Merge rows that are alike."
            findings.add("TOO_LARGE", f"{path}.{field.name}", description)
        elif most:
            for index, row in enumerate(value):
                _check_rows(row, f"{path}.{field.name}[{index}]", findings)


def check_model_size(problem: Problem, findings: Findings) -> None:
    """Bound the model's largest parts: each purchase in each period, and each possible allocation."""
    systems, periods = len(problem.systems), problem.horizon.periods
    regions = {site.region for site in problem.sites} | {offer.region for offer in problem.cloud_offers}
    blocks = len(problem.horizon.block_start_hours) or 1
    sources, workloads = len(problem.sites) + len(problem.cloud_offers), len(problem.workloads)
    holdings = (systems * len(problem.sites) + len(problem.cloud_offers)) * periods**2 * blocks
    # To survive the loss of a site, each site and offer is a pool of its own.
    apart = any(workload.survives_loss_of == Outage.OUTAGE_SITE for workload in problem.workloads)
    pools = sources if apart else len(regions) + 1
    allocations = workloads * (systems * pools + len(problem.serverless_offers)) * periods * blocks
    runs = sum(workload.HasField("training") for workload in problem.workloads)
    stocks = {pair for workload in problem.workloads for pair in workload.gpus_per_replica.items()}
    allocations += (runs * systems + len(stocks)) * sources * periods * blocks
    if any(workload.replica_sizes or workload.HasField("inference") for workload in problem.workloads):
        allocations += workloads * systems * sources * periods * blocks
    futures = len(problem.uncertainty.scenarios) or 1
    if (cells := (holdings + allocations + _cells_of_deals(problem)) * futures) > MAX_MODEL_CELLS:
        findings.add(
            "TOO_LARGE",
            "problem",
            f"Its model would have {cells:,} cells, and the limit is {MAX_MODEL_CELLS:,}. "
            f"Use {'fewer scenarios, ' * (futures > 1)}longer periods or fewer blocks of hours, "
            "or merge rows that are alike.",
        )


def _cells_of_deals(problem: Problem) -> int:
    sites, periods = len(problem.sites), problem.horizon.periods
    timed = (len(problem.quotes) + len(problem.equipment)) * sites + len(problem.power_options)
    timed += sum(row.may_retire for row in problem.existing_fleet)
    dates = sum(min(max(order.max_deferral_months, 0) + 1, periods) for order in problem.signed_orders)
    halls = Counter(site.campus for site in problem.sites)
    supplies = sum(halls[option.campus] for option in problem.power_options)
    terms = len(problem.systems) + len(problem.quotes)
    pinned = sum((1 if pin.quote else terms) * (1 if pin.site else sites) for pin in problem.pins)
    return timed * periods**2 + (dates + len(problem.signed_rentals) + supplies + pinned) * periods
