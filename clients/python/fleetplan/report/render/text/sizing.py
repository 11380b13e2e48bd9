"""Systems compared on one workload, as text."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable

from fleetplan.report.layout import bullets, page, paragraph, table
from fleetplan.schema.words import count, listing, number, percent
from fleetplan.v1 import (
    Availability,
    Basis,
    Bound,
    Catalog,
    DemandUnit,
    Estimate,
    SizeWorkloadResponse,
    Workload,
)

_BASES = {Basis.BASIS_USER: "yours", Basis.BASIS_MEASURED: "measured", Basis.BASIS_ESTIMATED: "estimated"}
_SECONDS_PER_HOUR = 3600

Column = tuple[str, str, Callable[[Estimate], str]]  # Two lines of heading, and a cell.


def comparison(
    workload: Workload,
    response: SizeWorkloadResponse,
    catalog: Catalog,
    *,
    warnings: list[str],
    assumed: list[tuple[str, str]],
) -> str:
    """Cheapest first, with systems that are only announced after those that can be bought."""
    announced = {row.id for row in catalog.systems if row.availability == Availability.AVAILABILITY_ANNOUNCED}
    estimates = sorted(
        response.estimates, key=lambda row: (row.system in announced, row.cost_per_million_tokens or math.inf)
    )
    on_sale = [row for row in estimates if row.system not in announced and row.cost_per_million_tokens]
    # A flag and its value stay on one line.
    defaults = paragraph(", ".join(f"{flag}\xa0{value}" for flag, value in assumed), "  ")
    return page(
        ("", paragraph(_subject(workload) + _verdict(on_sale))),
        ("", _table("<>>>>><<", _RATES, estimates)),
        ("", paragraph(_legend(workload))),
        _replicas(workload, estimates),
        ("Sizes that a plan may use, in GPUs, with each one's share of the best rate", _menus(estimates)),
        ("Notes", _by_system((row.system, row.note) for row in estimates if row.note)),
        ("Cannot run it", _by_system((row.system, row.description) for row in response.rejections)),
        ("Warnings", bullets(warnings)),
        ("Assumed", [line.replace("\xa0", " ") for line in defaults]),
    )


def _subject(workload: Workload) -> str:
    serving, run = workload.inference, workload.training
    if workload.HasField("training"):
        return f"Training {run.model} on {count(run.tokens, 'token')}."
    return (
        f"{serving.model}, {count(serving.input_tokens, 'token')} in and {number(serving.output_tokens)} out."
    )


def _verdict(estimates: list[Estimate]) -> str:
    if not estimates:
        return ""
    best, cost = estimates[0], estimates[0].cost_per_million_tokens
    # Cost goes as one over the rate, so the bands overlap when the dearer could still be the cheaper.
    rivals = [
        row.system
        for row in estimates[1:]
        if row.cost_per_million_tokens * (1 - best.error_band) <= cost * (1 + row.error_band)
    ]
    doubt = f" Within the error bands, {listing(rivals, joiner='or')} could cost less." if rivals else ""
    return f" Of the systems on sale, {best.system} costs least, at ${_short(cost)} a million tokens.{doubt}"


def _short(value: float) -> str:
    """An estimate is not good to more than three figures. One that is not known is 0."""
    return number(float(f"{value:.3g}")) if value else "-"


_SYSTEM: Column = ("", "System", lambda row: row.system)
_RATES: list[Column] = [
    _SYSTEM,
    ("GPUs per", "replica", lambda row: number(row.gpus_per_replica)),
    ("Benchmark", "tok/s/GPU", lambda row: _short(row.benchmark_tokens_per_second_per_gpu)),
    ("Production", "tok/s/GPU", lambda row: _short(row.tokens_per_second_per_gpu)),
    ("Tokens", "per kWh", lambda row: _short(row.tokens_per_kwh)),
    ("USD per", "M tokens", lambda row: _short(row.cost_per_million_tokens)),
    (
        "",
        "Basis",
        lambda row: _BASES[row.basis] + (f" +-{percent(row.error_band)}" if row.error_band else ""),
    ),
    ("", "Bound by", lambda row: Bound.Name(row.bound).removeprefix("BOUND_").lower() if row.bound else "-"),
]


def _table(aligns: str, columns: list[Column], estimates: list[Estimate]) -> list[str]:
    heading = [[column[0] for column in columns], [column[1] for column in columns]]
    rows = [[cell(row) for *_, cell in columns] for row in estimates]
    return table(aligns, [*filter(any, heading), *rows], clip=True)


def _legend(workload: Workload) -> str:
    tokens = "those trained on" if workload.HasField("training") else "output tokens"
    return (
        f"Tokens are {tokens}. Energy and cost are for owned GPUs that are fully busy at the production "
        "rate, which is the benchmark's less the derating."
    )


def _replicas(workload: Workload, estimates: list[Estimate]) -> tuple[str, list[str]]:
    if workload.HasField("training"):
        tokens = workload.training.tokens
        run: list[Column] = [
            _SYSTEM,
            ("", "GPU-hours", lambda row: _short(tokens / row.tokens_per_second_per_gpu / _SECONDS_PER_HOUR)),
            ("", "USD", lambda row: _short(tokens / 1e6 * row.cost_per_million_tokens)),
        ]
        return "The whole run", _table("<>>", run, estimates)
    columns: list[Column] = [
        _SYSTEM,
        ("Prefill and", "decode", lambda row: "disaggregated" if row.disaggregated else "together"),
        ("Fewest GPUs", "that hold it", lambda row: number(row.min_gpus_per_replica)),
        ("Requests", "at once", lambda row: _short(round(row.concurrent_requests))),
        ("First token", "ms", lambda row: _short(row.ttft_ms)),
        ("Tokens/s", "per user", lambda row: _short(row.tpot_ms and 1000 / row.tpot_ms)),
    ]
    if not workload.demand:
        return "One replica", _table("<<>>>>", columns, estimates)

    def needed(row: Estimate) -> int:
        return math.ceil(workload.demand[0] / (row.throughput_per_gpu * max(row.gpus_per_replica, 1)) - 1e-9)

    columns.append(("Replicas", "needed", lambda row: number(needed(row))))
    columns.append(("GPUs", "needed", lambda row: number(needed(row) * max(row.gpus_per_replica, 1))))
    unit = (
        "requests" if workload.demand_unit == DemandUnit.DEMAND_UNIT_REQUESTS_PER_SECOND else "output tokens"
    )
    title = f"For {number(workload.demand[0])} {unit} a second, with no buffer (a plan adds one)"
    return title, _table("<<>>>>>>", columns, estimates)


def _menus(estimates: list[Estimate]) -> list[str]:
    rows = [
        (
            row.system,
            ", ".join(f"{size.gpus} ({percent(size.relative_throughput)})" for size in row.replica_sizes),
        )
        for row in estimates
        if row.replica_sizes
    ]
    return table("<<", rows, clip=True) if rows else []


def _by_system(texts: Iterable[tuple[str, str]]) -> list[str]:
    """Systems with the same text share it."""
    systems = defaultdict(list)
    for system, text in texts:
        systems[text].append(system)
    return bullets([f"{listing(names, most=len(names))}: {text}" for text, names in systems.items()])
