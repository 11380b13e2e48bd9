"""Refuses a problem that is too large, before anything is built from it."""

from collections import Counter

from google.protobuf.message import Message

from fleetplan.schema.fields import rule_of
from fleetplan.schema.periods import Calendar
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import Outage, Problem

MAX_BYTES = 4 * 2**20

# A model's size is counted in cells of about 250 bytes at the peak of a solve, so the limit is about 2 GB.
MAX_MODEL_CELLS = 8_000_000
_CELLS_PER_TERM = 2  # Each of the search's two cores has an LP of its own.
_CELLS_PER_COLUMN = 10  # The search copies a column many times over.
_CELLS_PER_REPLICA_COLUMN = 4  # The search leaves these out, unless a fleet fails to hold its replicas.
_CELLS_PER_SCENARIO = 5_000  # What even the smallest model and its plan take.
_TAIL_STEPS, _SEASONAL_TAIL_STEPS = 6, 21  # Five years of hardware, and one step for the sites.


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
    """Refuse a model that would not fit in memory. Its menus of replica sizes count once they are filled."""
    scenarios = len(problem.uncertainty.scenarios) or 1
    if (cells := _cells_of_one_scenario(problem) * scenarios) > MAX_MODEL_CELLS:
        fewer = "fewer scenarios, " if scenarios > 1 else ""
        description = (
            f"Its model would have {cells:,} cells, and the limit is {MAX_MODEL_CELLS:,}. "
            f"Use {fewer}longer periods or fewer blocks of hours, or merge rows that are alike."
        )
        findings.add("TOO_LARGE", "problem", description)


def _cells_of_one_scenario(problem: Problem) -> int:
    """The size of a model's largest parts: each purchase in each period that it serves, and its columns."""
    periods = problem.horizon.periods
    blocks = len(problem.horizon.block_start_hours) or 1
    sources = len(problem.sites) + len(problem.cloud_offers)
    purchases = len(problem.systems) * len(problem.sites) + len(problem.cloud_offers)
    steps = _SEASONAL_TAIL_STEPS if any(row.seasonal for row in problem.workloads) else _TAIL_STEPS
    columns = (purchases + _allocations(problem) * blocks) * (periods + steps)
    replica_columns = _replica_kinds(problem) * sources * blocks * periods
    # Each workload has a cell for every pool, even for those that it may not use.
    grid = len(problem.workloads) * len(problem.systems) * _pools(problem) * blocks * periods
    return (
        _CELLS_PER_TERM * purchases * periods**2 * blocks
        + grid
        + _cells_of_deals(problem)
        + _CELLS_PER_COLUMN * columns
        + _CELLS_PER_REPLICA_COLUMN * replica_columns
        + _CELLS_PER_SCENARIO
    )


def _pools(problem: Problem) -> int:
    """The number of pools of GPUs: one for each region, or for each site and offer if one may be lost."""
    if any(workload.survives_loss_of == Outage.OUTAGE_SITE for workload in problem.workloads):
        return len(problem.sites) + len(problem.cloud_offers)
    return len({row.region for row in problem.sites} | {row.region for row in problem.cloud_offers}) + 1


def _allocations(problem: Problem) -> int:
    """The columns that put GPUs to work in one block of one period."""
    sources = len(problem.sites) + len(problem.cloud_offers)
    pools = _pools(problem)
    columns = len({pair for row in problem.workloads for pair in row.gpus_per_replica.items()}) * sources
    for workload in problem.workloads:
        # A workload that may run anywhere draws on one pool that stands for all.
        used = pools if workload.survives_loss_of else len(workload.regions) or 1
        columns += len(problem.systems) * (sources if workload.HasField("training") else used)
    return columns + len(problem.workloads) * len(problem.serverless_offers)


def _replica_kinds(problem: Problem) -> int:
    """The number of kinds of replica to place. Once any workload has a menu, every workload is placed."""
    if not any(workload.replica_sizes for workload in problem.workloads):
        return 0
    return sum(max(len(workload.replica_sizes), len(problem.systems)) for workload in problem.workloads)


def _cells_of_deals(problem: Problem) -> int:
    sites, periods = len(problem.sites), problem.horizon.periods
    months = Calendar.of(problem.horizon).months
    stages = sum(min(max(quote.staged_delivery_months, 0) // months, periods) for quote in problem.quotes)
    timed = (len(problem.quotes) + stages + len(problem.equipment)) * sites + len(problem.power_options)
    timed += sum(row.may_retire for row in problem.existing_fleet)
    dates = sum(min(max(order.max_deferral_months, 0) + 1, periods) for order in problem.signed_orders)
    sites_in = Counter(site.campus for site in problem.sites)
    supplies = sum(sites_in[option.campus] for option in problem.power_options)
    terms = len(problem.systems) + len(problem.quotes)
    pinned = sum((1 if pin.quote else terms) * (1 if pin.site else sites) for pin in problem.pins)
    return timed * periods**2 + (dates + len(problem.signed_rentals) + supplies + pinned) * periods
