"""Systems compared on one workload."""

import math
from collections.abc import Iterable, Sequence

from fleetplan.report import column
from fleetplan.report.blocks import AnyBlock, Bullets, Charts, Medium, Paragraph, Section, Table
from fleetplan.report.charts import ScatterChart, Trace
from fleetplan.report.facts.figures import grouped
from fleetplan.report.layout import NO_BREAK
from fleetplan.schema.words import count, listing, number, percent
from fleetplan.v1 import (
    Availability,
    Basis,
    Bound,
    Catalog,
    DemandUnit,
    Estimate,
    ModelFootprint,
    SizeWorkloadResponse,
    SpeedCurve,
    SpeedPoint,
    Workload,
)

_BASES = {Basis.BASIS_USER: "yours", Basis.BASIS_MEASURED: "measured", Basis.BASIS_ESTIMATED: "estimated"}
_SECONDS_PER_HOUR = 3600


def sections(
    workload: Workload,
    response: SizeWorkloadResponse,
    catalog: Catalog,
    *,
    warnings: list[str],
    assumed: list[tuple[str, str]],
) -> list[Section]:
    """The systems from the cheapest, with those that are only announced after those that can be bought."""
    announced = {row.id for row in catalog.systems if row.availability == Availability.AVAILABILITY_ANNOUNCED}
    estimates = sorted(
        response.estimates, key=lambda row: (row.system in announced, row.cost_per_million_tokens or math.inf)
    )
    on_sale = [row for row in estimates if row.system not in announced and row.cost_per_million_tokens]
    is_training = workload.HasField("training")
    legend = (
        f"Tokens are {'those trained on' if is_training else 'output tokens'}. Energy and cost are for owned "
        "GPUs that are fully busy at the production rate, which is the benchmark's less the derating. Nine "
        "times in ten the true rate lies within the band, times or divided by."
    )
    if response.software_date:
        legend += f" Estimates stand for the best serving software of {response.software_date}."
    blocks: list[AnyBlock] = [
        Paragraph(_subject(workload) + _verdict(on_sale)),
        _rates(estimates),
        Paragraph(legend),
        Paragraph(_counted(response.footprint)),
        _curves(response.curves, [row.system for row in estimates]),
        _whole_run(workload, estimates) if is_training else _replicas(workload, estimates),
        _replica_sizes(estimates),
        _by_system("Notes", ((row.system, row.note) for row in estimates if row.note)),
        _by_system("Cannot run it", ((row.system, row.description) for row in response.rejections)),
        Bullets("Warnings", warnings),
    ]
    flags = ", ".join(f"{flag}{NO_BREAK}{value}" for flag, value in assumed)
    return [Section("", blocks), Section("Assumed", [Paragraph(flags)])]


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
    best, *others = estimates
    cost = best.cost_per_million_tokens
    rivals = [
        row.system
        for row in others
        if row.cost_per_million_tokens <= cost * (1 + max(best.error_band, row.error_band))
    ]
    doubt = f" Within the error bands, {listing(rivals, joiner='or')} could cost less." if rivals else ""
    return f" Of the systems on sale, {best.system} costs least, at ${_rough(cost)} a million tokens.{doubt}"


def _counted(model: ModelFootprint) -> str:
    text = f"Counted: {number(round(model.total_params_billions, 1))} billion parameters"
    if model.active_params_billions < model.total_params_billions:
        text += f", of which {number(round(model.active_params_billions, 1))} billion are active"
    text += f", in {_rough(model.weights_gb)} GB of weights."
    if model.kv_bytes_per_request:
        text += (
            f" A request keeps {_rough(model.kv_bytes_per_request / 1e6)} MB of KV cache, and each further "
            f"token adds {count(round(model.kv_bytes_per_token), 'byte')}."
        )
    return text


