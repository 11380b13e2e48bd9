"""`fleetplan size`, `fleetplan profile` and the catalog's models, called in process."""

import json
import math
import re

import pytest
import yaml
from typer.testing import CliRunner

from fleetplan import solver
from fleetplan.cli.exits import CommandError
from fleetplan.cli.main import app
from fleetplan.files import read_problem
from tests.support.docs import blocks
from tests.support.model_configs import LLAMA
from tests.support.sizing import benchmark_run
from tests.support.traffic import BUSY_AT_NINE, history

CHAT = "size --model llama3.1-70b --input-tokens 1000 --output-tokens 200"
MEASURED = "model,system,precision,input_tokens,output_tokens,output_tokens_per_second_per_gpu\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def output(line):
    done = CliRunner().invoke(app, line, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def estimates(line):
    return {row["system"]: row for row in json.loads(output(f"{line} --format json"))["estimates"]}


def test_size_gives_the_same_answer_here_and_from_a_server(address):
    here = estimates(f"{CHAT} --precision fp4")
    assert here == estimates(f"{CHAT} --precision fp4 --server {address}")
    assert here["b200"]["benchmark_tokens_per_second_per_gpu"] > here["b200"]["tokens_per_second_per_gpu"] > 0


def test_the_table_names_the_cheapest_system_on_sale_and_the_gpus_for_a_demand():
    line = f"{CHAT} --requests-per-second 5000 --max-gpus-per-replica 1 --production-derating 0.5"
    text, rows = output(line), estimates(line)
    cheapest = min(rows.keys() - {"vera-rubin"}, key=lambda system: rows[system]["cost_per_million_tokens"])
    assert f"{cheapest} costs least" in text
    gpus = math.ceil(5000 * 200 / (rows["h200"]["benchmark_tokens_per_second_per_gpu"] / 2))
    assert re.search(rf"^  h200 .* {gpus:,} +{gpus:,}$", text, re.MULTILINE)
    assert "--precision fp8" in text.partition("Assumed")[2]
    assert re.search(r"--min-tokens-per-second-per-user\s+20", text.partition("Assumed")[2])
    assert max(map(len, text.splitlines())) <= 100


def test_a_system_that_cannot_run_it_says_which_flag_would_let_it():
    text = output(f"{CHAT} --precision bf16 --max-gpus-per-replica 1")
    assert re.search(r"h100: .*--max-gpus-per-replica\s+\d", text.partition("Cannot run it")[2], re.DOTALL)


def test_a_training_run_is_told_in_gpu_hours():
    line = "size --model llama3.1-8b --train-tokens 3.6e12 --train-method lora"
    hours = re.search(r"^  h200 +([\d,]+)", output(line).partition("The whole run")[2], re.MULTILINE)[1]
    rate = estimates(line)["h200"]["tokens_per_second_per_gpu"]
    assert float(hours.replace(",", "")) == pytest.approx(1e9 / rate, rel=0.01)


def test_size_takes_a_config_and_measurements_of_its_model(folder):
    (folder / "ours").mkdir()
    (folder / "ours/config.json").write_text(json.dumps(LLAMA))
    (folder / "rates.csv").write_text(MEASURED + "ours,h200,fp8,1000,200,777\n")
    row = estimates(f"{CHAT} --model ours --measurements rates.csv --min-tokens-per-second-per-user 0")[
        "h200"
    ]
    assert (row["basis"], row["benchmark_tokens_per_second_per_gpu"]) == ("BASIS_USER", pytest.approx(777))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model deepsek-r1", "^--model: .*Did you mean 'deepseek-r1'"),
        ("--model gone/config.json", "^--model: gone/config.json: The file cannot be read"),
        ("--precision fp5 --cached-prompt-fraction 30%", "^--precision: .*\n--cached-prompt-fraction: .*0.3"),
        ("--input-tokens 0", "^--input-tokens: "),
        ("--requests-per-second -1", "^--requests-per-second: "),
        ("--serving disaggregated --max-gpus-per-replica 1", "or --serving together"),
        ("--max-tpot-ms 0.01", r"--max-tpot-ms \d"),
        ("--requests-per-second 1 --output-tokens-per-second 1", "not both"),
        ("--train-tokens 1e9", "^--input-tokens is for serving"),
        ("--train-method lora", "Give --train-tokens too"),
        ("--measurements rates.csv", r"^rates.csv\b.*2.*'h2000' is not a system"),
        ("--measurements gone.csv", "^gone.csv"),
        ("--catalog gone.yaml", "^gone.yaml"),
    ],
)
def test_an_error_names_the_flag_or_the_file(folder, flags, message):
    (folder / "rates.csv").write_text(MEASURED + "llama3.1-70b,h2000,fp8,1000,200,777\n")
    with pytest.raises(CommandError, match=message) as raised:
        output(f"{CHAT} {flags}")
    assert raised.value.status == 2
    assert "workload." not in str(raised.value)


