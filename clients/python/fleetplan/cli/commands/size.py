"""`fleetplan size`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, WritesFiles, command
from fleetplan.cli.exits import CommandError
from fleetplan.cli.flags import OutputFormat, option

if TYPE_CHECKING:
    from fleetplan.report.blocks import Section


@command("size")
class SizeCommand(WritesFiles, CallsServer):
    """Compare every system on one model: GPUs per replica, speed, energy and cost."""

    # These are text, so that each is read, and refused, just as its field is in a problem file.
    model: Annotated[str, option("NAME", "A catalog model, or the path of a Hugging Face config.json.")]
    input_tokens: Annotated[str | None, option("N", "The mean length of a prompt.")] = None
    output_tokens: Annotated[str | None, option("N", "The mean length of an answer.")] = None
    precision: Annotated[str | None, option("fp4|fp8|bf16", "Of the weights.  [default: fp8]")] = None
    kv_precision: Annotated[
        str | None, option("fp4|fp8|bf16", "Of the KV cache.  [default: fp8, or bf16 under bf16]")
    ] = None
    cached_prompt_fraction: Annotated[
        str | None, option("SHARE", "The share of a prompt that is already cached.  [default: 0]")
    ] = None
    max_ttft_ms: Annotated[str | None, option("MS", "The limit on the time to the first token.")] = None
    max_tpot_ms: Annotated[str | None, option("MS", "The limit on the time for each output token.")] = None
    min_tokens_per_second_per_user: Annotated[
        str | None, option("N", "The same limit, as a speed. Default: 20. Give 0 if nobody waits.")
    ] = None
    max_gpus_per_replica: Annotated[str | None, option("N", "The most GPUs for one copy.")] = None
    min_kv_cache_gb: Annotated[str | None, option("GB", "The KV cache that a replica must hold.")] = None
    kv_offload: Annotated[
        str | None, option("none|cpu|nvme", "Where else KV cache may go.  [default: none]")
    ] = None
    serving: Annotated[
        str | None,
        option("LAYOUT", "Prefill and decode: together, disaggregated or fastest.  [default: fastest]"),
    ] = None
    speculation: Annotated[
        str | None, option("on|off", "Speculative decoding.  [default: on if the model has draft layers]")
    ] = None
    requests_per_second: Annotated[
        str | None, option("N", "A demand, to show the replicas and GPUs that it takes.")
    ] = None
    output_tokens_per_second: Annotated[str | None, option("N", "The demand, in output tokens.")] = None
    train_tokens: Annotated[str | None, option("N", "Size a training run on this many tokens.")] = None
    train_method: Annotated[str | None, option("full|lora", "What the run trains.  [default: full]")] = None
    train_sequence_tokens: Annotated[
        str | None, option("N", "The length of the run's sequences.  [default: 4096]")
    ] = None
    production_derating: Annotated[
        str | None,
        option("SHARE", "The share of a benchmark's rate lost in production.  [default: 0.3; training 0.1]"),
    ] = None
    electricity_price_per_kwh: Annotated[
        str | None, option("USD", "For the cost of a token.  [default: 0.08]")
    ] = None
    measurements: Annotated[
        Path | None,
        option(
            "FILE", "Rates that you measured: a CSV file, or the results of vLLM's or SGLang's benchmark."
        ),
    ] = None
    measured_on: Annotated[str | None, option("SYSTEM", "The system that gave those results.")] = None
    measured_gpus: Annotated[str | None, option("N", "The GPUs that served them, unless they say so.")] = None
    page: Annotated[
        Path | None,
        option("FILE.html", "Also write a page, which draws throughput against speed.", name="--out"),
    ] = None
    catalog: flags.CatalogFile = None
    server: flags.Server = None
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> None:
        from fleetplan.cli.input_files import refusal
        from fleetplan.cli.planners import planner_for
        from fleetplan.cli.size_request import SizeRequestBuilder
        from fleetplan.files import to_json
        from fleetplan.report.render import text
        from fleetplan.v1 import InvalidInputError

        if self.page and self.page.suffix.lower() != ".html":
            raise CommandError("--out: It writes a page, so end the name with .html.")
        given = {name: value for name, value in vars(self).items() if value is not None}
        built = SizeRequestBuilder(given, self.measurements, self.catalog)
        built.request.with_curves = self.page is not None
        try:
            if built.errors:
                raise InvalidInputError(built.errors)
            with planner_for(self) as planner:
                response = planner.size(built.request)
                catalog = planner.get_catalog(built.request.catalog)
        except InvalidInputError as invalid:
            raise refusal(list(dict.fromkeys(map(built.describe, invalid.errors)))) from None
        sections = built.sections_of(response, catalog)
        print(to_json(response) if self.as_json else text.render(sections))
        if self.page:
            self._write_page(self.page, sections, catalog.version, built.files)

    def _write_page(self, path: Path, sections: "list[Section]", catalog: str, inputs: list[Path]) -> None:
        from fleetplan.cli.output import replaceable, told_by_flag
        from fleetplan.files.saving import save_file
        from fleetplan.report.render import html

        footer = f"Made by fleetplan with catalog {catalog}. Money is in USD."
        page = html.render(sections, "USD", "Systems compared", footer)
        with told_by_flag("--out"):
            save_file(path, page.encode(), "comparison", inputs, replaceable(self))
