"""`roll --forecast`, which takes a bare table of demand."""

import pytest
from typer.testing import CliRunner

from fleetplan.cli.exits import CommandError
from fleetplan.cli.main import app
from fleetplan.files import read_problem
from tests.support.problems import rows

PROBLEM = """\
horizon: {start: 2027-Q1, periods: 2}
cloud_offers: [{id: cloud, system: b200, price_per_gpu_hour: 5}]
workloads:
  - {id: chat, demand: [100, 100], peak_demand: [120, 150], throughput_per_gpu: {b200: 10}}
  - {id: search, demand: 10, growth_per_year: 0.5, throughput_per_gpu: {b200: 10}}
"""


@pytest.fixture
def rolled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "q1.yaml").write_text(PROBLEM)
    CliRunner().invoke(app, "plan q1.yaml --out q1.json", catch_exceptions=False)

    def rolled(forecast, flags=""):
        (tmp_path / "new.csv").write_text(forecast)
        CliRunner().invoke(
            app, f"roll q1.yaml q1.json --forecast new.csv --out q2.yaml {flags}", catch_exceptions=False
        )
        return read_problem("q2.yaml")

    return rolled


def test_a_forecast_replaces_the_demand_of_the_new_horizon_and_a_peak_keeps_its_ratio(rolled):
    problem = rolled(
        "Tokens per minute\nworkload,Q1 2027,Q2 2027,Q3 2027\nChat,1,12000,18000\nsearch,1,600,1200\n"
    )
    assert rows(problem.workloads, "id", "demand", "peak_demand", "growth_per_year") == [
        ("chat", [200, 300], [300, 450], 0),
        ("search", [10, 20], [], 0),
    ]
    assert list(problem.left_out) == ["the figures for 2027-Q1 in 'new.csv'"]


def test_a_forecast_must_cover_the_new_horizon_and_name_its_workloads(rolled):
    with pytest.raises(CommandError, match=r"new\.csv.*lacks 2027-Q3"):
        rolled("workload,2027-Q2\nchat,200\n")
    with pytest.raises(CommandError, match=r"new\.csv.*Did you mean 'chat'"):
        rolled("workload,2027-Q2,2027-Q3\ncaht,200,300\n")
    assert rolled("workload,2027-Q2\nchat,200\n", "--keep-end").workloads[0].demand == [200]


def test_figures_without_a_unit_that_are_far_from_the_last_forecast_are_refused(rolled, tmp_path):
    counted = (
        "demand_unit: requests_per_second, inference: {model: qwen3-32b, input_tokens: 9, output_tokens: 1}"
    )
    text = PROBLEM.replace("{id: chat,", f"{{id: chat, {counted},")
    (tmp_path / "q1.yaml").write_text(text)
    with pytest.raises(CommandError, match="chat would go from 100 to 8,640,000 a second, and no unit"):
        rolled("workload,2027-Q2,2027-Q3\nchat,8640000,8640000\n")
    assert rolled("Requests a day\nworkload,2027-Q2,2027-Q3\nchat,86400,86400\n").workloads[0].demand == [
        1,
        1,
    ]