def test_the_catalog_lists_its_models_and_shows_one():
    assert re.search(r"deepseek-r1 +671\S*B +37\S*B +61 +MLA +8 of 256", output("catalog"))
    assert "mla_latent_dim: 576" in output("catalog deepseek-r1")


def test_a_profile_pasted_into_a_problem_is_the_workload_that_json_gives(folder):
    rows = [f'"no: #1\n2",{3600 * rate},{3600_000 * rate},{720_000 * rate}' for rate in BUSY_AT_NINE * 2]
    (folder / "rates.csv").write_text(history(rows, "time,app,requests,input_tokens,output_tokens"))
    line = "profile rates.csv --model llama3.1-70b --group-by app"
    rest = "horizon: {start: 2027, periods: 1}\ncloud_offers: [{id: a, system: h200, price_per_gpu_hour: 3}]"
    (folder / "problem.yaml").write_text(f"{rest}\nworkloads:\n{output(line)}")
    problem = read_problem("problem.yaml")
    assert not solver.validate(problem).errors
    (workload,) = problem.workloads
    assert (workload.demand, workload.inference.input_tokens, len(workload.daily_shape)) == ([7], 1000, 24)
    (profile,) = json.loads(output(f"{line} --format json"))["profiles"]
    assert (profile["mean"], profile["peak"]) == (7, 30)
    assert profile["workload"]["daily_shape"] == workload.daily_shape


def test_a_profile_without_lengths_leaves_the_model_to_the_user(folder):
    (folder / "no.csv").write_text(history([1, 3]))
    assert yaml.safe_load(output("profile no.csv")) == [{"id": "no", "demand": 2, "peak_demand": 2.98}]
    with pytest.raises(CommandError, match=r"^gone\.csv: The file cannot be read"):
        output("profile gone.csv")


def test_the_manuals_python_example_runs(folder, capsys):
    (folder / "requests.csv").write_text(history([4, 4]))
    (code,) = blocks("docs/guide/traffic.md", "python")
    exec(code, {})
    assert capsys.readouterr().out.startswith("requests 4.0 4.0")


def test_size_prints_what_it_counted_of_the_model():
    text = " ".join(output("size --model deepseek-r1 --input-tokens 1000 --output-tokens 1000").split())
    assert "671 billion parameters, of which 37.5 billion are active, in 671 GB of weights" in text
    assert f"each further token adds {61 * 576:,} bytes" in text


def test_speculation_can_be_turned_off():
    line = "size --model deepseek-r1 --input-tokens 1000 --output-tokens 1000 --max-tpot-ms 20"
    assert estimates(line)["b200"]["draft_tokens"] > estimates(f"{line} --speculation off")["b200"].get(
        "draft_tokens", 0
    )


@pytest.mark.thorough
def test_size_draws_a_chart_for_each_system_and_replaces_only_its_own_page(folder):
    line = "size --model llama3.3-70b --input-tokens 1000 --output-tokens 1000 --out"
    (folder / "mine.html").write_text("mine")
    with pytest.raises(CommandError, match="--force"):
        output(f"{line} mine.html")
    output(f"{line} page.html")
    drawing = (folder / "page.html").read_text().partition("<svg")[2]
    assert all(f">{label}<" in drawing for label in ("h200", "gb300", "mi355x", "Measured"))


def test_size_takes_a_benchmarks_results_once_it_knows_their_system_and_gpus(folder):
    (folder / "run.json").write_text(
        json.dumps(benchmark_run(1000, 200, tokens_per_second=1600, p99_tpot_ms=50))
    )
    line = f"{CHAT} --measurements run.json"
    for more, remedy in (("", "--measured-on"), ("--measured-on h200", "--measured-gpus")):
        with pytest.raises(CommandError, match=remedy):
            output(f"{line} {more}")
    with pytest.raises(CommandError, match=r"--measured-on: .*h200"):
        output(f"{line} --measured-on hh200 --measured-gpus 2")
    found = estimates(f"{line} --measured-on h200 --measured-gpus 2")["h200"]
    assert (found["benchmark_tokens_per_second_per_gpu"], found["basis"]) == (
        pytest.approx(800),
        "BASIS_USER",
    )
