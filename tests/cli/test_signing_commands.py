"""`pack`, `firm`, `why --only` and `accounts --spending`."""

import json
from pathlib import Path

import pytest

from fleetplan.cli.exits import Exit
from fleetplan.files import read_plan
from tests.support.commands import status_and_text
from tests.support.problems import cloud, hall, paper, quote, rack, rows, work

_PROBLEM = paper(
    periods=2,
    systems=[rack(), rack(id="fast", orderable=False)],
    quotes=quote(system="fast", unit_price=2600),
    sites=hall(fixed_cost_per_month=100),
    cloud_offers=cloud(),
    workloads=work(20, throughput_per_gpu={"rack": 1, "fast": 2}),
)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("problem.json").write_text(json.dumps(_PROBLEM))
    Path("approved.yaml").write_text("orders: [{system: rack, site: hall, order_period: 2027-Q1, units: 2}]")


def _run(line, expected=0):
    status, text = status_and_text(*line.split(), "--workers", "1")
    assert status == expected, text
    return " ".join(text.split())


def test_a_pack_is_a_folder_that_is_made_again_unless_someone_has_edited_it():
    for _ in range(2):
        assert _run("pack problem.json --author Planning").startswith("Order 2 x rack now, for $2,000.")
    cover = read_plan("pack/plan.json").cover
    assert (cover.name, cover.author) == ("problem", "Planning")
    Path("pack/workbook.xlsx").write_text("edited")
    assert "--force" in _run("pack problem.json", Exit.BAD_INPUT)
    assert Path("pack/workbook.xlsx").read_text() == "edited"


def test_firm_says_what_it_costs_to_wait():
    """The other system takes its place, but only from the next quarter on."""
    assert "+$43,800" in _run("firm problem.json")


def test_why_only_prices_a_fleet_of_one_system_at_its_quote():
    screen = _run("why problem.json --only fast")
    assert "Order only fast dearer +$600" in screen
    assert "It breaks even at $2,000" in screen
    assert "Did you mean" in _run("why problem.json --only fsat", Exit.BAD_INPUT)


def test_spending_is_laid_against_the_plan():
    Path("spent.csv").write_text(
        'Date,Category,Amount ($k)\n2027-01-15,Hardware,1.5\n2027-03-01,hardware,"0.7"\nTotal,,2.2\n'
    )
    _run("accounts problem.json --plan approved.yaml --spending spent.csv --out books.json")
    variances = read_plan("books.json").accounts.variances
    assert rows(variances, "span", "planned", "actual", "overspend") == [
        ("2027-Q1", 2000, 2200, 200),
        ("2027-Q1", 300, 0, 0),
    ]
    assert not variances[1].HasField("actual")


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("period,category,amount\n2027-Q1,hardwre,5", "hardware"),
        ("period,category,amount\n2030-Q1,hardware,5", "Give a period in 2027-Q1 to 2027-Q2"),
        ("period,category,amount\n2027-Q1,hardware,", "It has no amount"),
        ("period,amount\n2027-Q1,5", "No column gives the category"),
    ],
)
def test_spending_that_cannot_be_placed_is_refused_at_its_row(table, words):
    Path("spent.csv").write_text(table)
    message = _run("accounts problem.json --plan approved.yaml --spending spent.csv", Exit.BAD_INPUT)
    assert words in message
    assert "spent.csv" in message


def test_a_pack_can_be_made_for_the_closest_plan():
    line = "pack problem.json --set sites[hall].it_power_kw=0 --set cloud_offers[cloud].max_gpus=5"
    assert "pass --best-effort" in _run(line, Exit.INFEASIBLE)
    assert "The closest: Order nothing. Rent 5 GPUs" in _run(f"{line} --best-effort", Exit.INFEASIBLE)
