"""The results of vLLM's and SGLang's benchmarks, as rows of measurements."""

import json

import pytest

from fleetplan.files import read_measurements, read_problem
from fleetplan.v1 import InvalidInputError, Speculation
from tests.support.problems import rows
from tests.support.sizing import benchmark_run

ROW = "model: llama3.1-70b, system: h200, precision: fp8"
FIGURES = "input_tokens", "output_tokens", "max_tpot_ms", "output_tokens_per_second_per_gpu"


def read(folder, fields):
    (folder / "problem.yaml").write_text(f"measurements:\n  - {{{ROW}, {fields}}}\n")
    return read_problem(folder / "problem.yaml").measurements


def test_a_folder_of_vllm_runs_is_a_curve_without_the_runs_that_others_beat(tmp_path):
    (tmp_path / "runs").mkdir()
    for name, rate, tpot in (("few", 400, 10), ("many", 4000, 40), ("swamped", 3600, 90)):
        run = benchmark_run(2000, 500, tokens_per_second=rate, p99_tpot_ms=tpot)
        (tmp_path / "runs" / f"{name}.json").write_text(json.dumps(run, indent=2))
    found = read(tmp_path, "gpus_per_replica: 4, results_file: runs")
    assert rows(found, *FIGURES) == [(2000, 500, 10, 100), (2000, 500, 40, 1000)]
    assert set(rows(found, "system", "gpus_per_replica")) == {("h200", 4)}


@pytest.mark.parametrize(
    ("server", "gpus", "rate", "speculation"),
    [
        ({"tp_size": 4, "dp_size": 2, "speculative_algorithm": None}, 4, 100, Speculation.SPECULATION_OFF),
        (
            {"tp_size": 8, "dp_size": 8, "enable_dp_attention": True, "speculative_algorithm": "EAGLE"},
            *(8, 100, Speculation.SPECULATION_ON),
        ),
    ],
)
def test_sglangs_lines_tell_the_gpus_and_the_speculation(tmp_path, server, gpus, rate, speculation):
    runs = [
        benchmark_run(n, 500, tokens_per_second=800, p99_tpot_ms=20, server_info=server) for n in (100, 900)
    ]
    (tmp_path / "runs.jsonl").write_text("\r\n".join(map(json.dumps, runs)) + "\r\n", encoding="utf-8-sig")
    (tmp_path / "rates.csv").write_text("model,system,precision,results_file\nown,h200,fp8,runs.jsonl\n")
    found = read_measurements(tmp_path / "rates.csv")
    fields = "input_tokens", "gpus_per_replica", "output_tokens_per_second_per_gpu", "speculation"
    assert rows(found, *fields) == [(100, gpus, rate, speculation), (900, gpus, rate, speculation)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(benchmark_run(9, 9, tokens_per_second=9, p99_tpot_ms=9)), "Give gpus_per_replica"),
        (json.dumps(benchmark_run(9, 9, tokens_per_second=9)), "no p99_tpot_ms"),
        (json.dumps(benchmark_run(9, 9, tokens_per_second=0, completed=0)), "completed .* failed"),
        (json.dumps({"model_id": "Qwen/Qwen3-32B"}), "measures qwen3-32b, and not llama3.1-70b"),
        ("[1]", "no completed"),
        ("{}\n{,", "no completed"),
        ("\n{,", "Not valid JSON"),
        ("", "no results"),
    ],
)
def test_results_that_cannot_be_used_say_why_at_the_row_that_names_them(tmp_path, text, message):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(InvalidInputError, match=rf"problem\.yaml:2: .*run\.json: .*{message}"):
        read(tmp_path, "results_file: run.json")
