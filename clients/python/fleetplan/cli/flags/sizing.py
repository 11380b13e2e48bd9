"""Commands that turn models and traffic into workloads and rates."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fleetplan.cli.flags import CatalogFile, Format, Output, Server

app = typer.Typer()


def _flag(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


# These are text, so that each is read, and refused, just as its field is in a problem file.
@app.command()
def size(
    context: typer.Context,
    model: Annotated[str, _flag("NAME", "A catalog model, or the path of a Hugging Face config.json.")],
    input_tokens: Annotated[str | None, _flag("N", "The mean length of a prompt.")] = None,
    output_tokens: Annotated[str | None, _flag("N", "The mean length of an answer.")] = None,
    precision: Annotated[str | None, _flag("fp4|fp8|bf16", "Of the weights.  [default: fp8]")] = None,
    kv_precision: Annotated[
        str | None, _flag("fp4|fp8|bf16", "Of the KV cache.  [default: fp8, or bf16 under bf16]")
    ] = None,
    cached_prompt_fraction: Annotated[
        str | None, _flag("SHARE", "The share of a prompt that is already cached.  [default: 0]")
    ] = None,
    max_ttft_ms: Annotated[str | None, _flag("MS", "The limit on the time to the first token.")] = None,
    max_tpot_ms: Annotated[str | None, _flag("MS", "The limit on the time for each output token.")] = None,
    min_tokens_per_second_per_user: Annotated[
        str | None, _flag("N", "The same limit, as a speed. Default: 20. Give 0 if nobody waits.")
    ] = None,
    max_gpus_per_replica: Annotated[str | None, _flag("N", "The most GPUs for one copy.")] = None,
    min_kv_cache_gb: Annotated[str | None, _flag("GB", "The KV cache that a replica must hold.")] = None,
    kv_offload: Annotated[
        str | None, _flag("none|cpu|nvme", "Where else KV cache may go.  [default: none]")
    ] = None,
    serving: Annotated[
        str | None,
        _flag("LAYOUT", "Prefill and decode: together, disaggregated or fastest.  [default: fastest]"),
    ] = None,
    requests_per_second: Annotated[
        str | None, _flag("N", "A demand, to show the replicas and GPUs that it takes.")
    ] = None,
    output_tokens_per_second: Annotated[str | None, _flag("N", "The demand, in output tokens.")] = None,
    train_tokens: Annotated[str | None, _flag("N", "Size a training run on this many tokens.")] = None,
    train_method: Annotated[str | None, _flag("full|lora", "What the run trains.  [default: full]")] = None,
    train_sequence_tokens: Annotated[
        str | None, _flag("N", "The length of the run's sequences.  [default: 4096]")
    ] = None,
    production_derating: Annotated[
        str | None,
        _flag("SHARE", "The share of a benchmark's rate lost in production.  [default: 0.3; training 0.1]"),
    ] = None,
    electricity_price_per_kwh: Annotated[
        str | None, _flag("USD", "For the cost of a token.  [default: 0.08]")
    ] = None,
    measurements: Annotated[Path | None, _flag("FILE", "A CSV of rates that you measured.")] = None,
    catalog: CatalogFile = None,
    server: Server = None,
    format: Output = Format.TEXT,
) -> None:
    """Compare every system on one model: GPUs per replica, speed, energy and cost."""
    from fleetplan.cli import sizing

    sizing.size(context.params, measurements, catalog, server, as_json=format == Format.JSON)


@app.command()
def profile(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A CSV log or history, or a Prometheus range query.")
    ],
    model: Annotated[str | None, _flag("NAME", "The model that serves this traffic.")] = None,
    peak_percentile: Annotated[float, _flag("P", "The percentile that is the peak.")] = 99,
    peak_window: Annotated[
        float | None, _flag("SECONDS", "How long a peak lasts.  [default: a history's step; 60 for a log]")
    ] = None,
    zeros_are_real: Annotated[
        bool, typer.Option("--zeros-are-real", help="Zeros, and a log's silences, are idle time, not gaps.")
    ] = False,
    missing_is_zero: Annotated[
        bool, typer.Option("--missing-is-zero", help="So are missing rows and blanks.")
    ] = False,
    time_zone: Annotated[
        str | None, _flag("ZONE", "The daily shape's clock, as in Europe/Paris or +05:30.  [default: UTC]")
    ] = None,
    file_time_zone: Annotated[
        str | None, _flag("ZONE", "The zone of times that state none.  [default: --time-zone]")
    ] = None,
    start: Annotated[str | None, _flag("TIME", "When time 0 was, if times count from a start.")] = None,
    kind: Annotated[
        str | None, _flag("KIND", "What rows hold: log, count, counter, per-second, per-minute or per-hour.")
    ] = None,
    unit: Annotated[str | None, _flag("UNIT", "What is counted: requests or output-tokens.")] = None,
    columns: Annotated[
        list[str] | None, typer.Option("--column", metavar="NAME", help="A column of demand. Repeatable.")
    ] = None,
    group_by: Annotated[list[str] | None, _flag("NAME", "A column that names series. Repeatable.")] = None,
    time_column: Annotated[str | None, _flag("NAME", "The column of times.")] = None,
    input_column: Annotated[str | None, _flag("NAME", "The column of input tokens.")] = None,
    output_column: Annotated[str | None, _flag("NAME", "The column of output tokens.")] = None,
    lengths: Annotated[str | None, _flag("sums|means", "What those two hold in a history.")] = None,
    time_unit: Annotated[
        str | None, _flag("UNIT", "Of times that are numbers: ns, us, ms, s, min, h, d or excel.")
    ] = None,
    date_order: Annotated[str | None, _flag("dmy|mdy|ymd", "How to read 01/02/27.")] = None,
    decimal_mark: Annotated[str | None, _flag("point|comma", "How to read 1,234.")] = None,
    format: Output = Format.TEXT,
) -> None:
    """Turn a request log or a history of rates into workloads, to paste into a problem."""
    from fleetplan.cli import profiling

    profiling.profile(file, context.params, as_json=format == Format.JSON)