def _curves(curves: Sequence[SpeedCurve], order: list[str]) -> Charts:
    """A chart for each system, in this order and then those that are too slow for the workload."""

    def points(rows: Iterable[SpeedPoint]) -> list[tuple[float, float]]:
        return [(row.tokens_per_second_per_user, row.tokens_per_second_per_gpu) for row in rows]

    every = [point for curve in curves for point in points([*curve.estimated, *curve.measured])]
    charts = [
        ScatterChart(
            curve.system,
            "Tokens/s per GPU, by tokens/s for each user",
            [
                Trace("Rate given", "line", points(curve.estimated)),
                Trace("Measured", "crosses", points(curve.measured)),
            ],
            corner=(max(speed for speed, _ in every), max(rate for _, rate in every)),
        )
        for curve in sorted(curves, key=lambda curve: [*order, curve.system].index(curve.system))
    ]
    intro = "The faster each user is served, the fewer tokens a GPU makes. These are benchmark rates."
    return Charts(charts, title="Throughput against speed", intro=intro, height=1.3, media=Medium.PAGE)


def _rough(value: float) -> str:
    """An estimate to three figures, which is all that it is good for. One that is not known is 0."""
    return number(float(f"{value:.3g}")) if value else "-"


def _rates(estimates: list[Estimate]) -> Table:
    columns = [
        column.text("System"),
        column.count("GPUs per replica"),
        column.number("Benchmark tok/s/GPU", lambda row: _rough(row.benchmark_tokens_per_second_per_gpu)),
        column.number("Production tok/s/GPU", lambda row: _rough(row.tokens_per_second_per_gpu)),
        column.number("Tokens per kWh", lambda row: _rough(row.tokens_per_kwh)),
        column.number("USD per M tokens", lambda row: _rough(row.cost_per_million_tokens)),
        column.text("Basis", lambda row: _BASES[row.basis]),
        column.error_band("Band", lambda row: 1 + row.error_band if row.error_band else None),
        column.text(
            "Bound by", lambda row: Bound.Name(row.bound).removeprefix("BOUND_").lower() if row.bound else "-"
        ),
    ]
    return Table("", estimates, columns)


def _whole_run(workload: Workload, estimates: list[Estimate]) -> Table:
    tokens = workload.training.tokens
    columns = [
        column.text("System"),
        column.number(
            "GPU-hours", lambda row: _rough(tokens / row.tokens_per_second_per_gpu / _SECONDS_PER_HOUR)
        ),
        column.number("USD", lambda row: _rough(tokens / 1e6 * row.cost_per_million_tokens)),
    ]
    return Table("The whole run", estimates, columns)


def _replicas(workload: Workload, estimates: list[Estimate]) -> Table:
    columns = [
        column.text("System"),
        column.text("Prefill and decode", lambda row: "disaggregated" if row.disaggregated else "together"),
        column.count("Drafted tokens", lambda row: row.draft_tokens or None),
        column.count("Fewest GPUs that hold it", "min_gpus_per_replica"),
        column.number("Requests at once", lambda row: _rough(round(row.concurrent_requests))),
        column.number("First token (ms)", lambda row: _rough(row.ttft_ms)),
        column.number("Tokens/s per user", lambda row: _rough(row.tpot_ms and 1000 / row.tpot_ms)),
    ]
    if not workload.demand:
        return Table("One replica", estimates, columns)

    def needed(row: Estimate) -> int:
        return math.ceil(workload.demand[0] / (row.throughput_per_gpu * max(row.gpus_per_replica, 1)) - 1e-9)

    columns.append(column.count("Replicas needed", needed))
    columns.append(column.count("GPUs needed", lambda row: needed(row) * max(row.gpus_per_replica, 1)))
    is_requests = workload.demand_unit == DemandUnit.DEMAND_UNIT_REQUESTS_PER_SECOND
    demand = f"{number(workload.demand[0])} {'requests' if is_requests else 'output tokens'}"
    return Table(f"For {demand} a second, with no buffer (a plan adds one)", estimates, columns)


def _replica_sizes(estimates: list[Estimate]) -> Table:
    rows = [
        [
            row.system,
            ", ".join(f"{size.gpus} ({percent(size.relative_throughput)})" for size in row.replica_sizes),
        ]
        for row in estimates
        if row.replica_sizes
    ]
    title = "Sizes that a plan may use, in GPUs, with each one's share of the best rate"
    return Table(title, rows, [column.text(""), column.text("")])


def _by_system(title: str, texts: Iterable[tuple[str, str]]) -> Bullets:
    """A list of what is said of each system. Systems with the same text share an item."""
    items = []
    for text, pairs in grouped(texts, lambda pair: pair[1]).items():
        items.append(f"{listing([system for system, _ in pairs], most=len(pairs))}: {text}")
    return Bullets(title, items)
