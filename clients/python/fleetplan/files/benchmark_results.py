"""Reads the results that `vllm bench serve` and `sglang.bench_serving` save, as measurements."""

import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fleetplan.files.catalog_ids import MODELS
from fleetplan.files.products import product_named
from fleetplan.files.reading import FileError, Place, in_file
from fleetplan.files.tables.delimited import open_text
from fleetplan.v1 import Measurement, Speculation

RESULT_ENDINGS = (".json", ".jsonl")
_SAME_LENGTHS = 0.05  # The mean lengths of the runs in one sweep differ a little.
_MOST_GPUS = 100_000


def result_files(path: Path) -> list[Path]:
    """The file itself, or the results in a folder, since vLLM saves a file for each run."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path's own raises on a long name)
        return [path]
    with in_file(path):
        return sorted(file for file in path.iterdir() if file.suffix.lower() in RESULT_ENDINGS)


def read_results(path: Path, stated: Measurement) -> list[Measurement]:
    """A measurement for each run that no like one beats in both speed and rate. Raises FileError.

    A result does not name the system, so `stated` gives that, and its fields win over the file's.
    """
    rows = []
    for file in result_files(path):
        with in_file(file):
            rows += [_measurement(run, stated, file.name) for run in _runs(file)]
    if not rows:
        raise FileError("It has no results. Save them with --save-result or --output-file.", Place(str(path)))
    kept: list[Measurement] = []
    for row in sorted(rows, key=lambda row: (row.max_tpot_ms, -row.output_tokens_per_second_per_gpu)):
        if not any(_beats(faster, row) for faster in kept):
            kept.append(row)
    return kept


def _runs(file: Path) -> Iterator[dict[str, Any]]:
    """The runs of a file, which has one, or a list, or one on each line."""
    with open_text(file) as stream:
        text = stream.read().removeprefix("\ufeff").strip()
    at = 0
    while at < len(text):
        try:
            found, at = json.JSONDecoder().raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            raise FileError(f"Not valid JSON{where}. Give the file that the benchmark saved.") from None
        yield from (
            run if isinstance(run, dict) else {} for run in (found if isinstance(found, list) else [found])
        )
        while at < len(text) and text[at].isspace():
            at += 1


def _measurement(run: dict[str, Any], stated: Measurement, name: str) -> Measurement:
    _check_model(run, stated.model)
    requests = _figure(run, "completed")
    row = Measurement(
        input_tokens=_figure(run, "total_input_tokens") / requests,
        output_tokens=_figure(run, "total_output_tokens") / requests,
        max_tpot_ms=stated.max_tpot_ms or _figure(run, "p99_tpot_ms"),
        citation=f"Your run in {name}",
    )
    copies = 1.0
    if isinstance(server := run.get("server_info"), dict) and "tp_size" in server:  # SGLang's settings.
        gpus = _figure(server, "tp_size") * _figure({"pp_size": 1} | server, "pp_size")
        row.gpus_per_replica = int(min(gpus, _MOST_GPUS + 1))
        copies = 1 if server.get("enable_dp_attention") else _figure({"dp_size": 1} | server, "dp_size")
        speculates = server.get("speculative_algorithm")
        row.speculation = Speculation.SPECULATION_ON if speculates else Speculation.SPECULATION_OFF
    if not (replica := stated.gpus_per_replica or row.gpus_per_replica) > 0:
        raise FileError("It does not say how many GPUs served the run. Give gpus_per_replica.")
    row.output_tokens_per_second_per_gpu = _figure(run, "output_throughput") / replica / copies
    row.MergeFrom(stated)
    return row


def _check_model(run: dict[str, Any], stated: str) -> None:
    server = run.get("server_info")
    served = run.get("model_id") or (server.get("model_path") if isinstance(server, dict) else None)
    if stated in MODELS and (named := product_named("model", str(served))) not in (None, stated):
        raise FileError(f"It measures {named}, and not {stated}. Name that model, or give other results.")


def _figure(run: dict[str, Any], key: str) -> float:
    if key not in run:
        raise FileError(f"A run has no {key}. Give the results of vllm bench serve or sglang.bench_serving.")
    if type(value := run[key]) not in (int, float) or not 0 < value < 1e15:
        raise FileError(
            f"A run's {key} is not a number above 0, so it seems to have failed. Remove that run."
        )
    return float(value)


def _beats(faster: Measurement, row: Measurement) -> bool:
    is_alike = (
        math.isclose(faster.input_tokens, row.input_tokens, rel_tol=_SAME_LENGTHS)
        and math.isclose(faster.output_tokens, row.output_tokens, rel_tol=_SAME_LENGTHS)
        and (faster.gpus_per_replica, faster.speculation) == (row.gpus_per_replica, row.speculation)
    )
    return is_alike and faster.output_tokens_per_second_per_gpu >= row.output_tokens_per_second_per_gpu
